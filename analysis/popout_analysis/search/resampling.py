"""The bootstrap over participants and images at once."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from popout_analysis.search.measurement import Measurement
from popout_analysis.stats.arrays import Floats, members, ratio
from popout_analysis.stats.bootstrap import MIN_ITEMS, draw_counts, item_weights
from popout_analysis.stats.inference import Estimate, bootstrap_se

# From the dissimilarities and the pairs' weights, both [resample, pair], to [resample, value].
Statistic = Callable[[Floats, Floats], Floats]


def measured_items(measured: Measurement) -> int:
    return int(np.count_nonzero(np.bincount(measured.pairs.ravel())))


def too_few_items(measured: Measurement) -> tuple[str, ...]:
    """The warning for a study that is too small to resample, if this one is."""
    if (count := measured_items(measured)) >= MIN_ITEMS:
        return ()
    return (
        f"There are no bootstrap intervals or tests: {count} images are too few to resample; "
        f"it takes {MIN_ITEMS}.",
    )


def resample(measured: Measurement, resamples: int, statistic: Statistic) -> Floats:
    """The statistic in each resample of the images and of each group's participants.

    Every call draws the same resamples. With too few images, every value is NaN.
    """
    if too_few_items(measured):
        observed = measured.dissimilarity[None]
        return np.full((2, statistic(observed, np.ones_like(observed)).shape[1]), np.nan)
    rng = np.random.default_rng(measured.options.seed)
    trials, means = measured.trials, measured.trials.cell_means()
    total, count = (
        sparse.csr_array((values, (trials.cell_pair, trials.cell_participant)))
        for values in (np.nan_to_num(means), (~np.isnan(means)).astype(float))
    )
    groups, batches = members(measured.groups), []
    for weights in item_weights(measured.pairs, resamples, rng):
        people = np.empty((len(measured.groups), len(weights)))
        for group in groups:
            people[group] = draw_counts(len(group), len(weights), rng).T
        sums, counts = total @ people, count @ people
        observed = ratio(counts, sums) if trials.timed else ratio(sums, counts)
        batches.append(statistic(observed.T, weights))
    return np.concatenate(batches)


def estimate(measured: Measurement, value: Floats, resampled: Floats) -> Estimate:
    """The value with its bootstrap error.

    The interval is centred on the value itself. A resample repeats people, which adds noise and
    lowers every correlation, so its percentiles would lie too low.
    """
    return Estimate(value, bootstrap_se(resampled), measured_items(measured) - 1)
