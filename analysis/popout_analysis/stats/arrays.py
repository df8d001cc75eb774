"""Names for the kinds of array that the statistics pass around."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Bools = NDArray[np.bool_]


def ratio(numerator: ArrayLike, denominator: ArrayLike) -> Floats:
    """The quotient, and NaN wherever the denominator is not positive."""
    top, bottom = np.asarray(numerator), np.asarray(denominator)
    quotient = np.full(np.broadcast_shapes(top.shape, bottom.shape), np.nan)
    np.divide(top, bottom, out=quotient, where=bottom > 0)
    return quotient


def known_mean(values: Floats, axis: int | None = None) -> Floats:
    """The mean of the values that are not NaN, and NaN where there are none."""
    return ratio(np.nansum(values, axis=axis), np.sum(~np.isnan(values), axis=axis))


def group_sum(groups: Ints, values: ArrayLike, size: int) -> Floats:
    """The sum of the values in each of the groups 0 to size - 1."""
    return np.bincount(groups, np.asarray(values), size).astype(np.float64, copy=False)


def group_mean(groups: Ints, values: Floats, size: int) -> Floats:
    """The mean of each group's values, and NaN for an empty group."""
    return ratio(group_sum(groups, values, size), np.bincount(groups, minlength=size))


def members(groups: Ints) -> list[Ints]:
    """For each of the groups 0, 1, 2..., the positions that belong to it."""
    return np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1])


def number(value: ArrayLike) -> float | None:
    """A statistic as it is reported: None, never NaN, when it is undefined."""
    scalar = float(np.asarray(value))
    return scalar if np.isfinite(scalar) else None


def pieces(values: Any, sizes: Iterable[int]) -> list[Any]:
    """Undo `np.concatenate`."""
    return np.split(values, np.cumsum(list(sizes), dtype=int))[:-1]
