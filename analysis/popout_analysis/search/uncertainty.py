"""How predictions' r would vary with other images and other people. See `stats.dyadic`."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from popout_analysis.search.measurement import Measurement
from popout_analysis.search.predictions import ALL_PAIRS, DIRECT, Prediction
from popout_analysis.stats.arrays import Floats, Ints, group_mean, known_mean, ratio
from popout_analysis.stats.dyadic import Errors
from popout_analysis.stats.inference import Estimate
from popout_analysis.stats.influence import Influence, of_pearson, of_sums
from popout_analysis.stats.splits import allow_an_interval

_VALUES_AT_ONCE = 50_000  # few enough to stay in the processor's cache
# The share of the data that a split is fitted on.
_TRAINED_ON = {"pair": 0.8, "image": 0.7}


@dataclass(frozen=True)
class DyadicErrors:
    """Of each prediction's r, which is the mean over its tests."""

    measured: Measurement
    errors: Errors

    @classmethod
    def of(cls, measured: Measurement, predictions: Sequence[Prediction]) -> DyadicErrors:
        refitting = np.array([_unsteadiness(p, len(measured.pairs)) for p in predictions])
        influence = _on_mean_r(measured, predictions)
        return cls(measured, Errors(influence, measured.ends, measured.people, refitting))

    @property
    def r(self) -> Floats:
        return self.errors.influence.value

    def correlations(self) -> Estimate:
        """On the scale of Fisher's z."""
        return self.errors.correlations()

    def against_ceiling(self) -> Estimate:
        """The same with the error of r / root(ceiling). A varied set of images raises both."""
        if (ceiling := self.measured.reliability.corrected_r) is None:
            return self.correlations()
        own = self.errors.influence
        both = own + _on_ceiling(self.measured, ceiling).times(-self.r / (2 * ceiling))
        both = replace(both, value=self.r, counted=own.counted)
        return replace(self.errors, influence=both).correlations()

    def differences(self, one: Ints, other: Ints) -> Estimate:
        return self.errors.differences(one, other)


def _on_mean_r(measured: Measurement, predictions: Sequence[Prediction]) -> Influence:
    """Predictions with the same tests are worked on together."""
    count, (pairs, images) = len(predictions), measured.ends.shape
    r, shared, tests = np.zeros((3, count))
    by_pair, slope = np.zeros((2, count, pairs))
    by_image, counted = np.zeros((count, images)), np.zeros((count, pairs), dtype=bool)
    alike = defaultdict(list)
    for index, prediction in enumerate(predictions):
        alike[tuple(rows.tobytes() for rows in prediction.tests)].append(index)
    for same in alike.values():
        for test, rows in enumerate(predictions[same[0]].tests):
            ends, observed = measured.ends[rows], measured.dissimilarity[rows]
            step = 1 + _VALUES_AT_ONCE // len(rows)
            for some in (same[start : start + step] for start in range(0, len(same), step)):
                values = np.array([predictions[index].values[test] for index in some])
                found = of_pearson(values, observed, ends)
                for row in np.flatnonzero(~np.isnan(found.value)):
                    index = some[row]
                    tests[index] += 1
                    r[index] += found.value[row]
                    shared[index] += found.shared[row]  # as each test is centred on its own mean
                    by_image[index] += found.by_image[row]
                    by_pair[index, rows] += found.by_pair[row]
                    slope[index, rows] += found.slope[row]
                    counted[index, rows] |= found.counted[row]
    for total in (by_pair, by_image, slope):
        total /= np.maximum(tests, 1)[:, None]
    return Influence(ratio(r, tests), by_pair, by_image, slope, counted, ratio(shared, tests))


def _on_ceiling(measured: Measurement, ceiling: float) -> Influence:
    """The ceiling is 1 - noise / variance, so it moves as that does."""
    y = measured.dissimilarity[None] - measured.dissimilarity.mean()
    squares, noise = np.sum(y * y), measured.people.noise[None]
    noise = np.nan_to_num(ratio(noise * (1 - ceiling) * squares, noise.sum()))

    def reliability(n: Floats, y: Floats, yy: Floats, noise: Floats) -> Floats:
        return 1 - ratio(noise, yy - ratio(y * y, n))

    slope = 2 * (1 - ceiling) * y / squares
    return of_sums(reliability, [np.ones_like(y), y, y * y, noise], measured.ends, slope)


def _unsteadiness(prediction: Prediction, pairs: int) -> float:
    """The share of a fitted prediction's variance that is the noise of its fit.

    In cross-validation each of two pairs helps to predict the other, so a chance likeness counts
    twice, and the r of pure noise has twice the variance. The noise shows in how the splits differ
    about a pair: fits on a share f of the data differ by (1 - f) / f of it. For tests that are too
    small to tell it is NaN, which leaves the prediction with no interval.
    """
    if prediction.split != ALL_PAIRS and not allow_an_interval(prediction.tests):
        return np.nan
    if prediction.fit == DIRECT or prediction.split not in _TRAINED_ON or not prediction.tests:
        return 0
    rows, values = np.concatenate(prediction.tests), np.concatenate(prediction.values)
    rows, values = rows[~np.isnan(values)], values[~np.isnan(values)]
    squares = np.sum((values - group_mean(rows, values, pairs)[rows]) ** 2)
    between = ratio(squares, len(rows) - np.count_nonzero(np.bincount(rows)))
    trained = _TRAINED_ON[prediction.split]
    noise = between * trained / (1 - trained)
    return float(
        np.nan_to_num(np.minimum(ratio(noise, known_mean((values - known_mean(values)) ** 2)), 1))
    )
