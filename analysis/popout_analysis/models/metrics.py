"""Distances between feature vectors, for chosen pairs only.

Every metric is computed from the difference between two vectors, never from their dot product,
whose rounding leaves identical images apart.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from popout_analysis.models.interface import Metric, Pairs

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
