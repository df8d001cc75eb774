"""The `mad` rule, applied within many subsets of the participants at once.

Each ordered pair's times are sorted once. A subset's share of them is then sorted too, so its
medians are looked up and its outliers lie at the two ends.

A time t is dropped if, among the times of its target and distractor,

    |t - median| > 3 * 1.4826 * median of |t - median|

The plain version is `without_outliers` in tests/analysis/search/oracles.py.
"""

from collections.abc import Iterator

import numpy as np

from popout_analysis.stats.arrays import Bools, Floats, Ints

# Three deviations, each scaled to equal the standard deviation of normal data.
_LIMIT = 3 * 1.4826
_AT_ONCE = 200_000  # subsets times trials, few enough to stay in the processor's cache


def beyond_limit(times: Floats, ordered_pair: Ints, owner: Ints, subsets: Bools) -> Ints:
    """The trials that each subset drops, as rising places in an array of [subset, trial].

    `subsets` is [subset, participant], and `owner` is each trial's participant. A time is dropped
    when it lies more than 3 scaled median absolute deviations from the median of its ordered pair.
    Both medians are taken within the subset.
    """
    if not len(times):
        return np.zeros(0, dtype=np.intp)
    order = np.argsort(times)
    order = order[np.argsort(ordered_pair[order], kind="stable")]
    firsts = np.flatnonzero(np.diff(ordered_pair[order], prepend=-1))
    step = min(len(subsets), max(1, _AT_ONCE // len(times)))
    tiled, owner = np.tile(times[order], step), owner[order]
    found = []
    for start in range(0, len(subsets), step):
        member = subsets[start : start + step].take(owner, axis=1)
        sizes = np.add.reduceat(member, firsts, axis=1, dtype=np.int32).ravel()
        places = np.flatnonzero(member)
        dropped = places[np.concatenate(list(_ends(tiled.take(places), sizes)))]
        subset = dropped // len(times)
        found.append(np.sort((start + subset) * len(times) + order[dropped - subset * len(times)]))
    return np.concatenate(found)


def _ends(times: Floats, sizes: Ints) -> Iterator[Ints]:
    """The places of the outliers in sorted runs of times, which lie end to end."""
    sizes = sizes[sizes > 0].astype(np.intp)
    last = np.cumsum(sizes) - 1
    first = last - sizes + 1
    median, deviation = _medians(times, first, sizes)
    deviation *= _LIMIT
    for place, inwards in ((first, 1), (last, -1)):
        centre, limit = median, deviation
        while True:
            runs = np.flatnonzero(np.abs(times.take(place) - centre) > limit)
            place = place[runs]
            yield place
            if not len(runs):
                break
            place, centre, limit = place + inwards, centre[runs], limit[runs]


def _medians(times: Floats, first: Ints, sizes: Ints) -> tuple[Floats, Floats]:
    """Each sorted run's median, and the median absolute deviation from it.

    The half of a run that lies nearest the median is a window, whose place is found by bisection:
    it moves up for as long as its lower end is further from the median than its upper end.
    """
    width = sizes >> 1
    middle = first + sizes - width - 1
    twice = times.take(middle) + times.take(first + width)
    low, highest = first.copy(), np.maximum(middle - 1, first)
    for power in reversed(range(int((highest - first).max(initial=0)).bit_length())):
        probe = np.minimum(low + (1 << power), highest)
        further = times.take(probe) + times.take(probe + width) <= twice
        low += (probe - low) * further
    median, above = twice / 2, np.minimum(low + 1, middle)
    upper = np.minimum(median - times.take(low), times.take(above + width) - median)
    lower = np.maximum(median - times.take(above), times.take(low + width) - median)
    return median, np.where(sizes & 1, upper, (lower + upper) / 2)
