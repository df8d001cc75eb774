"""The ways of fitting a model to people. Each learns everything from its training pairs alone."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from popout_analysis.evaluation.splits import Split
from popout_analysis.models.interface import Features
from popout_analysis.stats.arrays import Floats, Ints, known_mean, ratio
from popout_analysis.stats.correlation import pearson

COMPONENTS = 100
_PAIRS_PER_WEIGHT = 3
_EXACT_IMAGES = 500  # with more training images, the components are found by randomised SVD


@dataclass(frozen=True)
class Linear:
    """Least squares with a constant. `weights` are for a standard deviation of each term.

    A missing term counts as its training mean, and a pair with no term at all has no prediction.
    """

    centre: Floats
    scale: Floats
    weights: Floats
    constant: float

    @classmethod
    def fit(cls, terms: Floats, observed: Floats) -> "Linear":
        usable = ~np.isnan(terms).all(axis=1)
        terms, observed = terms[usable], observed[usable]
        centre, constant = known_mean(terms, axis=0), float(known_mean(observed))
        scale = np.sqrt(known_mean((terms - centre) ** 2, axis=0))
        scale = np.where(scale > 1e-9 * np.abs(centre), scale, np.nan)
        z = np.nan_to_num(ratio(terms - centre, scale))
        weights = np.linalg.lstsq(z.T @ z, z.T @ (observed - constant), rcond=1e-12)[0]
        return cls(centre, scale, weights.astype(float), constant)

    def predict(self, terms: Floats) -> Floats:
        z = np.nan_to_num(ratio(terms - self.centre, self.scale))
        return np.where(np.isnan(terms).all(axis=1), np.nan, self.constant + z @ self.weights)


def weighted_sum(distances: Floats, observed: Floats, split: Split) -> Floats:
    """comb2: a weighted sum of several models' distances, which are [pair, model]."""
    return Linear.fit(distances[split.train], observed[split.train]).predict(distances[split.test])


def best_layer(layers: Floats, observed: Floats, split: Split) -> Floats:
    """A line through the layer that does best on the training pairs. `layers` is [pair, layer]."""
    r = pearson(layers[split.train].T, observed[split.train])
    return weighted_sum(layers[:, [np.argmax(np.nan_to_num(r, nan=-2))]], observed, split)


@dataclass
class Reweighting:
    """Equation 1: a weighted sum of the differences along each principal component.

    With `standardise`, features are z-scored first, as in comb1. There are fewer than
    `components` when the training pairs have too few images, or are too few to weight them all.
    """

    features: Features
    pairs: Ints
    observed: Floats
    components: int = COMPONENTS
    standardise: bool = False
    _last: tuple[bytes, Floats, Floats] | None = field(default=None, init=False, repr=False)

    def predict(self, split: Split) -> Floats:
        scores, _ = self._scores(split.train)
        fitted = Linear.fit(self._terms(scores, split.train), self.observed[split.train])
        return fitted.predict(self._terms(scores, split.test))

    def fit_all(self) -> tuple[Linear, Floats]:
        """The fit to every pair, and its components as [component, feature]."""
        rows = np.arange(len(self.pairs))
        scores, axes = self._scores(rows)
        return Linear.fit(self._terms(scores, rows), self.observed), axes

    def _terms(self, scores: Floats, rows: Ints) -> Floats:
        first, second = scores[self.pairs[rows].T]
        return np.asarray(np.abs(first - second))

    def _scores(self, train: Ints) -> tuple[Floats, Floats]:
        """Every image's place along the components of the training images."""
        images = np.unique(self.pairs[train])
        # Splits by pair mostly train on the same images, and so share their components.
        if self._last is None or self._last[0] != images.tobytes():
            centred = _centred(self.features, images, self.standardise)
            known = images[~np.isnan(centred[images, 0])]
            axes = _principal_axes(centred[known], self.components)
            self._last = images.tobytes(), (centred @ axes.T).astype(float), axes.astype(float)
        most = max(1, len(train) // _PAIRS_PER_WEIGHT)
        return self._last[1][:, :most], self._last[2][:most]


def shares(weights: Floats, axes: Floats, widths: Mapping[str, int]) -> Floats:
    """Each model's part in comb1: its share of the components, by the size of their weights."""
    starts = np.cumsum([0, *widths.values()])[:-1]
    parts = np.abs(weights) @ np.add.reduceat(axes**2, starts, axis=1)
    return ratio(parts, parts.sum())


def _centred(features: Features, images: Ints, standardise: bool) -> Features:
    """About the training images' mean. Standardised, a missing feature counts as that mean."""
    training = features[images]
    count = np.maximum(np.sum(~np.isnan(training), axis=0), 1)
    centre = (np.nansum(training, axis=0, dtype=float) / count).astype(np.float32)
    centred: Features = features - centre
    if standardise:
        centred[np.isnan(centred)] = 0
        training = centred[images]
        spread = np.sqrt(np.einsum("ij,ij->j", training, training) / count)
        centred *= np.nan_to_num(ratio(1, np.where(spread > 1e-6 * np.abs(centre), spread, 0)))
    return centred


def _principal_axes(centred: Features, count: int) -> Features:
    """Up to `count` unit vectors, by falling variance, without those that have none."""
    if len(centred) > _EXACT_IMAGES:
        from sklearn.utils.extmath import randomized_svd

        _, lengths, axes = randomized_svd(centred, min(count, *centred.shape), random_state=0)
        return np.asarray(axes[lengths > 1e-3 * lengths[0]])
    variance, vectors = np.linalg.eigh((centred @ centred.T).astype(float))
    kept = np.flatnonzero(variance > 1e-6 * variance.max(initial=0))[::-1][:count]
    return np.asarray((vectors[:, kept] / np.sqrt(variance[kept])).T.astype(np.float32) @ centred)
