"""The correlation between two halves of the participants, for many splits at once.

A group of eight can be halved in only 70 ways, however many splits are asked for. So the work goes
group by group, each distinct half is averaged once, and only the sums that make up r are added.

For a split into halves A and B, with t a participant's mean time on pair p:

    r = Pearson's r over p of (1 / mean of t in A, 1 / mean of t in B)

The plain version is `split_half_r` in tests/analysis/search/oracles.py.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from popout_analysis.search.groups import groups_of_pairs
from popout_analysis.search.trials import Trials
from popout_analysis.stats.arrays import Bools, Floats, Ints, members
from popout_analysis.stats.correlation import from_moments
from popout_stimuli.sets import THREADS

if TYPE_CHECKING:
    from popout_analysis.search.outliers import Filter

_CHUNK = 120_000  # numbers worked on at once, few enough to stay in the processor's cache


def correlate_halves(
    trials: Trials, groups: Ints, halves: Bools, *, filtered: bool, reciprocal: bool
) -> tuple[Floats, Floats]:
    """For each split, r between its halves' means for each pair, and the number of such pairs.

    `halves` is [2, split, participant]. If `filtered`, each half drops its own outliers.
    """
    first_cell = np.searchsorted(trials.cell_pair, np.arange(len(trials.pairs) + 1))
    means = outlier_filter(trials) if filtered else _Unfiltered(trials, first_cell)

    def block_sums(pairs: Ints) -> Floats:
        people = np.unique(trials.cell_participant[_rows_of(pairs, first_cell)])
        subsets, subset = _distinct(halves[:, :, people].reshape(-1, len(people)))
        one, other = subset.reshape(2, -1)
        distinct, split = np.unique(one * len(subsets) + other, return_inverse=True)
        totals = means.in_subsets(people, subsets)

        def chunk_sums(chunk: Ints) -> Floats:
            total, count = totals(chunk)
            top, bottom = (count, total) if reciprocal else (total, count)
            values = np.divide(top, bottom, out=np.zeros_like(top), where=count > 0)
            return _sums(values, count > 0, *np.divmod(distinct, len(subsets)))

        chunks = np.array_split(pairs, min(len(pairs), 1 + len(pairs) * len(subsets) // _CHUNK))
        each = threads.map if len(chunks) > 1 else map
        return sum(each(chunk_sums, chunks), np.zeros((6, len(distinct))))[:, split]

    with ThreadPoolExecutor(min(THREADS, 4)) as threads:  # More would add only memory.
        sums = sum(map(block_sums, _blocks(trials, groups)), np.zeros((6, halves.shape[1])))
    return from_moments(*sums), sums[0]


def outlier_filter(trials: Trials) -> Filter:
    """Numba takes a while to load, so only those who filter wait for it."""
    from popout_analysis.search.outliers import Filter

    return Filter(trials)


class _Unfiltered:
    """As `outliers.Filter`, with no trial dropped."""

    def __init__(self, trials: Trials, first_cell: Ints) -> None:
        self._owner, self._first_cell = trials.cell_participant, first_cell
        self._cell_means = trials.cell_means()

    def in_subsets(self, people: Ints, subsets: Bools) -> Callable[[Ints], tuple[Floats, Floats]]:
        return partial(self._totals, people, np.ascontiguousarray(subsets.T, dtype=float))

    def _totals(self, people: Ints, weights: Floats, pairs: Ints) -> tuple[Floats, Floats]:
        cells = _rows_of(pairs, self._first_cell)
        means, who = self._cell_means[cells], np.searchsorted(people, self._owner[cells])
        starts = np.append(0, np.cumsum(self._first_cell[pairs + 1] - self._first_cell[pairs]))
        total, count = (
            sparse.csr_array((data, who, starts), (len(pairs), len(people))) @ weights
            for data in (np.nan_to_num(means), (~np.isnan(means)).astype(float))
        )
        return total, count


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
