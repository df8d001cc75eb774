"""The `mad` rule, applied within many subsets of the trials at once."""

import numpy as np

from popout_analysis.stats.arrays import Bools, Floats, Ints

# Three deviations, each scaled to equal the standard deviation of normal data.
_LIMIT = 3 * 1.4826


def within_limit(values: Floats, ordered_pair: Ints, subsets: Bools) -> Bools:
    """The trials that each of the subsets [subset, trial] keeps.

    A time is dropped when it lies more than 3 scaled median absolute deviations from the median of
    its ordered pair. Both medians are taken within the subset.
    """
    kept = np.empty_like(subsets)
    order = np.argsort(ordered_pair, kind="stable")
    _, starts, sizes = np.unique(ordered_pair[order], return_index=True, return_counts=True)
    for size in np.unique(sizes):
        trials = order[starts[sizes == size, None] + np.arange(size)]
        member = subsets.take(trials, axis=1)
        count = np.einsum("ijk->ij", member, dtype=np.intp)
        times = np.where(member, values[trials], np.inf)
        times -= _median(times, count)
        deviation = np.abs(times, out=times)
        kept[:, trials] = deviation <= _LIMIT * _median(deviation, count)
    return kept


def _median(values: Floats, count: Ints) -> Floats:
    """Along the last axis, of the `count` finite values; 0 where there are none."""
    ordered = np.sort(values, axis=-1).ravel()
    first = np.arange(0, values.size, values.shape[-1]).reshape(count.shape)
    middle = (ordered[first + (count - 1) // 2] + ordered[first + count // 2]) / 2
    return np.where(count > 0, middle, 0)[..., None]
