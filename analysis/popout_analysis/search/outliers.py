"""The `mad` rule, for everyone or within many subsets of the participants.

A time t is dropped if, among the times of its target and distractor,

    |t - median| > 3 * 1.4826 * median of |t - median|

A large study needs both medians a hundred million times, so Numba compiles the loops. Each ordered
pair's times are sorted once, and a subset's share of them is then sorted too.

The plain version is `without_outliers` in tests/analysis/search/oracles.py.
"""

from collections.abc import Callable
from typing import cast

import numba
import numpy as np
from numpy.typing import NDArray

from popout_analysis.search.trials import Trials
from popout_analysis.stats.arrays import Bools, Floats, Ints

# Three deviations, each scaled to equal the standard deviation of normal data.
_LIMIT = 3 * 1.4826
_SUBSETS_AT_ONCE, _TIMES_AT_ONCE = 256, 30_000  # few enough to stay in the processor's cache
# Numba checks each signed index for being negative, which slows the inner loops.
_ZERO, _ONE = np.uintp(0), np.uintp(1)

_Rows = NDArray[np.uintp]
_Members = NDArray[np.uint8]
# Plain tuples: Numba's cache names each class, and would not open once one had been renamed.
# The times by ordered pair and then by length, their owners, and where each ordered pair begins.
_Sorted = tuple[Floats, Ints, Ints]
# The trials' times and directions, each cell's owner, and where each pair and each cell begins.
_Cells = tuple[Floats, Ints, Ints, Ints, Ints]


class Filter:
    """The rule, ready for these trials."""

    def __init__(self, trials: Trials) -> None:
        self._trials, ordered_pair = trials, trials.ordered_pair
        order = np.argsort(trials.value)
        order = order[np.argsort(ordered_pair[order], kind="stable")]
        first = _firsts(ordered_pair, 2 * len(trials.pairs))
        self._sorted = trials.value[order], trials.owner[order], first
        self._at_once = min(_SUBSETS_AT_ONCE, 1 + _TIMES_AT_ONCE // np.diff(first).max(initial=1))
        self._cells = (
            trials.value,
            trials.direction,
            trials.cell_participant,
            _firsts(trials.cell_pair, len(trials.pairs)),
            _firsts(trials.cell, len(trials.cell_pair)),
        )

    def kept(self) -> Bools:
        """Whether each trial is within the limit, among everyone's."""
        times, _, first = self._sorted
        medians, limits = _limits_for_everyone(times, first)
        own = self._trials.ordered_pair
        return np.asarray(np.abs(self._trials.value - medians[own]) <= limits[own])

    def in_subsets(self, people: Ints, subsets: Bools) -> Callable[[Ints], tuple[Floats, Floats]]:
        """From pairs to the sum and the count of the participants' mean times, [pair, subset].

        `subsets` is [subset, person], for `people`, who must be all that saw those pairs. Each
        subset first drops its own outliers.
        """
        row = np.zeros(len(self._trials.participants), np.uintp)
        row[people] = np.arange(len(people))
        parts = np.split(subsets, range(self._at_once, len(subsets), self._at_once))
        members = [np.ascontiguousarray(part.T, dtype=np.uint8) for part in parts]

        def totals(pairs: Ints) -> tuple[Floats, Floats]:
            each = (_totals(self._sorted, self._cells, row, member, pairs) for member in members)
            total, count = map(np.hstack, zip(*each, strict=True))
            return total, count

        return totals


def _firsts(labels: Ints, count: int) -> Ints:
    return np.append(0, np.cumsum(np.bincount(labels, minlength=count)))


def _compiled[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """The machine code is kept on disk, unless there is nowhere to write it."""
    try:
        made = numba.njit(function, nogil=True, error_model="numpy", cache=True)
    except RuntimeError:
        made = numba.njit(function, nogil=True, error_model="numpy")
    return cast(Callable[P, T], made)


@_compiled
def _limits(times: Floats, rows: _Rows, member: _Members, medians: Floats, limits: Floats) -> None:
    """Fill in each subset's median of these sorted times, and how far from it a time may lie.

    `member` is [person, subset], and `rows` are the times' owners in it. The half of the times that
    lies nearest the median is a window, whose place is found by bisection: it moves up for as long
    as its lower end is further from the median than its upper end. The subsets are always the inner
    loop, so that the processor can work on several at once.
    """
    subsets = len(medians)
    own, counts = np.empty((subsets, len(times) + 1)), np.zeros(subsets, np.uintp)
    for trial in range(len(times)):
        time, row = times[trial], rows[trial]
        for s in range(subsets):  # With no branch: an outsider's time is overwritten.
            count = counts[s]
            own[s, count], counts[s] = time, count + np.uintp(member[row, s])
    low, stride = np.zeros(subsets, np.uintp), _ONE
    while 4 * stride < len(times):
        stride <<= _ONE
    while stride:
        for s in range(subsets):
            width = counts[s] >> _ONE
            middle = max(counts[s] - width, _ONE) - _ONE
            probe = min(low[s] + stride, max(middle, _ONE) - _ONE)
            further = own[s, probe] + own[s, probe + width] <= own[s, middle] + own[s, width]
            low[s] += (probe - low[s]) * np.uintp(further)
        stride >>= _ONE
    for s in range(subsets):
        width = counts[s] >> _ONE
        middle = max(counts[s] - width, _ONE) - _ONE
        median, above = (own[s, middle] + own[s, width]) / 2, min(low[s] + _ONE, middle)
        upper = min(median - own[s, low[s]], own[s, above + width] - median)
        lower = max(median - own[s, above], own[s, low[s] + width] - median)
        medians[s] = median
        limits[s] = _LIMIT * ((upper + (upper if counts[s] & _ONE else lower)) / 2)


@_compiled
def _limits_for_everyone(times: Floats, first: Ints) -> tuple[Floats, Floats]:
    """Each ordered pair's median and limit."""
    medians, limits = np.empty(len(first) - 1), np.empty(len(first) - 1)
    rows, everyone = np.zeros(len(times), np.uintp), np.ones((1, 1), np.uint8)
    for k in range(len(first) - 1):
        _limits(
            times[first[k] : first[k + 1]], rows, everyone, medians[k : k + 1], limits[k : k + 1]
        )
    return medians, limits


@_compiled
def _totals(
    by_length: _Sorted, cells: _Cells, row: _Rows, member: _Members, pairs: Ints
) -> tuple[Floats, Floats]:
    """`member` is [person, subset], and `row` is each participant's row in it."""
    sorted_times, sorted_owner, first = by_length
    times, direction, owner, first_cell, first_trial = cells
    subsets = member.shape[1]
    total, count = np.zeros((len(pairs), subsets)), np.zeros((len(pairs), subsets))
    medians, limits = np.empty((2, subsets)), np.empty((2, subsets))
    sums, kept = np.zeros((2, subsets)), np.zeros((2, subsets))
    for p, pair in enumerate(pairs):
        for side in range(2):
            own = slice(first[2 * pair + side], first[2 * pair + side + 1])
            rows = row[sorted_owner[own]]
            _limits(sorted_times[own], rows, member, medians[side], limits[side])
        for cell in range(first_cell[pair], first_cell[pair + 1]):
            for trial in range(first_trial[cell], first_trial[cell + 1]):
                time, side = times[trial], direction[trial]
                for s in range(subsets):
                    within = 1.0 * (abs(time - medians[side, s]) <= limits[side, s])
                    sums[side, s] += within * time
                    kept[side, s] += within
            person = row[owner[cell]]
            for s in range(subsets):
                # The mean of the two directions' means, with one division.
                one, other = max(kept[0, s], 1.0), max(kept[1, s], 1.0)
                sides = min(kept[0, s], 1.0) + min(kept[1, s], 1.0)
                mean = (sums[0, s] * other + sums[1, s] * one) / (one * other * max(sides, 1.0))
                total[p, s] += member[person, s] * mean
                count[p, s] += member[person, s] * min(sides, 1.0)
                sums[0, s] = sums[1, s] = kept[0, s] = kept[1, s] = 0.0
    return total, count
