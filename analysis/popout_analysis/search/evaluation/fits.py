"""The ways of fitting a model to people. Each learns everything from its training pairs alone."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np

from popout_analysis.models.interface import Features
from popout_analysis.stats.arrays import Floats, Ints, ratio
from popout_analysis.stats.correlation import WeightedPearson
from popout_analysis.stats.splits import Split
from popout_analysis.stats.threads import scipy_on_one_thread

COMPONENTS = 100
_PAIRS_PER_WEIGHT = 3
_EXACT_IMAGES = 500  # with more training images, the components are found by randomised SVD
_WIDE = 1.25  # features for each image, beyond which it pays to compact them
_NARROW = 1000  # features, up to which it pays to reduce many images to their products
_PAIRS_AT_ONCE, _VALUES_AT_ONCE = 500, 1_000_000  # few enough to stay in the processor's cache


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
    def fit(cls, terms: Floats, observed: Floats) -> Linear:
        return cls.fit_blocks([np.column_stack([terms, observed])])

    @classmethod
    def fit_blocks(cls, blocks: Iterable[Floats]) -> Linear:
        """From rows that come a few at a time: the terms, and then the observed value."""
        means, products, count = _moments(blocks)
        centre, moments, products = means[:-1], products[-1, :-1], products[:-1, :-1]
        scale = np.sqrt(ratio(np.diag(products).clip(0), count[:-1]))
        scale = np.where(scale > 1e-9 * np.abs(centre), scale, np.nan)
        gain = np.nan_to_num(1 / scale)
        weights = np.linalg.lstsq(products * np.outer(gain, gain), gain * moments, rcond=1e-12)[0]
        return cls(centre, scale, weights.astype(float), float(means[-1]))

    def predict(self, terms: Floats) -> Floats:
        centred, gaps = terms - self.centre, np.isnan(terms)
        centred[np.isnan(centred)] = 0
        sums = centred @ np.nan_to_num(self.weights / self.scale)
        return np.where(gaps.all(axis=1), np.nan, self.constant + sums)


def _moments(blocks: Iterable[Floats]) -> tuple[Floats, Floats, Floats]:
    """Each column's mean, the sums of products about the means, and each column's count.

    The sums are gathered in one pass, about each column's first value so that no digits are lost.
    """
    origin, sums = np.array(np.nan), np.array(0.0)
    for block in blocks:
        if np.isnan(origin).any():
            first = block[np.argmin(np.isnan(block), axis=0), np.arange(block.shape[1])]
            origin = np.where(np.isnan(origin), first, origin)
        shifted = block - origin
        if (gaps := np.isnan(shifted)).any():
            gaps[:, -1] |= gaps[:, :-1].all(axis=1)
            shifted[gaps], known = 0, (~gaps).astype(float)
        else:
            known = np.ones((len(block), 1))
        parts = shifted.T @ shifted, shifted.T @ known, known.T @ known
        sums = sums + np.stack(np.broadcast_arrays(*parts))
    products, totals, counts = sums
    mean = np.nan_to_num(ratio(np.diag(totals), np.diag(counts)))
    products += counts * np.outer(mean, mean) - totals * mean - (totals * mean).T
    return np.where(np.diag(counts) > 0, origin + mean, np.nan), products, np.diag(counts)


def weighted_sum(distances: Floats, observed: Floats, split: Split) -> Floats:
    """comb2: a weighted sum of several models' distances, which are [pair, model]."""
    return Linear.fit(distances[split.train], observed[split.train]).predict(distances[split.test])


def best_layer(layers: Floats, observed: Floats, split: Split) -> Floats:
    """A line through the layer that does best on the training pairs. `layers` is [pair, layer]."""
    training = np.ascontiguousarray(layers.take(split.train, axis=0).T)
    r = WeightedPearson(training)(observed[split.train], np.ones((1, len(split.train))))[0]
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

    def __post_init__(self) -> None:
        if not self.standardise and self.features.shape[1] > _WIDE * len(self.features):
            self.features = _compacted(self.features)

    def predict(self, split: Split) -> Floats:
        scores, _ = self._scores(split.train)
        fitted = Linear.fit_blocks(self._blocks(scores, split.train))
        blocks = self._blocks(scores, split.test)
        return np.concatenate([fitted.predict(block[:, :-1]) for block in blocks])

    def fit_all(self) -> tuple[Linear, Floats]:
        """The fit to every pair, and its components: [component, feature], if standardised."""
        rows = np.arange(len(self.pairs))
        scores, axes = self._scores(rows)
        return Linear.fit_blocks(self._blocks(scores, rows)), axes

    def _blocks(self, scores: Floats, rows: Ints) -> Iterator[Floats]:
        """These pairs' terms, with the observed value after them."""
        for start in range(0, len(rows), _PAIRS_AT_ONCE):
            some = rows[start : start + _PAIRS_AT_ONCE]
            first, second = scores.take(self.pairs[some].T, axis=0)
            np.abs(np.subtract(first, second, out=first), out=first)
            yield np.column_stack([first, self.observed[some]])

    def _scores(self, train: Ints) -> tuple[Floats, Floats]:
        """Every image's place along the components of the training images."""
        images = np.flatnonzero(np.bincount(self.pairs.take(train, axis=0).ravel()))
        # Splits by pair mostly train on the same images, and so share their components.
        if self._last is None or self._last[0] != images.tobytes():
            centred = _centred(self.features, images, self.standardise)
            known = images[~np.isnan(centred[images, 0])]
            axes = _principal_axes(centred[known], self.components)
            self._last = images.tobytes(), (centred @ axes.T).astype(float), axes.astype(float)
        most = max(1, len(train) // _PAIRS_PER_WEIGHT)
        return np.ascontiguousarray(self._last[1][:, :most]), self._last[2][:most]


def shares(weights: Floats, axes: Floats, widths: Mapping[str, int]) -> Floats:
    """Each model's part in comb1: its share of the components, by the size of their weights."""
    starts = np.cumsum([0, *widths.values()])[:-1]
    parts = np.abs(weights) @ np.add.reduceat(axes**2, starts, axis=1)
    return ratio(parts, parts.sum())


def _compacted(features: Features) -> Features:
    """The images' places in the space that they span, which has one axis for each at most.

    That only shifts and turns them, so the components of any of the images score as before.
    """
    from scipy.linalg import qr

    known = np.flatnonzero(~np.isnan(features[:, 0]))
    shifted = features[known]
    shifted -= shifted.mean(axis=0, dtype=float).astype(np.float32)
    compact = np.full((len(features), len(known)), np.nan, np.float32)
    compact[known] = qr(shifted.T, overwrite_a=True, mode="raw", check_finite=False)[1].T
    return compact


def _centred(features: Features, images: Ints, standardise: bool) -> Features:
    """About the training images' mean. Standardised, a missing feature counts as that mean."""
    centred = np.empty_like(features)
    step = max(1, _VALUES_AT_ONCE // len(features))
    for start in range(0, features.shape[1], step):
        block = features[:, start : start + step]
        training = block[images]
        gaps = np.isnan(training)
        training[gaps] = 0
        count = np.maximum(len(images) - (gaps.sum(axis=0) if gaps.any() else 0), 1)
        centre = (training.sum(axis=0, dtype=float) / count).astype(np.float32)
        block = np.subtract(block, centre, out=centred[:, start : start + step])
        if standardise:
            block[np.isnan(block)] = 0
            training = block[images]
            spread = np.sqrt(np.einsum("ij,ij->j", training, training) / count)
            gain = ratio(1, np.where(spread > 1e-6 * np.abs(centre), spread, 0))
            block *= np.nan_to_num(gain).astype(np.float32)
    return centred


def _principal_axes(centred: Features, count: int) -> Features:
    """Up to `count` unit vectors, by falling variance, without those that have none."""
    if len(centred) > _EXACT_IMAGES:
        from sklearn.utils.extmath import randomized_svd

        wide, count = centred.shape[1] >= len(centred), min(count, *centred.shape)
        if centred.shape[1] <= min(_NARROW, len(centred) / 4):
            # Only the features' products matter, and a square matrix that has them is far smaller.
            variance, vectors = np.linalg.eigh(_products(centred.T))
            centred = (vectors * np.sqrt(variance.clip(0))).T.astype(np.float32)
        with scipy_on_one_thread():
            _, lengths, axes = randomized_svd(centred, count, transpose=wide, random_state=0)
        return np.asarray(axes[lengths > 1e-3 * lengths[0]])
    variance, vectors = np.linalg.eigh(_products(centred))
    kept = np.flatnonzero(variance > 1e-6 * variance.max(initial=0))[::-1][:count]
    return np.asarray((vectors[:, kept] / np.sqrt(variance[kept])).T.astype(np.float32) @ centred)


def _products(rows: Features) -> Floats:
    """Each row times each row, in float64: float32's rounding would mix the smallest components."""
    products = np.zeros((len(rows), len(rows)))
    for block in np.array_split(rows, 1 + rows.size // _VALUES_AT_ONCE, axis=1):
        exact = block.astype(float)
        products += exact @ exact.T
    return products
