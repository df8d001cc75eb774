"""A researcher's own table of trials, checked row by row."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from itertools import permutations
from typing import Any

import numpy as np
import pyarrow as pa

from popout.paradigms.catalogue import Catalogue
from popout.paradigms.factors.labels import label_notes, refuse_misnamed_settings
from popout.paradigms.factors.rotation import block_order, combination, order_count
from popout.paradigms.factors.schedule import (
    Condition,
    Indices,
    Schedule,
    Vocabulary,
    item_column,
    refuse_case_twins,
    unknown_factor,
)
from popout.paradigms.factors.settings import MAX_CELLS, MAX_ROWS, Factor, FactorSettings
from popout.paradigms.plans import MAX_SESSION_TRIALS, NONE
from popout_analysis.factors.columns import in_order
from popout_analysis.reading import CellError, NamedBytes, read_table
from popout_analysis.reading.spellings import level as level_key
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.tables import column_key
from popout_stimuli.tables.numbers import plain_numbers

MAX_COLUMNS = 40
MAX_LISTS = 1000
FAULTS_SHOWN = 5
MOST_LEVELS_UNASKED = 12  # a setting with more is jittered, not compared
FIRST_ROW = 2  # below the headings

# From a row's cells and its settings, the numbers of what it shows. The first is an item's.
RowReader = Callable[[Mapping[str, str], Mapping[str, Any]], list[int]]


def read_trial_table(file: NamedBytes) -> list[dict[str, str]]:
    """A file's rows. Empty ones stand in for skipped lines, so that errors number rows alike."""
    table = read_table(file, ["item", "target", "distractor"])
    if table.empty:
        raise InputError(f"{file.name} lists no trials.")
    if table.index.max() - FIRST_ROW >= MAX_ROWS:
        raise LimitError(f"{file.name} is over the limit of {MAX_ROWS:,} rows.")
    _keys(table.columns.tolist())
    rows = dict(zip(table.index, table.to_dict("records"), strict=True))
    numbers = range(min(FIRST_ROW, table.index.min()), table.index.max() + 1)
    return [{str(name): text for name, text in rows.get(one, {}).items()} for one in numbers]


class TableOfTrials(Schedule):
    """Each row is a condition. A participant gets one list, and the rows that are in none."""

    is_table = True

    def __init__(
        self,
        settings: FactorSettings,
        vocabulary: Vocabulary,
        catalogue: Catalogue,
        required: Collection[str],
        read: RowReader,
    ) -> None:
        super().__init__(settings, vocabulary)
        keys = _keys(list(dict.fromkeys(name for row in settings.trial_table for name in row)))
        self._check_columns(list(keys.values()), required)
        given = enumerate(settings.trial_table, FIRST_ROW)
        numbered = {number: row for number, row in given if any(row.values())}
        self.row_numbers = list(numbered)
        rows = [{key: row.get(name, "") for name, key in keys.items()} for row in numbered.values()]
        columns = {key: [row[key] for row in rows] for key in keys.values()}
        _respell(rows, vocabulary.variables)
        known = {*vocabulary.own, *vocabulary.variables, "block", "list"}
        own_labels = {name: cells for name, cells in columns.items() if name not in known}
        refuse_misnamed_settings(own_labels, vocabulary.variables.keys() - columns.keys())
        self.shown: list[list[int]] = []
        self.conditions = []
        self._read_rows(rows, read)
        self.practice = np.array([row.get("block", "").casefold() == "practice" for row in rows])
        if self.practice.all():
            raise InputError("The table of trials has no rows but those for practice.")
        self._list, self.lists = _numbered([row.get("list") or None for row in rows])
        blocks = zip(rows, self.practice, strict=True)
        self._block, self._blocks = _numbered(
            [None if p else r.get("block", "") for r, p in blocks]
        )
        self._orders = order_count(self._blocks) if settings.table_order == "counterbalanced" else 1
        if self.lists > MAX_LISTS or self._blocks > MAX_LISTS:
            raise LimitError(
                f"The table of trials may have {MAX_LISTS:,} lists, and as many blocks."
            )
        self.groups = self.lists * self._orders
        practised = [self.practice[self.rows_of(one)] for one in range(self.lists)]
        self.trials = max(map(len, practised))
        self.main_trials = max(int((~own).sum()) for own in practised)
        if self.trials > MAX_SESSION_TRIALS:
            raise LimitError(
                f"That is {self.trials:,} trials; the limit is {MAX_SESSION_TRIALS:,}."
            )
        self._find_cells(catalogue)
        self._counts = [self._cell_counts(one) for one in range(self.lists)]
        self.most_cell_trials = max(max(own.values()) for own in self._counts)
        items = [shown[0] for shown in self.shown]
        self.notes = [
            *self._list_notes(),
            *label_notes(own_labels, catalogue, items, self.row_numbers),
        ]

    def rows_of(self, own_list: int) -> Indices:
        return np.flatnonzero((self._list == own_list) | (self._list == NONE))

    def blocks(
        self, group: int, most: int, rng: np.random.Generator
    ) -> tuple[list[Indices], list[Indices]]:
        """A participant's rows, in blocks of at most `most`: those for practice, and the rest."""
        own_list, order = combination(group, [self.lists, self._orders])
        rows = self.rows_of(own_list)
        if self.settings.table_order != "as_listed":
            rows = rng.permutation(rows)

        def split(block: int) -> list[Indices]:
            own = rows[self._block[rows] == block]
            return np.array_split(own, -(-len(own) // most)) if len(own) else []

        blocks = block_order(order, self._blocks) if self._orders > 1 else range(self._blocks)
        return split(NONE), [part for block in blocks for part in split(block)]

    def refuse_repeats(self, things: Sequence[int], name: str) -> None:
        """`things` numbers what each row shows, which nobody may see twice."""
        for own_list in range(self.lists):
            first: dict[int, int] = {}
            for row in self.rows_of(own_list).tolist():
                if (earlier := first.setdefault(things[row], row)) != row:
                    raise InputError(
                        f"Table of trials, row {self.row_numbers[row]}: row "
                        f"{self.row_numbers[earlier]} has the same {name}, which nobody may see "
                        "twice. Give the rows different values in a column called list."
                    )

    def cell_trials(self) -> list[int]:
        """In each cell, the fewest trials of a list that has any."""
        cells = range(len(self.cells))
        return [min(own[cell] for own in self._counts if cell in own) for cell in cells]

    def _first_row(self, own_list: int) -> int:
        return int((self._list == own_list).argmax())

    def _cell_counts(self, own_list: int) -> Counter[int]:
        rows = self.rows_of(own_list)
        if self.practice[rows].all():
            row = self.row_numbers[self._first_row(own_list)]
            raise InputError(f"Table of trials, row {row}: its list has only practice.")
        return Counter(self.cells_of(rows[~self.practice[rows]]).tolist())

    def _list_notes(self) -> Iterator[str]:
        """Lists that have no cell in common are groups of participants, and need no note."""
        if self.lists == 1:
            return
        names = [self.conditions[self._first_row(one)].facts["list"] for one in range(self.lists)]
        totals = [own.total() for own in self._counts]
        if (most := max(totals)) > (fewest := min(totals)):
            yield (
                f"The lists differ in length: {names[totals.index(most)]} has {most:,} trials "
                f"after practice, and {names[totals.index(fewest)]} has {fewest:,}."
            )
        kinds = {frozenset(own): name for own, name in zip(self._counts, names, strict=True)}
        for one, other in permutations(kinds, 2):
            if not one.isdisjoint(other) and (lacking := other - one):
                levels = zip(self.factors, self.cells[min(lacking)], strict=True)
                cell = ", ".join(f"{factor.name} {level}" for factor, level in levels)
                yield f"List {kinds[one]} has no trial at {cell}, though list {kinds[other]} has."
                return

    def _check_columns(self, columns: list[str], required: Collection[str]) -> None:
        vocabulary = self._vocabulary
        if missing := [name for name in required if name not in columns]:
            raise InputError(
                f'The table of trials needs a column "{missing[0]}". It has {", ".join(columns)}.'
            )
        if len(columns) > MAX_COLUMNS:
            raise LimitError(f"The table of trials is over the limit of {MAX_COLUMNS} columns.")
        for name in columns:
            if name not in (*vocabulary.own, *vocabulary.variables, "block", "list"):
                try:
                    if name in type(self.settings).model_fields and not vocabulary.variable_for(
                        name
                    ):
                        raise InputError("this setting cannot differ between trials")
                    vocabulary.check_label(name)
                except InputError as error:
                    raise InputError(f'Table of trials, column "{name}": {error}.') from None

    def _read_rows(self, rows: list[dict[str, str]], read: RowReader) -> None:
        vocabulary, faults = self._vocabulary, []
        settings_at = cache(lambda *levels: self._read_settings(dict(levels)))
        for number, row in zip(self.row_numbers, rows, strict=True):
            try:
                settings, levels = settings_at(
                    *((name, text) for name, text in row.items() if name in vocabulary.variables)
                )
                self.shown.append(read(row, settings))
            except InputError as error:
                faults.append(f"row {number}: {str(error).removesuffix('.')}.")
                if len(faults) == FAULTS_SHOWN:
                    break
                continue
            labels = {
                "block_name" if name == "block" else name: text
                for name, text in row.items()
                if name not in vocabulary.own
            }
            self.conditions.append(Condition(settings, labels | levels, NONE))
        if faults:
            raise InputError(f"Table of trials, {' Also '.join(faults)}")

    def _find_cells(self, catalogue: Catalogue) -> None:
        main = [self.conditions[row].facts for row in np.flatnonzero(~self.practice)]
        names = [self._factor_column(factor, catalogue) for factor in self.settings.factors] or [
            name
            for name in self._vocabulary.variables
            if name in main[0] and 1 < len({one[name] for one in main}) <= MOST_LEVELS_UNASKED
        ]
        self.factors = []
        for name in dict.fromkeys(names):
            # "0.5" and ".50" are one level, as they are to an analysis.
            spelling: dict[object, str] = {}
            for facts in main:
                facts[name] = spelling.setdefault(level_key(facts[name]), facts[name])
            try:
                refuse_case_twins(spelling.values())
            except InputError as error:
                raise InputError(f'Table of trials, column "{name}": {error}.') from None
            self.factors.append(
                Factor.model_construct(name=name, levels=in_order(spelling.values()))
            )
        own = [tuple(facts[factor.name] for factor in self.factors) for facts in main]
        if len(found := set(own)) > MAX_CELLS:
            raise LimitError(f"The table has {len(found):,} cells; the limit is {MAX_CELLS:,}.")
        orders = [factor.levels for factor in self.factors]
        self.cells = sorted(
            found, key=lambda cell: list(map(list.index, orders, cell, strict=True))
        )
        numbers = {levels: number for number, levels in enumerate(self.cells)}
        for row, levels in zip(np.flatnonzero(~self.practice), own, strict=True):
            self.conditions[row] = self.conditions[row]._replace(cell=numbers[levels])
        for condition in self.conditions:
            condition.facts.update(self._named_factors())

    def _factor_column(self, factor: Factor, catalogue: Catalogue) -> str:
        """The fact that a factor names. One from the item table is added to every row."""
        if factor.levels or factor.vary != "mixed":
            raise InputError(
                f'The table of trials says how "{factor.name}" varies. Give the factor only its '
                "name, or remove the table."
            )
        name, facts = column_key(factor.name), self.conditions[0].facts
        name = "block_name" if name == "block" else self._vocabulary.variable_for(name) or name
        if name not in facts:
            column = item_column(catalogue, name)
            if not column or name in self._vocabulary.variables:
                raise unknown_factor(factor.name, list(facts))
            self._vocabulary.check_label(name)
            for condition, shown in zip(self.conditions, self.shown, strict=True):
                condition.facts[name] = column[shown[0]]
        return name


def _keys(columns: list[str]) -> dict[str, str]:
    keys: dict[str, str] = {}
    for name in columns:
        if (first := keys.setdefault(column_key(name), name)) is not name:
            raise InputError(f'The table of trials has both "{first}" and "{name}". Rename one.')
    return {name: key for key, name in keys.items()}


def _respell(rows: list[dict[str, str]], variables: Collection[str]) -> None:
    """Give each list and block one name, whatever its case, and settings a decimal point."""
    for name in rows[0] if rows else ():
        cells, usual = list(dict.fromkeys(row[name] for row in rows)), {}
        if name in ("list", "block"):
            first = {level_key(one.casefold()): one for one in reversed(cells)}
            usual = {one: first[level_key(one.casefold())] for one in cells}
        elif name in variables and any("," in one for one in cells):
            numbers = [one for one in cells if re.fullmatch(r"[\d.,]+", one)]
            with suppress(CellError):  # 1,500 is then refused, with its row
                plain = plain_numbers(pa.array(numbers, pa.string())).to_pylist()
                usual = dict(zip(numbers, plain, strict=True))
        for row in rows:
            row[name] = usual.get(row[name], row[name])


def _numbered(names: list[str | None]) -> tuple[Indices, int]:
    """Each name's number, in order of first use, or NONE for None; and how many, at least 1."""
    numbers: dict[str, int] = {}
    found = [NONE if one is None else numbers.setdefault(one, len(numbers)) for one in names]
    return np.array(found, np.int64), max(1, len(numbers))
