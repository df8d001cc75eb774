"""The bootstrap over participants and images at once, for the option `intervals="bootstrap"`."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from popout_analysis.search.measurement import Measurement
from popout_analysis.search.options import ModelOptions
from popout_analysis.search.predictions import Prediction
from popout_analysis.stats.arrays import Floats, Ints, known_mean, members, ratio
from popout_analysis.stats.bootstrap import bootstrap_correlation, draw_counts, item_weights
from popout_analysis.stats.correlation import (
    WeightedPearson,
    from_moments,
    pearson,
    spearman,
    weighted_powers,
)
from popout_analysis.stats.dyadic import MIN_ITEMS
from popout_analysis.stats.inference import Estimate, bootstrap_se, fisher_z

# From the dissimilarities and the pairs' weights, both [resample, pair], to [resample, value].
Statistic = Callable[[Floats, Floats], Floats]


@dataclass(frozen=True)
class BootstrapErrors:
    """Predictions' r, and the same in each resample, in which nothing is refitted."""

    measured: Measurement
    r: Floats
    resampled: Floats

    @classmethod
    def of(
        cls, measured: Measurement, predictions: Sequence[Prediction], resamples: int
    ) -> BootstrapErrors:
        statistic, observed = _mean_r(predictions), measured.dissimilarity[None]
        r = statistic(observed, np.ones_like(observed))[0]
        return cls(measured, r, resample(measured, resamples, statistic))

    def correlations(self) -> Estimate:
        """On the scale of Fisher's z."""
        return estimate(self.measured, fisher_z(self.r), fisher_z(self.resampled))

    def against_ceiling(self) -> Estimate:
        """The same, as the ceiling is held fixed."""
        return self.correlations()

    def differences(self, one: Ints, other: Ints) -> Estimate:
        return estimate(
            self.measured, *(r[..., one] - r[..., other] for r in (self.r, self.resampled))
        )


def bootstrap_z(
    x: Floats, y: Floats, pairs: Ints, options: ModelOptions, method: Literal["pearson", "spearman"]
) -> Estimate:
    """Fisher's z of one correlation, with its error in a bootstrap over the images alone."""
    z, se = fisher_z(pearson(x, y) if method == "pearson" else spearman(x, y)), np.array(np.nan)
    if (images := len(np.unique(pairs))) >= MIN_ITEMS:
        rng = np.random.default_rng(options.seed)
        se = bootstrap_se(
            fisher_z(bootstrap_correlation(x, y, pairs, options.resamples, rng, method))
        )
    return Estimate(z, se, images - 1)


def _mean_r(predictions: Sequence[Prediction]) -> Statistic:
    """Predictions with the same tests are stacked, so that one matrix product serves them all."""
    alike = defaultdict(list)
    for index, prediction in enumerate(predictions):
        if prediction.tests:
            alike[tuple(rows.tobytes() for rows in prediction.tests)].append(index)
    stacks = [
        (
            which,
            predictions[which[0]].tests,
            [
                WeightedPearson(np.array(values))
                for values in zip(*(predictions[i].values for i in which), strict=True)
            ],
        )
        for which in alike.values()
    ]

    def statistic(observed: Floats, weights: Floats) -> Floats:
        r = np.full((len(weights), len(predictions)), np.nan)
        powers = weighted_powers(observed, weights)
        for which, tests, stacked in stacks:
            by_test = [
                values.moments(powers.take(rows, axis=0))
                for rows, values in zip(tests, stacked, strict=True)
            ]
            r[:, which] = known_mean(from_moments(*np.stack(by_test, axis=1)), axis=0).T
        return r

    return statistic


def resample(measured: Measurement, resamples: int, statistic: Statistic) -> Floats:
    """The statistic in each resample of the images and of each group's participants.

    Every call draws the same resamples. With too few images, every value is NaN.
    """
    if measured.too_few_items:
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
    return Estimate(value, bootstrap_se(resampled), measured.item_count - 1)
