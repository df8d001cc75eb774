"""One table on its way to trials: its rows, and each column as a type."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import PurePath
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from popout_analysis.reading.header import Aliases, Header
from popout_analysis.reading.options import ReadOptions
from popout_analysis.reading.records import RESULT_COLUMN
from popout_analysis.reading.spellings import level
from popout_analysis.reading.table import constant, renamed
from popout_analysis.reading.tools import Tool
from popout_stimuli.errors import InputError
from popout_stimuli.mentions import mention
from popout_stimuli.tables import as_text
from popout_stimuli.tables.cells import text_array
from popout_stimuli.tables.numbers import MISSING, CellError, parse_numbers

Mask = NDArray[np.bool_]

EXCLUDED = "excluded participant"  # a reason for leaving rows out

# Words that judge an answer, whatever their column is called.
VERDICTS = {"correct": 1, "right": 1, "hit": 1, "incorrect": 0, "wrong": 0, "error": 0, "miss": 0}
_TRUTH = {
    **VERDICTS,
    # Excel translates true and false.
    **dict.fromkeys(("1", "true", "t", "yes", "y", "wahr", "vrai", "verdadero", "vero", "waar"), 1),
    **dict.fromkeys(("0", "false", "f", "no", "n", "falsch", "faux", "falso", "onwaar"), 0),
    **dict.fromkeys(MISSING, np.nan),
}


class Sheet(Header):
    """A file's table, read by Popout's column names. Every error names the file, row and value.

    `table` loses the rows that are left out. `notes` gathers further fields of the `TrialTable`.
    """

    def __init__(
        self,
        name: str,
        table: pd.DataFrame,
        aliases: Aliases,
        tools: Sequence[Tool],
        options: ReadOptions,
    ) -> None:
        super().__init__(name, table, aliases, options.mapping(), tools)
        self.options = options
        self.warnings: list[str] = []
        self.left_out: Counter[str] = Counter()
        self.notes: dict[str, Any] = {}
        self._texts: dict[str, pd.Categorical] = {}

    def replace(self, table: pd.DataFrame) -> None:
        """Read on from a table of Popout's own columns, which was made from this one."""
        super().__init__(self.name, table, self.aliases, {}, ())
        self._texts = {}

    def apply_filters(self) -> None:
        """Leave out rows that the user's rules do not keep, or that are marked `excluded`."""
        for (column, wanted), values in self.options.filters().items():
            text, levels = self.cells(self.own(column)), {level(one.casefold()) for one in values}
            matches = np.array([level(one.casefold()) in levels for one in text.categories], bool)
            if wanted and len(text) and not matches.any():
                seen = ", ".join(f'"{value[:40]}"' for value in text.unique()[:10])
                self.warnings.append(f'{self.name}: {column} is never "{values[0]}", only {seen}.')
            self.leave_out(matches[text.codes] != wanted, "not kept by the row filter")
        if self.has("excluded"):
            self.leave_out(self.truth("excluded") == 1, EXCLUDED)

    def leave_out(self, rows: Mask, reason: str | None, *, warn: bool = False) -> None:
        """Drop rows, and count them if there is a reason."""
        if count := int(rows.sum()):
            if warn:
                place, more = self.place(int(rows.argmax())), f" and {count - 1:,} more"
                self.warnings.append(f"{place}{more if count > 1 else ''}: {reason}; left out.")
            if reason:
                self.left_out[reason] += count
            self.table, self._texts = self.table[~rows], {}

    def leave_out_screens(self, *stimulus_columns: str) -> None:
        """Drop rows that are no trials: a tool's other screens, and Popout's motor baseline."""
        if self.tool.screen:
            trials, timed_out = self._answered(), self.timed_out()
            if not self.tool.answers:  # no time is all that marks a time-out
                trials, timed_out = trials | ~trials.any(), ~trials
            labels = [label for label in map(self.find, self.tool.screen) if label]
            screens = pd.MultiIndex.from_arrays([trials & False, *map(self.cells, labels)])
            self.leave_out(~(trials | (timed_out & screens.isin(screens[trials]))), "not a trial")
        if self.tool.logs_screens or self.has("practice"):
            texts = [self.text(column, blank=True) for column in stimulus_columns]
            empty = np.logical_and.reduce([one.isin(["", self.tool.blank]) for one in texts])
            if self.tool.logs_screens:
                self.leave_out(empty, "not a trial")
            else:
                self.leave_out(empty & (self.truth("practice") == 1), "motor baseline")
        loops = (one for one in self.matching(self.tool.loops) if self.has_values(one))
        if some := [one for one in loops if "" in self.cells(one).categories]:
            self.warnings.append(
                f"The trials come from several loops ({', '.join(some)}), which are pooled. "
                f"To read one, use {mention('keep', 'LOOP.thisN!=')}."
            )

    def timed_out(self) -> Mask:
        """The rows that the tool marks as unanswered."""
        marked = self._showing(self.tool.time_outs.items())
        return np.logical_or.reduce([np.zeros(len(self.table), bool), *marked])  # type: ignore[no-any-return]

    def cells(self, label: str) -> pd.Categorical:
        """A column as text, in one Unicode form. A list of one value is that value."""
        if label not in self._texts:
            codes, values = self.table[label].array.factorize(use_na_sentinel=False)
            names = pc.utf8_trim_whitespace(text_array(pd.Series(values, copy=False)))
            if pc.string_is_ascii(names).false_count:
                plain = (normalize("NFC", name).replace("\xa0", " ") for name in names.to_pylist())
                names = pa.array(plain, names.type)
            quote = "['\"]?" if self.tool.name else "['\"]"
            names = pc.replace_substring_regex(
                names, rf"^\[(?:u'|{quote})([^'\",]*){quote}\]$", r"\1"
            )
            if (nul := np.asarray(pc.match_substring(names, "\0"))).any():
                raise InputError(f"{self.place(int(nul[codes].argmax()))}: {label} holds a NUL.")
            self._texts[label] = renamed(codes, names)
        return self._texts[label]

    def text(self, column: str, *, blank: bool = False) -> pd.Categorical:
        """A column of names. Unless `blank`, it must be there, and have a value in every row."""
        if blank and not self.has(column) and column not in self.mapping:
            return constant("", len(self.table))
        text = self.cells(self.require(column))
        if not blank and len(text) and text.categories[0] == "":
            self.refuse(text.codes == 0, column, "is empty. Fill it in, or delete the row.")
        return text

    def people(self, column: str) -> pd.Categorical:
        """Who gave each row: from its column, or else one for each file or result in it."""
        if not self.has(column) and self.tool.person and self.find(self.tool.person):
            self.mapping.setdefault(column, self.tool.person)
        label = self.label(column)
        if self.tool.person_a_file and column not in self.mapping and not self._is_filled(label):
            self.warnings.append(
                f"There is no {column} column, so each {self.tool.name} result is taken for one."
            )
        elif label or self.mapping.get(column) != "file":
            return self.text(column)
        path = PurePath(self.name)
        # JATOS's archive has a folder for each result, with a `data.txt` for each of its parts.
        name = next((part for part in path.parts if part.startswith("study_result_")), None)
        if name is None:
            name = self.notes["named_after"] = path.stem
        if RESULT_COLUMN not in self.table:
            return constant(name, len(self.table))
        results = self.cells(RESULT_COLUMN)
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
            raise self._fault(error.position, column, str(error)) from None

    def truth(self, column: str) -> NDArray[np.float64]:
        """A column of yes and no, as 1 and 0, with NaN for missing ones."""
        values = truth_of(self.text(column, blank=True))
        self.refuse(values == -1, column, "is neither true nor false. Write 1 or 0.")
        return values

    def optional(self, *columns: str) -> dict[str, pd.Categorical]:
        """Those of these text columns that the file has."""
        wanted = (one for one in columns if self.has(one) or one in self.mapping)
        return {column: self.text(column, blank=True) for column in wanted}

    def refuse(self, rows: Mask, column: str, reason: str) -> None:
        """Fail at the first of these rows, if there is one."""
        if rows.any():
            raise self._fault(int(rows.argmax()), column, reason)

    def place(self, position: int) -> str:
        return f"{self.name}, {self.table.index.name} {self.table.index[position]}"

    def _answered(self) -> Mask:
        """The rows that the tool marks as answers or, if it marks none, that have a time."""
        if self.tool.answers:
            return np.asarray(np.all([*self._showing(self.tool.answers.items())], axis=0))
        labels = filter(None, map(self.label, ("rt", "rt_s", "rt_ms")))
        timed = self._showing((label, r"[^-]*\d.*") for label in labels)
        return np.asarray(np.any([np.zeros(len(self.table), bool), *timed], axis=0))

    def _is_filled(self, label: str | None) -> bool:
        return label is not None and self.has_values(label)

    def _showing(self, patterns: Iterable[tuple[str, str]]) -> Iterable[Mask]:
        """For each of these columns that the table has, the rows that match its pattern."""
        for key, pattern in patterns:
            if label := self.find(key):
                text = self.cells(label)
                found = [bool(re.fullmatch(pattern, one.lower())) for one in text.categories]
                yield np.array(found, bool)[text.codes]

    def _fault(self, position: int, column: str, reason: str) -> InputError:
        label = self.require(column)
        value = as_text(self.table[label].iloc[[position]]).iloc[0]
        quoted = f' "{value[:80]}"' if value else ""
        return InputError(f"{self.place(position)}: {label}{quoted} {reason}")


def truth_of(text: pd.Categorical) -> NDArray[np.float64]:
    """1 for yes, 0 for no, NaN for a missing value, and -1 for anything else."""
    meanings = [_TRUTH.get(level(one.casefold()), -1) for one in text.categories.tolist()]
    return np.array(meanings, float)[text.codes]  # type: ignore[no-any-return]
