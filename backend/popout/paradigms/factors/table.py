"""A researcher's own table of trials, checked row by row."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from popout.paradigms.catalogue import Catalogue
from popout.paradigms.factors.rotation import block_order, combination, order_count
from popout.paradigms.factors.schedule import (
    Condition,
    Indices,
    Schedule,
    Vocabulary,
    item_column,
    unknown_factor,
)
from popout.paradigms.factors.settings import MAX_CELLS, MAX_ROWS, Factor, FactorSettings
from popout.paradigms.plans import MAX_SESSION_TRIALS, NONE
from popout_analysis.reading import NamedBytes, read_table
from popout_analysis.reading.spellings import level as level_key
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.tables import column_key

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
        cells = self.cells_of(range(len(self.conditions)))
        fewest: dict[int, int] = {}
        for own_list in range(self.lists):
            counts = Counter(cells[self.rows_of(own_list)].tolist())
            if not counts.keys() - {NONE}:
                row = self.row_numbers[int((self._list == own_list).argmax())]
                raise InputError(f"Table of trials, row {row}: its list has only practice.")
            fewest |= {cell: min(count, fewest.get(cell, count)) for cell, count in counts.items()}
        return [fewest[cell] for cell in range(len(self.cells))]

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
            self.factors.append(Factor.model_construct(name=name, levels=list(spelling.values())))
        cells: dict[tuple[str, ...], int] = {}
        for row, condition in enumerate(self.conditions):
            condition.facts.update(self._named_factors())
            if not self.practice[row]:
                levels = tuple(condition.facts[factor.name] for factor in self.factors)
                self.conditions[row] = condition._replace(cell=cells.setdefault(levels, len(cells)))
        self.cells = list(cells)
        if len(cells) > MAX_CELLS:
            raise LimitError(f"The table has {len(cells):,} cells; the limit is {MAX_CELLS:,}.")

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


def _numbered(names: list[str | None]) -> tuple[Indices, int]:
    """Each name's number, in order of first use, or NONE for None; and how many, at least 1."""
    numbers: dict[object, int] = {}
    found = [
        NONE if one is None else numbers.setdefault(level_key(one), len(numbers)) for one in names
    ]
    return np.array(found, np.int64), max(1, len(numbers))
