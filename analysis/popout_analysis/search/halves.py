"""The correlation between two halves of the participants, for many splits at once.

A group of eight can be halved in only 70 ways, however many splits are asked for. So the work goes
group by group, each distinct half is averaged once, and only the sums that make up r are added.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from scipy import sparse

from popout_analysis.search import outliers
from popout_analysis.search.groups import groups_of_pairs
from popout_analysis.search.trials import Trials
from popout_analysis.stats.arrays import Bools, Floats, Ints, members
from popout_analysis.stats.correlation import from_moments

_CHUNK = 120_000  # numbers worked on at once, few enough to stay in the processor's cache


def correlate_halves(
    trials: Trials, groups: Ints, halves: Bools, *, filtered: bool, reciprocal: bool
) -> tuple[Floats, Floats]:
    """For each split, r between its halves' means for each pair, and the number of such pairs.

    `halves` is [2, split, participant]. If `filtered`, each half drops its own outliers.
    """
    means = _FilteredMeans(trials) if filtered else _Means(trials)
    sums = np.zeros((6, halves.shape[1]))
    for pairs in _blocks(trials, groups):
        people = np.unique(trials.cell_participant[_rows_of(pairs, means.first_cell)])
        subsets, subset = _distinct(halves[:, :, people].reshape(-1, len(people)))
        one, other = subset.reshape(2, -1)
        distinct, split = np.unique(one * len(subsets) + other, return_inverse=True)
        block = np.zeros((6, len(distinct)))
        for total, count in means.of(pairs, people, subsets):
            top, bottom = (count, total) if reciprocal else (total, count)
            values = np.divide(top, bottom, out=np.zeros_like(top), where=count > 0)
            block += _sums(values, count > 0, *np.divmod(distinct, len(subsets)))
        sums += block[:, split]
    return from_moments(*sums), sums[0]


class _Means:
    """Each pair's total and count over the participants of each subset, [pair, subset]."""

    def __init__(self, trials: Trials) -> None:
        self.trials = trials
        self.first_cell = np.searchsorted(trials.cell_pair, np.arange(len(trials.pairs) + 1))
        self.cell_means = trials.cell_means()

    def of(self, pairs: Ints, people: Ints, subsets: Bools) -> Iterator[tuple[Floats, Floats]]:
        weights = np.ascontiguousarray(subsets.T, dtype=float)
        for chunk in _chunks(pairs, np.full(len(pairs), len(subsets))):
            cells = _rows_of(chunk, self.first_cell)
            means = self.cell_means[cells]
            who = np.searchsorted(people, self.trials.cell_participant[cells])
            layout = (
                who,
                np.append(0, np.cumsum(self.first_cell[chunk + 1] - self.first_cell[chunk])),
            )
            total, count = (
                sparse.csr_array((data, *layout), (len(chunk), len(people))) @ weights
                for data in (np.nan_to_num(means), (~np.isnan(means)).astype(float))
            )
            yield total, count


class _FilteredMeans(_Means):
    """The same, after each subset has dropped its own outliers."""

    @cached_property
    def first_trial(self) -> Ints:
        return np.searchsorted(self.trials.cell, self.first_cell)

    def of(self, pairs: Ints, people: Ints, subsets: Bools) -> Iterator[tuple[Floats, Floats]]:
        trials, first_trial = self.trials, self.first_trial
        sizes = first_trial[pairs + 1] - first_trial[pairs]
        for chunk in _chunks(pairs, sizes * len(subsets) // 4):
            rows = _rows_of(chunk, first_trial)
            cell, direction, value = trials.cell[rows], trials.direction[rows], trials.value[rows]
            pair = trials.cell_pair[cell]
            member = subsets.take(np.searchsorted(people, trials.cell_participant[cell]), axis=1)
            kept = outliers.within_limit(value, 2 * pair + direction, member)
            count = np.ascontiguousarray(kept.T).astype(float)
            total, starts = count * value[:, None], np.arange(len(rows))
            for level in (2 * cell + direction, cell, pair):  # repeats, directions, participants
                first = np.flatnonzero(np.diff(level[starts], prepend=-1))
                if len(first) < len(starts):
                    each = np.arange(len(starts))
                    add = sparse.csr_array((np.ones(len(each)), each, np.append(first, len(each))))
                    total, count, starts = add @ total, add @ count, starts[first]
                    total /= np.maximum(count, 1)
                    np.minimum(count, 1, out=count)
            yield total, count


def _sums(values: Floats, known: Bools, one: Ints, other: Ints) -> Floats:
    """The count and the sums of x, y, x², y² and xy, over pairs that both halves have."""
    values, known = np.ascontiguousarray(values.T), np.ascontiguousarray(known.T)
    x, y = values[one], values[other]
    n = np.full(len(one), values.shape[1])
    if not known.all():
        both = known[one] & known[other]
        x, y, n = x * both, y * both, both.sum(axis=1)
    products = (np.einsum("ij,ij->i", a, b) for a, b in ((x, x), (y, y), (x, y)))
    return np.array([n, x.sum(axis=1), y.sum(axis=1), *products])


def _blocks(trials: Trials, groups: Ints) -> list[Ints]:
    """The pairs that only one group saw, group by group, and then the rest."""
    seen = groups_of_pairs(trials, groups)
    block = np.where(np.diff(seen.indptr) == 1, seen.indices[seen.indptr[:-1]], groups.max() + 1)
    return [pairs for pairs in members(block) if len(pairs)]


def _distinct(subsets: Bools) -> tuple[Bools, Ints]:
    packed = np.ascontiguousarray(np.packbits(subsets, axis=1))
    rows = packed.view(f"V{packed.shape[1]}").ravel()
    _, first, which = np.unique(rows, return_index=True, return_inverse=True)
    return subsets[first], which


def _chunks(pairs: Ints, cost: Ints) -> list[Ints]:
    return np.split(pairs, np.flatnonzero(np.diff(np.cumsum(cost) // _CHUNK)) + 1)


def _rows_of(pairs: Ints, first_row: Ints) -> Ints:
    """The rows of these pairs, where pair p has the rows from first_row[p] to first_row[p + 1]."""
    sizes = first_row[pairs + 1] - first_row[pairs]
    rows: Ints = np.repeat(first_row[pairs + 1] - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
    return rows
