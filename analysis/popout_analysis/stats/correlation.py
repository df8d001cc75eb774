"""Correlations of many vectors at once, with gaps and with weights."""

import numpy as np
from numpy.typing import ArrayLike

from popout_analysis.stats.arrays import Floats, known_mean, ratio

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
    a, b = np.broadcast_arrays(np.asarray(x, dtype=float), np.asarray(y, dtype=float))
    both = np.isfinite(a) & np.isfinite(b)
    a, b = (np.nan_to_num(_centred(np.where(both, v, np.nan))) for v in (a, b))
    return from_moments(*(v.sum(axis=-1) for v in (both, a, b, a * a, b * b, a * b)))


def spearman(x: Floats, y: Floats) -> float:
    """Spearman's rho, over the positions where both have a value."""
    return float(weighted_spearman(x, y, np.ones((1, len(x))))[0])


def weighted_pearson(x: Floats, ys: Floats, weights: Floats) -> Floats:
    """r [resample, vector] of `x` with each row of `ys`, each point counted `weights` times.

    `x` is one vector, or one for each row of `weights`. A NaN leaves its point out.
    """
    x, ys = _centred(x), _centred(ys).T
    if np.isnan(x).any():
        weights, x = weights * ~np.isnan(x), np.nan_to_num(x)
    known, ys = (~np.isnan(ys)).astype(float), np.nan_to_num(ys)
    weighted = weights * x
    n, sum_y, sum_yy = np.hsplit(weights @ np.hstack([known, ys, ys * ys]), 3)
    sum_x, sum_xy = np.hsplit(weighted @ np.hstack([known, ys]), 2)
    return from_moments(n, sum_x, sum_y, (weighted * x) @ known, sum_yy, sum_xy)


def weighted_spearman(x: Floats, y: Floats, weights: Floats) -> Floats:
    """rho for each row of `weights`, as if each point were repeated that many times."""
    both = np.isfinite(x) & np.isfinite(y)
    if not both.any():
        return np.full(len(weights), np.nan)
    counts = np.ascontiguousarray(weights[:, both].T)
    a, b = _ranks(x[both], counts), _ranks(y[both], counts)
    n, centre = counts.sum(axis=0), np.zeros(len(weights))
    xx, yy, xy = (np.einsum("ij,ij,ij->j", counts, u, v) for u, v in ((a, a), (b, b), (a, b)))
    return from_moments(n, centre, centre, xx, yy, xy)


def _ranks(values: Floats, counts: Floats) -> Floats:
    """Mid-ranks [point, resample] about their mean. The order is found once for all resamples."""
    order = np.argsort(values)
    below = np.zeros((len(values) + 1, counts.shape[1]))
    np.cumsum(counts[order], axis=0, out=below[1:])
    first, past = (np.searchsorted(values[order], values, side) for side in ("left", "right"))
    ranks: Floats = (below[first] + below[past] - below[-1]) / 2
    return ranks


def _centred(values: Floats) -> Floats:
    return values - known_mean(values, axis=-1)[..., None]
