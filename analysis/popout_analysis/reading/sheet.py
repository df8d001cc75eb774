"""One table on its way to trials: finding its columns, and reading each as a type."""

import difflib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePath
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout_analysis.reading.numbers import MISSING, CellError, parse_numbers
from popout_analysis.reading.options import ReadOptions
from popout_analysis.reading.table import TrialTable, constant
from popout_stimuli.errors import InputError
from popout_stimuli.tables import as_text, column_key
from popout_stimuli.tables.records import RESULT_COLUMN

Mask = NDArray[np.bool_]
# Each of Popout's columns, and the other names that it goes by, best first.
Aliases = Mapping[str, tuple[str, ...]]

PERSON = (
    *("participant", "observer", "participant_id", "subject", "subject_id", "subj"),
    *("subj_id", "observer_id"),
)
FLAGS = ("practice", "spoiled", "simulated")
_TRUTH = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y", "correct"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n", "incorrect", "wrong"), 0.0),
    **dict.fromkeys(("right", "hit"), 1.0),
    **dict.fromkeys(("error", "miss"), 0.0),
    **dict.fromkeys(("wahr", "vrai", "verdadero", "vero", "waar"), 1.0),  # Excel translates them
    **dict.fromkeys(("falsch", "faux", "falso", "onwaar"), 0.0),
    **dict.fromkeys(MISSING, np.nan),
}


class Sheet:
    """A file's table, read by Popout's column names. Every error names the file, row and value."""

    def __init__(self, name: str, table: pd.DataFrame, aliases: Aliases, options: ReadOptions):
        self.name = name
        self.table = table
        self.options = options
        self.warnings: list[str] = []
        self.named_after: str | None = None
        self._aliases = aliases
        self._mapping = options.mapping()
        self._left_out: Counter[str] = Counter()
        self._labels: dict[str, list[str]] = {}
        for label in table.columns:
            self._labels.setdefault(column_key(label), []).append(label)

    @property
    def tool(self) -> str | None:
        """The program that wrote the table, where its own columns give it away."""
        keys = self._labels.keys()
        if {"trial_type", "time_elapsed"} <= keys:
            return "jsPsych"
        if "psychopyversion" in keys or {"expname", "framerate"} <= keys:
            return "PsychoPy"
        return "model-vs-human" if {"subj", "object_response", "imagename"} <= keys else None

    def label(self, column: str) -> str | None:
        """The file's own name for one of Popout's columns, or None."""
        if column in self._mapping:
            return self._own(self._mapping[column])
        taken = {self._own(theirs) for theirs in self._mapping.values()}
        labels = (self._by_key(key) for key in (column, *self._aliases.get(column, ())))
        return next((label for label in labels if label is not None and label not in taken), None)

    def map(self, column: str, label: str) -> None:
        """Read one of Popout's columns from this one of the file's."""
        self._mapping[column] = label

    def has(self, *columns: str) -> bool:
        return all(self.label(column) is not None for column in columns)

    def require(self, column: str) -> str:
        """The file's name for a column that must be there."""
        label = self.label(column)
        if label is None and column in self._mapping:
            self._no_column(self._mapping[column], "")
        if label is None:
            self._no_column(column, f" If it has another name, give --column {column}=NAME.")
        return label

    def apply_filters(self) -> None:
        """Drop the rows that the user's filter does not keep, and those marked `excluded`."""
        for (column, wanted), values in self.options.filters().items():
            cells = as_text(self.table[self._own(column) or self._no_column(column, "")])
            matches = cells.str.lower().isin([value.lower() for value in values]).to_numpy()
            if wanted and len(cells) and not matches.any():
                seen = ", ".join(f'"{value[:40]}"' for value in cells.unique()[:10])
                self.warnings.append(f'{self.name}: {column} is never "{values[0]}", only {seen}.')
            self.leave_out(matches != wanted, "not kept by the row filter")
        if self.has("excluded"):
            self.leave_out(self.truth("excluded") == 1, "excluded participant")

    def leave_out(self, rows: Mask, reason: str, *, warn: bool = False) -> None:
        """Drop rows, and count them under a reason."""
        if count := int(rows.sum()):
            if warn:
                more = f" and {count - 1:,} more" if count > 1 else ""
                self.warnings.append(f"{self.place(int(rows.argmax()))}{more}: {reason}; left out.")
            self._left_out[reason] += count
            self.table = self.table[~rows]

    def leave_out_screens(self, *stimulus_columns: str) -> None:
        """Drop rows that rightly have no stimulus.

        jsPsych and PsychoPy write one for every screen, and Popout for each motor baseline trial.
        """
        by_tool = self.tool in ("jsPsych", "PsychoPy")
        if by_tool or self.has("practice"):
            blank = np.logical_and.reduce(
                [self.text(c, blank=True) == "" for c in stimulus_columns]
            )
            if by_tool:
                self.leave_out(blank, "not a trial")
            else:
                self.leave_out(blank & (self.truth("practice") == 1), "motor baseline")

    def text(self, column: str, *, blank: bool = False) -> pd.Categorical:
        """A column of names. Unless `blank`, it must be there, and have a value in every row."""
        if blank and not self.has(column) and column not in self._mapping:
            return constant("", len(self.table))
        codes, values = pd.factorize(self.table[self.require(column)], use_na_sentinel=False)
        names = list(as_text(pd.Series(values)).str.normalize("NFC").str.replace("\xa0", " "))
        text = _recoded(codes, names)
        if "\0" in "".join(names):
            self.refuse(text.isin([one for one in names if "\0" in one]), column, "holds a NUL.")
        if not blank and "" in text.categories:
            self.refuse(text == "", column, "is empty. Fill it in, or delete the row.")
        return text

    def people(self, column: str) -> pd.Categorical:
        """Who gave each row: from its column, or else one for each file or result in it."""
        by_file = self._mapping.get(column) == "file" or (
            self.tool == "jsPsych" and column not in self._mapping
        )
        if self.has(column) or not by_file:
            return self.text(column)
        if column not in self._mapping:
            self.warnings.append(
                f"There is no {column} column, so each jsPsych result is taken for one {column}."
            )
        path = PurePath(self.name)
        # JATOS's archive has a folder for each result, with a `data.txt` for each of its parts.
        name = next((part for part in path.parts if part.startswith("study_result_")), None)
        if name is None:
            name = self.named_after = path.stem
        if RESULT_COLUMN not in self.table:
            return constant(name, len(self.table))
        results = self.text(RESULT_COLUMN)
        return renamed(results, (f"{name}-{number:0>3}" for number in results.categories))

    def numbers(self, column: str, unit: str | None = None) -> NDArray[np.float64]:
        """A column of finite numbers, with NaN for missing ones."""
        cells = self.table[self.require(column)]
        if cells.dtype.kind in "iuf":
            values = cells.to_numpy(dtype=np.float64, na_value=np.nan)
            self.refuse(np.isinf(values), column, "is not a finite number.")
            return values
        try:
            return parse_numbers(as_text(cells), self.options.decimal, unit)
        except CellError as error:
            self._fail(error.position, column, str(error))

    def truth(self, column: str) -> NDArray[np.float64]:
        """A column of yes and no, as 1 and 0, with NaN for missing ones."""
        text = self.text(column, blank=True)
        meanings = np.array([_TRUTH.get(one.casefold(), -1.0) for one in text.categories])
        values: NDArray[np.float64] = meanings[text.codes]
        self.refuse(values == -1, column, "is neither true nor false. Write 1 or 0.")
        return values

    def optional(self, text_columns: Iterable[str]) -> dict[str, Any]:
        """Those of these text columns, and of the flags, that the file has."""
        wanted = [one for one in (*text_columns, *FLAGS) if self.has(one) or one in self._mapping]
        return {
            one: self.truth(one) == 1 if one in FLAGS else self.text(one, blank=True)
            for one in wanted
        }

    def refuse(self, rows: Mask, column: str, reason: str) -> None:
        """Fail at the first of these rows, if there is one."""
        if rows.any():
            self._fail(int(rows.argmax()), column, reason)

    def place(self, position: int) -> str:
        return f"{self.name}, {self.table.index.name} {self.table.index[position]}"

    def finish(self, columns: Mapping[str, Any], item_columns: Collection[str]) -> TrialTable:
        """The trials, which are `columns`: one value for each row that is left."""
        where: dict[str, int] = {}
        for column in item_columns:
            text = columns[column]
            firsts = pd.Series(text.codes).drop_duplicates()
            for item, at in zip(text.categories[firsts.to_numpy()], firsts.index, strict=True):
                where[item] = min(at, where.get(item, at))
        return TrialTable(
            frame=pd.DataFrame(columns),
            where={item: self.place(position) for item, position in where.items()},
            left_out=dict(self._left_out),
            warnings=tuple(self.warnings),
            files=(self.name,),
            named_after=self.named_after,
        )

    def _own(self, name: str) -> str | None:
        return name if name in self.table else self._by_key(column_key(name))

    def _by_key(self, key: str) -> str | None:
        """Of columns such as "rt" and "RT", the one that has values."""
        labels = self._labels.get(key, [])
        if len(labels) > 1:
            labels = [one for one in labels if as_text(self.table[one]).ne("").any()] or labels[:1]
        if len(labels) > 1:
            raise InputError(
                f'{self.name} has both "{labels[0]}" and "{labels[1]}". Delete one, or choose one '
                f"with --column {key}={labels[1]}."
            )
        return labels[0] if labels else None

    def _fail(self, position: int, column: str, reason: str) -> NoReturn:
        label = self.require(column)
        value = as_text(self.table[label].iloc[[position]]).iloc[0]
        quoted = f' "{value[:80]}"' if value else ""
        raise InputError(f"{self.place(position)}: {label}{quoted} {reason}")

    def _no_column(self, name: str, advice: str) -> NoReturn:
        labels = [label[:60] for label in self.table.columns]
        if len(labels) > 20:
            nearest = difflib.get_close_matches(name, labels, n=10, cutoff=0)
            known = f"The nearest of its {len(labels)} columns are: {', '.join(nearest)}."
        else:
            known = f"Its columns are: {', '.join(labels)}."
        raise InputError(f'{self.name} has no column "{name}". {known}{advice}')


def renamed(text: pd.Categorical, names: Iterable[str]) -> pd.Categorical:
    """A text column with a new name for each category. Categories of one name become one."""
    return _recoded(text.codes, list(names))


def same_text(one: pd.Categorical, other: pd.Categorical) -> Mask:
    """The rows in which two text columns agree."""
    same: Mask = other.categories.get_indexer(one.categories)[one.codes] == other.codes
    return same


def _recoded(codes: NDArray[Any], names: list[str]) -> pd.Categorical:
    new_codes, categories = pd.factorize(pd.Index(names, dtype="str"), sort=True)
    return pd.Categorical.from_codes(new_codes[codes], pd.Index(categories))
