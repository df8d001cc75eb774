"""Crossing factors, and balancing their cells within and between participants."""

from collections import Counter
from itertools import product
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from popout.paradigms.catalogue import Catalogue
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
from popout.paradigms.factors.settings import MAX_CELLS, Factor, FactorSettings
from popout.paradigms.plans import NONE
from popout_analysis.reading.spellings import level as level_key
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.tables import column_key

MAX_GROUPS = 1_000_000


class Group(NamedTuple):
    """One place in the rotation."""

    cells: Indices
    """Those that its participants get."""
    order: int
    list: int


class Crossing(Schedule):
    """Every combination of the factors' levels is a cell, and has a condition of its own.

    A factor is a setting, or a column of the item table. The columns' combinations are the kinds
    of item: `kind_of_item` gives each item's, or NONE, and `kind_of_cell` what a cell needs.
    """

    def __init__(
        self, settings: FactorSettings, vocabulary: Vocabulary, catalogue: Catalogue
    ) -> None:
        super().__init__(settings, vocabulary)
        self.factors = [self._resolved(factor, catalogue) for factor in settings.factors]
        names, sizes = [one.name for one in self.factors], [len(one.levels) for one in self.factors]
        if twice := _repeated(names):
            raise InputError(f'The factor "{twice}" is given twice.')
        if prod(sizes) > MAX_CELLS:
            raise LimitError(
                f"These factors make {prod(sizes):,} cells; the limit is {MAX_CELLS:,}."
            )
        self.cells = list(product(*(factor.levels for factor in self.factors)))
        self.conditions = [self._condition(cell) for cell in range(len(self.cells))]
        self._sizes = np.array(sizes, np.int64)
        self._levels = np.array(list(product(*map(range, sizes))), np.int64)  # [cell, factor]
        self._between = np.array([one.vary == "between_participants" for one in self.factors], bool)
        blocked = np.array([one.vary == "in_blocks" for one in self.factors], bool)
        of_items = np.array([name not in vocabulary.variables for name in names], bool)
        self._block_of_cell, self._blocks = self._numbered(blocked)
        self.kind_of_cell, self.kinds = self._numbered(of_items)
        self.kind_of_item = self._kinds_of_items(catalogue)
        self.between_cells = self._numbered(self._between)[1]
        self.cells_each = len(self.cells) // self.between_cells
        self.kinds_each = self._numbered(of_items & ~self._between)[1]
        self.rotate_lists(1)

    def rotate_lists(self, lists: int) -> None:
        """Cross the rotation with the paradigm's own lists of stimuli."""
        self.lists = lists
        self.groups = self.between_cells * order_count(self._blocks) * lists
        if self.groups > MAX_GROUPS:
            raise LimitError(f"A rotation of {self.groups:,} is over the limit of {MAX_GROUPS:,}.")

    def group(self, number: int) -> Group:
        """The first `between_cells` groups have every cell between them."""
        between, within = self._sizes[self._between].tolist(), self._sizes[~self._between].tolist()
        *fixed, order, own_list = combination(
            number, [*between, order_count(self._blocks), self.lists]
        )
        levels = np.zeros((self.cells_each, len(self.factors)), np.int64)
        levels[:, self._between] = fixed
        levels[:, ~self._between] = [combination(one, within) for one in range(self.cells_each)]
        return Group(_places(levels, self._sizes), order, own_list)

    def blocks(
        self, group: Group, cells: Indices, strata: ArrayLike, most: int, rng: np.random.Generator
    ) -> list[Indices]:
        """Trials, by their places in `cells`, in shuffled blocks of at most `most`.

        They are dealt like cards, sorted by cell and then stratum, so that blocks are balanced.
        """
        deck = np.lexsort([rng.random(len(cells)), np.broadcast_to(strata, len(cells)), cells])
        blocks = []
        for block in block_order(group.order, self._blocks):
            own = deck[self._block_of_cell[cells[deck]] == block]
            hands = -(-len(own) // most)
            blocks += [rng.permutation(own[hand::hands]) for hand in rng.permutation(hands)]
        return blocks

    def describe_kind(self, kind: int) -> str:
        """Such as `pose rotated, contrast 0.1`."""
        levels = zip(
            self.factors, self.cells[int((self.kind_of_cell == kind).argmax())], strict=True
        )
        variables = self._vocabulary.variables
        return ", ".join(f"{one.name} {at}" for one, at in levels if one.name not in variables)

    def _numbered(self, which: np.ndarray) -> tuple[Indices, int]:
        """Each cell's combination of some of the factors, and how many of those there are."""
        return _places(self._levels[:, which], self._sizes[which]), int(self._sizes[which].prod())

    def _resolved(self, factor: Factor, catalogue: Catalogue) -> Factor:
        name = column_key(factor.name)
        variable, column = self._vocabulary.variable_for(name), item_column(catalogue, name) or []
        if not variable and not column:
            raise unknown_factor(factor.name, [*self._vocabulary.variables, *catalogue.columns])
        try:
            if "" in factor.levels:
                raise InputError("a level is empty")
            if variable:
                own = self._vocabulary.variables[variable]
                levels = [own.spell(own.read(text)) for text in factor.levels]
            else:
                self._vocabulary.check_label(name)
                levels = _item_levels(factor, column)
            if twice := _repeated(levels):
                raise InputError(f'the level "{twice}" is given twice')
            if len(levels) < 2:
                raise InputError("it needs at least two levels")
        except InputError as error:
            joined = len(factor.levels) == 1 and "," in factor.levels[0]
            advice = " Put each level on a line of its own." if joined else ""
            raise InputError(f'The factor "{factor.name}": {error}.{advice}') from None
        return factor.model_copy(update={"name": variable or name, "levels": levels})

    def _condition(self, cell: int) -> Condition:
        facts = {one.name: level for one, level in zip(self.factors, self.cells[cell], strict=True)}
        levels = {name: facts[name] for name in facts if name in self._vocabulary.variables}
        try:
            settings = self._read_settings(levels)[0]
        except InputError as error:
            place = ", ".join(f"{name} {level}" for name, level in levels.items())
            raise InputError(f"At {place}: {error}.") from None
        return Condition(settings, facts | self._named_factors(), cell)

    def _kinds_of_items(self, catalogue: Catalogue) -> Indices:
        kinds, usable = np.zeros(len(catalogue.names), np.int64), True
        for factor in self.factors:
            if factor.name not in self._vocabulary.variables:
                place = {level_key(level): number for number, level in enumerate(factor.levels)}
                column = item_column(catalogue, factor.name) or []
                found = {text: place.get(level_key(text), NONE) for text in set(column)}
                levels = np.array([found[text] for text in column])
                kinds, usable = kinds * len(place) + levels, usable & (levels != NONE)
        return np.where(usable, kinds, NONE)


def _places(levels: Indices, sizes: Indices) -> Indices:
    """Each row's place in the list of all combinations, in which the last level changes fastest."""
    steps = np.array([sizes[after:].prod() for after in range(1, len(sizes) + 1)], np.int64)
    return np.asarray(levels @ steps)


def _item_levels(factor: Factor, column: list[str]) -> list[str]:
    """As the item table spells them, and in its order unless they are listed."""
    refuse_case_twins(column)
    known: dict[object, str] = {}
    for text in filter(None, dict.fromkeys(column)):
        known.setdefault(level_key(text), text)
    for level in factor.levels:
        if level_key(level) not in known:
            some = ", ".join(list(known.values())[:20])
            raise InputError(f'no item has the level "{level}". The item table has {some}')
    return [known[level_key(level)] for level in factor.levels] or list(known.values())


def _repeated(names: list[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)
