"""The terms of the regression, with their scaling learnt from the training pairs alone.

There are two groups. The first is the distance in each channel. The second lets a study bend the
space, with u and v the two images' principal components: the products (u - v)(u - v)' / |u - v|,
whose weights say which directions of difference stand out, and u + v, whose weights say which
images stand out against anything.
"""

from dataclasses import dataclass

import numpy as np

from popout_analysis.models.interface import Features
from popout_analysis.predictor.appearance import Appearance
from popout_analysis.stats.arrays import Floats

COMPONENTS = 24
_SUM_WEIGHT = 0.5
_FURTHEST_SD = 5  # An image unlike any in the study must not swamp the other channels.


@dataclass(frozen=True, kw_only=True)
class Terms:
    """From a pair's appearance to its row of the design matrix."""

    distance_mean: Floats
    distance_gain: Floats
    profile_mean: Features
    axes: Features  # profile x component

    @classmethod
    def learn(cls, training: Appearance) -> Terms:
        """Scale every channel to the same spread, and find the profiles' principal components."""
        from sklearn.utils.extmath import randomized_svd

        profiles = training.profiles[np.unique(training.pairs)]
        mean = profiles.mean(axis=0)
        profiles -= mean
        starts = training.widths.cumsum() - training.widths
        spreads = np.sqrt(np.add.reduceat(profiles.var(axis=0), starts) * len(starts))
        gain = np.repeat(_reciprocal(spreads), training.widths).astype(np.float32)
        profiles *= gain
        count = min(COMPONENTS, len(profiles) - 1, profiles.shape[1])
        _, _, axes = randomized_svd(profiles, count, n_iter=4, random_state=0)
        return cls(
            distance_mean=training.distances.mean(axis=0),
            distance_gain=_reciprocal(training.distances.std(axis=0)),
            profile_mean=mean,
            axes=np.ascontiguousarray((axes * gain).T),
        )

    def positions(self, profiles: Features) -> Floats:
        """Each image's principal components."""
        return ((profiles - self.profile_mean) @ self.axes).astype(float)

    def matrix(self, appearance: Appearance, positions: Floats) -> Floats:
        """A row for each pair: its distances, then the second group. Each has about unit length."""
        distances = (appearance.distances - self.distance_mean) * self.distance_gain
        distances = distances.clip(-_FURTHEST_SD, _FURTHEST_SD) / np.sqrt(distances.shape[1])
        first, second = positions[appearance.pairs.T]
        difference = first - second
        direction = difference * _reciprocal(np.linalg.norm(difference, axis=1, keepdims=True))
        i, j = np.triu_indices(positions.shape[1])
        products = difference[:, i] * direction[:, j] * np.where(i == j, np.sqrt(0.5), 1)
        return np.hstack([distances, products, (first + second) * (_SUM_WEIGHT / np.sqrt(2))])


def _reciprocal(values: Floats) -> Floats:
    """1 / values, but 0 for what does not vary beyond rounding."""
    inverse: Floats = np.divide(1, values, out=np.zeros_like(values), where=values > 1e-6)
    return inverse
