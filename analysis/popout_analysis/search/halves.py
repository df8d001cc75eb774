"""The correlation between two halves of the participants, for many splits at once.

A group of eight can be halved in only 70 ways, however many splits are asked for. So the work goes
group by group, each distinct half is averaged once, and only the sums that make up r are added.

For a split into halves A and B, with t a participant's mean time on pair p:

    r = Pearson's r over p of (1 / mean of t in A, 1 / mean of t in B)

The plain version is `split_half_r` in tests/analysis/search/oracles.py.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np
from scipy import sparse

from popout_analysis.search import outliers
from popout_analysis.search.groups import groups_of_pairs
from popout_analysis.search.trials import Trials
from popout_analysis.stats.arrays import Bools, Floats, Ints, members, ratio
from popout_analysis.stats.correlation import from_moments
from popout_stimuli.sets import THREADS

_CHUNK = 120_000  # numbers worked on at once, few enough to stay in the processor's cache
_FILTERED_AT_ONCE = 2_000_000  # trials times subsets


def correlate_halves(
    trials: Trials, groups: Ints, halves: Bools, *, filtered: bool, reciprocal: bool
) -> tuple[Floats, Floats]:
    """For each split, r between its halves' means for each pair, and the number of such pairs.

    `halves` is [2, split, participant]. If `filtered`, each half drops its own outliers.
    """
    means = _Means(trials, filtered=filtered)

    def block_sums(pairs: Ints) -> Floats:
        people = np.unique(trials.cell_participant[_rows_of(pairs, means.first_cell)])
        subsets, subset = _distinct(halves[:, :, people].reshape(-1, len(people)))
        one, other = subset.reshape(2, -1)
        distinct, split = np.unique(one * len(subsets) + other, return_inverse=True)
        weights = np.ascontiguousarray(subsets.T, dtype=float)

        def chunk_sums(chunk: Ints) -> Floats:
            total, count = means.of(chunk, people, subsets, weights)
            top, bottom = (count, total) if reciprocal else (total, count)
            values = np.divide(top, bottom, out=np.zeros_like(top), where=count > 0)
            return _sums(values, count > 0, *np.divmod(distinct, len(subsets)))

        chunks = np.array_split(pairs, min(len(pairs), 1 + len(pairs) * len(subsets) // _CHUNK))
        each = threads.map if len(chunks) > 1 else map
        return sum(each(chunk_sums, chunks), np.zeros((6, len(distinct))))[:, split]

    with ThreadPoolExecutor(min(THREADS, 4)) as threads:  # More would add only memory.
        sums = sum(map(block_sums, _blocks(trials, groups)), np.zeros((6, halves.shape[1])))
    return from_moments(*sums), sums[0]


class _Means:
    """Each pair's total and count over the participants of each subset, [pair, subset]."""

    def __init__(self, trials: Trials, *, filtered: bool) -> None:
        self.trials, self.filtered = trials, filtered
        self.first_cell = np.searchsorted(trials.cell_pair, np.arange(len(trials.pairs) + 1))
        self.cell_means = trials.cell_means()

    def of(
        self, pairs: Ints, people: Ints, subsets: Bools, weights: Floats
    ) -> tuple[Floats, Floats]:
        """`weights` is `subsets` as numbers, [person, subset]."""
        cells = _rows_of(pairs, self.first_cell)
        means = self.cell_means[cells]
        who = np.searchsorted(people, self.trials.cell_participant[cells])
        starts = np.append(0, np.cumsum(self.first_cell[pairs + 1] - self.first_cell[pairs]))
        total, count = (
            sparse.csr_array((data, who, starts), (len(pairs), len(people))) @ weights
            for data in (np.nan_to_num(means), (~np.isnan(means)).astype(float))
        )
        if self.filtered:
            self._drop_outliers(pairs, people, subsets, total, count)
        return total, count

    @cached_property
    def first_trial(self) -> Ints:
        return np.searchsorted(self.trials.cell, self.first_cell)

    def _drop_outliers(
        self, pairs: Ints, people: Ints, subsets: Bools, total: Floats, count: Floats
    ) -> None:
        """Outliers are few, so only the cells that lose one are averaged again."""
        trials, sizes = self.trials, self.first_trial[pairs + 1] - self.first_trial[pairs]
        batch = np.cumsum(sizes) * len(subsets) // _FILTERED_AT_ONCE
        for some in np.split(np.arange(len(pairs)), np.flatnonzero(np.diff(batch)) + 1):
            rows = _rows_of(pairs[some], self.first_trial)
            cell, direction, times = trials.cell[rows], trials.direction[rows], trials.value[rows]
            pair = np.repeat(np.arange(len(some)), sizes[some])
            who = np.searchsorted(people, trials.cell_participant[cell])
            dropped = outliers.beyond_limit(times, 2 * pair + direction, who, subsets)
            subset = dropped // len(rows)
            trial = dropped - subset * len(rows)
            first, means = _means_without(cell, direction, times, subset, trial)
            trial, gone = trial[first], np.isnan(means)
            at = some[pair[trial]] * len(subsets) + subset[first]
            np.add.at(total.ravel(), at, np.where(gone, 0, means) - self.cell_means[cell[trial]])
            np.subtract.at(count.ravel(), at[gone], 1.0)


def _means_without(
    cell: Ints, direction: Ints, times: Floats, subset: Ints, trial: Ints
) -> tuple[Ints, Floats]:
    """For each cell of a subset that drops trials: the first such, and the mean of what is left."""
    cell = np.cumsum(np.diff(cell, prepend=cell[0]) > 0)
    cells, own = cell[-1] + 1, cell[trial]
    starts = np.diff(subset * cells + own, prepend=-1) > 0
    first = np.flatnonzero(starts)
    side, lost = direction * cells + cell, direction[trial] * len(first) + np.cumsum(starts) - 1
    total, count = (
        np.bincount(side, whole, 2 * cells).reshape(2, -1).take(own[first], axis=1)
        - np.bincount(lost, part, 2 * len(first)).reshape(2, -1)
        for whole, part in ((times, times[trial]), (None, None))
    )
    left = count > 0
    return first, ratio((left * total / np.maximum(count, 1)).sum(axis=0), left.sum(axis=0))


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


def _rows_of(pairs: Ints, first_row: Ints) -> Ints:
    """The rows of these pairs, where pair p has the rows from first_row[p] to first_row[p + 1]."""
    sizes = first_row[pairs + 1] - first_row[pairs]
    rows: Ints = np.repeat(first_row[pairs + 1] - np.cumsum(sizes), sizes) + np.arange(sizes.sum())
    return rows
