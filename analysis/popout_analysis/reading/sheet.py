"""One table on its way to trials, a block at a time: its rows, and each column as a type."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import PurePath
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from popout_analysis.reading.blocks import TrialBlocks
from popout_analysis.reading.filters import RowFilter
from popout_analysis.reading.header import FLAGS, Aliases, Header
from popout_analysis.reading.numbers import MISSING, CellError, MarkChangedError, NumberReader
from popout_analysis.reading.options import ReadOptions
from popout_analysis.reading.table import ITEM_COLUMNS, Notes, constant, recoded, renamed
from popout_stimuli.errors import InputError
from popout_stimuli.tables import as_text
from popout_stimuli.tables.cells import Blocks, gathered, text_array
from popout_stimuli.tables.records import RESULT_COLUMN
from popout_stimuli.tables.spool import Spool

Mask = NDArray[np.bool_]

_TRUTH = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "t", "yes", "y", "correct"), 1.0),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "f", "no", "n", "incorrect", "wrong"), 0.0),
    **dict.fromkeys(("right", "hit"), 1.0),
    **dict.fromkeys(("error", "miss"), 0.0),
    **dict.fromkeys(("wahr", "vrai", "verdadero", "vero", "waar"), 1.0),  # Excel translates them
    **dict.fromkeys(("falsch", "faux", "falso", "onwaar"), 0.0),
    **dict.fromkeys(MISSING, np.nan),
}


class Sheet(Header):
    """A file's table, read by Popout's column names. Every error names the file, row and value.

    `table` is the block at hand, without the rows that were left out. It starts as the first.
    """

    def __init__(self, name: str, blocks: Blocks, aliases: Aliases, options: ReadOptions):
        self.options = options
        self.named_after: str | None = None
        self._blocks = blocks
        self._filter: RowFilter | None = None
        self._numbers: dict[str, NumberReader] = {}
        self._valued: dict[str, bool] = {}
        self._start()
        super().__init__(name, self.table.columns, aliases, options.mapping())

    def apply_filters(self) -> None:
        """From now on, drop rows that the user's filter does not keep, or marked `excluded`."""
        self._filter, self._valued = RowFilter(self.options, self), {}
        self._drop_unwanted()

    def gather(self) -> None:
        """Make the whole table the block at hand, for what cannot be read a piece at a time."""
        self._show(gathered(self._each_block()))

    def read(self, trials_of: Callable[["Sheet"], Mapping[str, Any]], spool: Spool) -> TrialBlocks:
        """The trials. `trials_of` gives a block's columns: a value for each row that it keeps."""
        while True:
            try:
                frames = (self._placed(trials_of(self)) for _ in self._each_block())
                trials = TrialBlocks.of(frames, spool, Notes())
            except MarkChangedError:
                self._start()
                self._drop_unwanted()
            else:
                return dataclasses.replace(trials, **self._notes().notes())

    def warn(self, warning: str) -> None:
        """Say something once, however many blocks give cause."""
        self._warnings[warning] = None

    def leave_out(self, rows: Mask, reason: str, *, warn: bool = False) -> None:
        """Drop rows, and count them under a reason."""
        if count := int(rows.sum()):
            if warn:
                self._first_left_out.setdefault(reason, self.place(int(rows.argmax())))
            self._left_out[reason] += count
            self.drop(rows)

    def drop(self, rows: Mask) -> None:
        self._show(self.table[~rows])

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
        if blank and not self.has(column) and column not in self.mapping:
            return constant("", len(self.table))
        label = self.require(column)
        if label not in self._texts:
            self._texts[label] = self._names(column, self.table[label])
        text = self._texts[label]
        if not blank and len(text) and text.categories[0] == "":
            self.refuse(text.codes == 0, column, "is empty. Fill it in, or delete the row.")
        return text

    def people(self, column: str) -> pd.Categorical:
        """Who gave each row: from its column, or else one for each file or result in it."""
        by_file = self.mapping.get(column) == "file" or (
            self.tool == "jsPsych" and column not in self.mapping
        )
        if self.has(column) or not by_file:
            return self.text(column)
        if column not in self.mapping:
            self.warn(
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
        reader = self._numbers.setdefault(column, NumberReader(self.options.decimal, unit))
        try:
            values, doubt = reader.read(as_text(cells))
        except CellError as error:
            raise self._fault(error.position, column, str(error)) from None
        if doubt:
            self._doubts.setdefault(column, self._fault(doubt.position, column, str(doubt)))
        if column in self._doubts and not reader.mark and self._next is None:
            raise self._doubts[column]
        return values

    def truth(self, column: str) -> NDArray[np.float64]:
        """A column of yes and no, as 1 and 0, with NaN for missing ones."""
        text = self.text(column, blank=True)
        meanings = np.array([_TRUTH.get(one.casefold(), -1.0) for one in text.categories])
        values: NDArray[np.float64] = meanings[text.codes]
        self.refuse(values == -1, column, "is neither true nor false. Write 1 or 0.")
        return values

    def optional(self, text_columns: Iterable[str]) -> dict[str, Any]:
        """Those of these text columns, and of the flags, that the file has."""
        wanted = [one for one in (*text_columns, *FLAGS) if self.has(one) or one in self.mapping]
        return {
            one: self.truth(one) == 1 if one in FLAGS else self.text(one, blank=True)
            for one in wanted
        }

    def refuse(self, rows: Mask, column: str, reason: str) -> None:
        """Fail at the first of these rows, if there is one."""
        if rows.any():
            raise self._fault(int(rows.argmax()), column, reason)

    def place(self, position: int) -> str:
        return self._places([position])[0]

    def has_values(self, label: str) -> bool:
        if label not in self._valued:
            rules = self._filter
            blocks = (one[~rules.unwanted(one)] if rules else one for one in self._blocks())
            self._valued[label] = any(as_text(one[label]).ne("").any() for one in blocks)
        return self._valued[label]

    def _start(self) -> None:
        """Go to the first block, and forget everything but the decimal marks that were proved."""
        self._warnings: dict[str, None] = {}
        self._left_out: Counter[str] = Counter()
        self._first_left_out: dict[str, str] = {}
        self._where: dict[str, str] = {}
        self._doubts: dict[str, InputError] = {}
        self._later = self._blocks()
        self._show(next(self._later))
        self._next = next(self._later, None)

    def _show(self, table: pd.DataFrame) -> None:
        self.table = table
        self._texts: dict[str, pd.Categorical] = {}

    def _each_block(self) -> Iterator[pd.DataFrame]:
        """The block at hand, and then each later one, which becomes so."""
        yield self.table
        while self._next is not None:
            self._show(self._next)
            self._next = next(self._later, None)
            self._drop_unwanted()
            yield self.table

    def _drop_unwanted(self) -> None:
        if self._filter:
            self.leave_out(self._filter.unwanted(self.table), "not kept by the row filter")
            if self.has("excluded"):
                self.leave_out(self.truth("excluded") == 1, "excluded participant")

    def _places(self, positions: list[int]) -> list[str]:
        index = self.table.index
        return [f"{self.name}, {index.name} {row}" for row in index.take(positions).tolist()]

    def _names(self, column: str, cells: "pd.Series[Any]") -> pd.Categorical:
        codes, values = cells.array.factorize(use_na_sentinel=False)
        names = pc.utf8_trim_whitespace(text_array(pd.Series(values, copy=False)))
        if pc.string_is_ascii(names).false_count:
            plain = (normalize("NFC", name).replace("\xa0", " ") for name in names.to_pylist())
            names = pa.array(plain, names.type)
        self.refuse(np.asarray(pc.match_substring(names, "\0"))[codes], column, "holds a NUL.")
        return recoded(codes, names)

    def _placed(self, columns: Mapping[str, Any]) -> pd.DataFrame:
        """The block's trials, having noted the first row of each item that is new."""
        firsts: dict[str, int] = {}
        for text in (columns[column] for column in ITEM_COLUMNS if column in columns):
            codes, rows = np.unique(text.codes, return_index=True)
            items = np.asarray(text.categories)[codes].tolist()
            for item, at in zip(items, rows.tolist(), strict=True):
                if item not in self._where:
                    firsts[item] = min(at, firsts.get(item, at))
        self._where.update(zip(firsts, self._places(list(firsts.values())), strict=True))
        return pd.DataFrame(columns, copy=False)

    def _notes(self) -> Notes:
        warnings = list(self._filter.warnings() if self._filter else ())
        for reason, place in self._first_left_out.items():
            more = f" and {others:,} more" if (others := self._left_out[reason] - 1) else ""
            warnings.append(f"{place}{more}: {reason}; left out.")
        return Notes(
            where=self._where,
            left_out=dict(self._left_out),
            warnings=(*warnings, *self._warnings),
            files=(self.name,),
            named_after=self.named_after,
        )

    def _fault(self, position: int, column: str, reason: str) -> InputError:
        label = self.require(column)
        value = as_text(self.table[label].iloc[[position]]).iloc[0]
        quoted = f' "{value[:80]}"' if value else ""
        return InputError(f"{self.place(position)}: {label}{quoted} {reason}")
