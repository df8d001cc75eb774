"""Distances between feature vectors, for chosen pairs only.

Every metric is computed from the difference between two vectors, never from their dot product,
whose rounding leaves identical images apart.
"""

from collections.abc import Iterable
from math import sqrt
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from popout_analysis.models.interface import Metric, Pairs

METRICS: tuple[Metric, ...] = get_args(Metric)
_VALUES_AT_ONCE = 1 << 17  # Small enough for the differences to stay in the processor's cache.


def pair_distances(features: NDArray[Any], pairs: Pairs, metric: Metric) -> NDArray[np.float64]:
    """The distance between the two rows of `features` that each pair names."""
    rows = comparable(features, metric)
    step = max(1, _VALUES_AT_ONCE // max(1, rows.shape[1]))
    distances = np.empty(len(pairs))
    for start in range(0, len(pairs), step):
        first, second = pairs[start : start + step].T
        differences = rows[first]
        differences -= rows[second]
        distances[start : start + step] = lengths(differences, metric)
    return distances


def every_metric(
    features: NDArray[Any], pairs: Pairs, exact: Metric = "euclidean"
) -> dict[Metric, NDArray[np.float64]]:
    """Each pair's distance under all four metrics, for little more than the work of one.

    The one called `exact` is `pair_distances` to the last digit; see `from_sums` for the others.
    """
    rows = comparable(features, "euclidean")
    step = max(1, _VALUES_AT_ONCE // max(1, rows.shape[1]))
    sums = np.empty((2, len(pairs)))
    for start in range(0, len(pairs), step):
        first, second = pairs[start : start + step].T
        differences = rows[first]
        differences -= rows[second]
        sums[:, start : start + step] = difference_sums(differences)
    found = from_sums(sums, np.array([sizes(row) for row in rows])[pairs])
    if exact in ("cosine", "correlation"):
        found[exact] = pair_distances(features, pairs, exact)
    return found


def difference_sums(differences: NDArray[Any]) -> tuple[Any, Any]:
    """The city-block and Euclidean lengths of differences between rows. Overwrites them."""
    return lengths(differences, "cityblock"), lengths(differences, "euclidean")


def sizes(row: NDArray[Any]) -> tuple[float, float, float]:
    """A row's length, its length about its mean, and the signed length of that mean."""
    exact = row.astype(np.float64)
    centred = exact - exact[0]
    centred -= centred.mean()
    return sqrt(exact @ exact), sqrt(centred @ centred), exact.mean() * sqrt(len(row))


def from_sums(
    sums: NDArray[np.float64], ends: NDArray[np.float64]
) -> dict[Metric, NDArray[np.float64]]:
    """Every metric, from the pairs' `difference_sums` and their rows' `sizes`, [pair, end, size].

    By the law of cosines, 1 - cosine = (|a - b|² - (|a| - |b|)²) / 2|a||b|. That is 0 for
    identical rows, but loses digits for rows that differ almost only in length.
    """
    cityblock, euclidean = sums
    length, spread, mean = ends.T

    def angular(squared: NDArray[np.float64], radii: NDArray[np.float64]) -> NDArray[np.float64]:
        product = np.where((radii > 0).all(axis=0), radii.prod(axis=0), np.nan)
        return np.asarray(np.maximum(squared - (radii[0] - radii[1]) ** 2, 0) / (2 * product))

    return {
        "euclidean": euclidean,
        "cityblock": cityblock,
        "cosine": angular(euclidean**2, length),
        "correlation": angular(euclidean**2 - (mean[0] - mean[1]) ** 2, spread),
    }


def comparable(features: NDArray[Any], metric: Metric) -> NDArray[Any]:
    """The rows as the metric compares them: at unit length for the two angular metrics.

    A row that has no direction (all zero, or constant for correlation) becomes NaN.
    """
    rows = features.reshape(len(features), -1)
    if metric in ("euclidean", "cityblock"):
        return rows if rows.dtype.kind == "f" else rows.astype(np.float32)
    units = np.empty(rows.shape, np.result_type(rows.dtype, np.float32))
    for unit, row in zip(units, rows, strict=True):
        row = row.astype(np.float64)
        if metric == "correlation":
            row -= row[0]  # Exact for a constant row, which subtracting its mean is not.
            row -= row.mean()
        unit[:] = row / (np.sqrt(np.square(row).sum()) or np.nan)
    return units


def lengths(differences: NDArray[Any], metric: Metric) -> Any:
    """The distances that differences between `comparable` rows stand for. Overwrites them."""
    magnitude = np.abs if metric == "cityblock" else np.square
    sums = magnitude(differences, out=differences).sum(axis=-1)
    if metric == "euclidean":
        return np.sqrt(sums)
    # For unit vectors, 1 - cosine is half the squared distance.
    return sums if metric == "cityblock" else sums / 2


def undefined_items(
    rows: NDArray[Any], names: Iterable[str], metric: Metric, layer: str
) -> dict[str, str]:
    """The reason for each row that `comparable` left without a direction."""
    reason = f"its {layer} features do not vary, so they have no {metric} distance"
    return {name: reason for name, row in zip(names, rows, strict=True) if np.isnan(row[0])}
