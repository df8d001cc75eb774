"""Correlations of many vectors at once, with gaps and with weights."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from popout_analysis.stats.arrays import Floats, Ints, known_mean, ratio

MIN_POINTS = 3
# A variance this small beside the mean square is rounding error: the vector is constant.
_FLAT = 1e-12


def from_moments(n: Floats, x: Floats, y: Floats, xx: Floats, yy: Floats, xy: Floats) -> Floats:
    """Pearson's r from the count and the sums of x, y, x², y² and xy; NaN where undefined."""
    spread_x, spread_y = n * xx - x * x, n * yy - y * y
    defined = (n >= MIN_POINTS) & (spread_x > _FLAT * n * xx) & (spread_y > _FLAT * n * yy)
    scale = np.sqrt(np.where(defined, spread_x * spread_y, 0))
    return np.clip(ratio(n * xy - x * y, scale), -1, 1)


def pearson(x: ArrayLike, y: ArrayLike) -> Floats:
    """Pearson's r along the last axis, over the positions where both have a value."""
    return from_moments(*(term.sum(axis=-1) for term in moment_terms(x, y)))


def moment_terms(x: ArrayLike, y: ArrayLike) -> tuple[Floats, ...]:
    """What each point adds to the arguments of `from_moments`: nothing, where it has a gap."""
    a, b = np.broadcast_arrays(np.asarray(x, dtype=float), np.asarray(y, dtype=float))
    both = np.isfinite(a) & np.isfinite(b)
    a, b = (np.nan_to_num(_centred(np.where(both, v, np.nan))) for v in (a, b))
    return both.astype(float), a, b, a * a, b * b, a * b


def spearman(x: Floats, y: Floats) -> float:
    """Spearman's rho, over the positions where both have a value."""
    return float(WeightedSpearman(x, y)(np.ones((1, len(x))))[0])


def weighted_powers(x: Floats, weights: Floats) -> Floats:
    """w, wx and wx², as [point, power, resample]. A NaN leaves its point out.

    `weights` is [resample, point], and `x` is one vector, or one for each resample.
    """
    x, weights = np.atleast_2d(x).T, weights.T
    powers = np.empty((len(weights), 3, weights.shape[1]))
    powers[:, 0] = weights
    x = x - np.nan_to_num(known_mean(x[:, 0]))  # any centre near the values keeps the sums exact
    if (gaps := np.isnan(x)).any():
        x[gaps] = 0
        powers[:, 0] *= ~gaps
    np.multiply(powers[:, 0], x, out=powers[:, 1])
    np.multiply(powers[:, 1], x, out=powers[:, 2])
    return powers


class WeightedPearson:
    """r with each row of `ys` under many weightings. A NaN leaves its point out."""

    def __init__(self, ys: Floats) -> None:
        known = ~np.isnan(ys)
        self._known = (known[:1] if known.all() else known).astype(float)
        self._ys = np.where(known, _centred(ys), 0)
        self._squares = self._ys**2

    def __call__(self, x: Floats, weights: Floats) -> Floats:
        """r [resample, vector] with `x`, as if each point were repeated `weights` times."""
        return from_moments(*self.moments(weighted_powers(x, weights))).T

    def moments(self, powers: Floats) -> Floats:
        """The six arguments of `from_moments`, each [vector, resample], from `weighted_powers`."""
        count = powers.shape[2]
        flat, sums = powers.reshape(-1, 3 * count), np.empty((len(self._ys), 6 * count))
        sums[:, : 3 * count] = self._known @ flat
        sums[:, 3 * count : 5 * count] = self._ys @ flat[:, : 2 * count]
        sums[:, 5 * count :] = self._squares @ flat[:, :count]
        n, x, xx, y, xy, yy = range(6)
        return sums.reshape(-1, 6, count).swapaxes(0, 1)[[n, x, y, xx, yy, xy]]


class WeightedSpearman:
    """rho of two vectors under many weightings. They are sorted once, whatever the weights."""

    def __init__(self, x: Floats, y: Floats) -> None:
        both = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
        self._by_x = both[np.argsort(x[both])]
        self._by_y = np.argsort(y[self._by_x])  # from the order of x to the order of y
        self._x_ties, self._y_ties = _ties(x[self._by_x]), _ties(y[self._by_x][self._by_y])

    def __call__(self, weights: Floats) -> Floats:
        """rho for each row of whole `weights`, as if each point were repeated that many times."""
        if not len(self._by_x):
            return np.full(len(weights), np.nan)
        counts = weights.astype(np.int32).take(self._by_x, axis=1)
        a = _ranks(counts, self._x_ties)
        weighted = a * counts
        counts = counts.take(self._by_y, axis=1)
        b = _ranks(counts, self._y_ties)
        xx, yy = np.vecdot(weighted, a), np.vecdot(b * counts, b)
        xy, centre = np.vecdot(weighted.take(self._by_y, axis=1), b), np.zeros(len(weights))
        return from_moments(counts.sum(axis=1).astype(float), centre, centre, xx, yy, xy)


def _ties(ordered: Floats) -> Ints | None:
    """For each value, the first and the last place of its equals; None if all differ."""
    first, past = (np.searchsorted(ordered, ordered, side) for side in ("left", "right"))
    return np.array([first, past - 1]) if (past - first > 1).any() else None


def _ranks(counts: NDArray[np.int32], ties: Ints | None) -> Floats:
    """Twice the mid-ranks of sorted points, about their mean."""
    upto = np.cumsum(counts, axis=1, dtype=np.int32)
    below = upto - counts
    below -= upto[:, -1:]
    if ties is not None:
        below, upto = below.take(ties[0], axis=1), upto.take(ties[1], axis=1)
    below += upto
    return below.astype(float)


def _centred(values: Floats) -> Floats:
    return values - known_mean(values, axis=-1)[..., None]
