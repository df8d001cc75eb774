"""Partial correlations, and how several predictors share the variance that they explain.

Each is a function of the sums of the variables' products, so `influence` gives its interval.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import combinations
from operator import add

import numpy as np
from scipy import sparse

from popout_analysis.stats.arrays import Bools, Floats, ratio
from popout_analysis.stats.correlation import moment_terms
from popout_analysis.stats.influence import Influence, of_sums, pearson_slope

# A share of a variable this small is rounding error: the others account for all of it.
_NOTHING_LEFT = 1e-9


def of_partial(x: Floats, y: Floats, given: Floats, ends: sparse.csr_array) -> Influence:
    """Pearson's r of what a line through `given`, [variable, pair], leaves of `x` and of `y`."""
    data, y_sd = _standardised(np.vstack([y, x, given]))

    def r(whole: Floats, left: Floats) -> Floats:
        return np.clip(ratio(left[0, 1], np.sqrt(left[0, 0] * left[1, 1])), -1, 1)

    rest_y, rest_x = _residuals(data, 2)
    return _of_products(r, data, 2, ends, pearson_slope(moment_terms(rest_x[None], rest_y)) / y_sd)


def of_semipartial(x: Floats, y: Floats, given: Floats, ends: sparse.csr_array) -> Influence:
    """r of all of `y` with what `given` leaves of `x`. Its square is what `x` alone explains."""
    data, y_sd = _standardised(np.vstack([y, x, given]))

    def r(whole: Floats, left: Floats) -> Floats:
        return np.where(left[1, 1] == 0, 0, ratio(left[0, 1], np.sqrt(whole[0, 0] * left[1, 1])))

    rest_x = _residuals(data, 2)[1]
    return _of_products(r, data, 2, ends, pearson_slope(moment_terms(rest_x[None], data[0])) / y_sd)


def of_r_squared(xs: Floats, y: Floats, ends: sparse.csr_array) -> Influence:
    """The share of the variance of `y` that a line through all the rows of `xs` explains."""
    data, y_sd = _standardised(np.vstack([y, xs]))
    (errors,), squares = _residuals(data, 1), np.nansum(data[0] ** 2)
    slope = 2 * ratio(ratio(np.nansum(errors**2), squares) * data[0] - errors, squares)

    def share(whole: Floats, left: Floats) -> Floats:
        return 1 - ratio(left[0, 0], whole[0, 0])

    return _of_products(share, data, 1, ends, np.nan_to_num(slope)[None] / y_sd)


def subsets(members: Sequence[int]) -> list[tuple[int, ...]]:
    """All that are not empty, the smallest first."""
    return [one for size in range(len(members)) for one in combinations(members, size + 1)]


def commonalities(
    xs: Floats, y: Floats, ends: sparse.csr_array
) -> dict[tuple[int, ...], Influence]:
    """For each set of predictors, the variance that all of them explain and no other does.

    The parts add up to R². By inclusion and exclusion, the part of S is the sum over its subsets T,
    the empty one too, of -(-1)^|T| R²(T and everything outside S).
    """
    every = range(len(xs))
    fits = {one: of_r_squared(xs[list(one)], y, ends) for one in subsets(every)}
    parts = {}
    for sharing in fits:
        outside = [k for k in every if k not in sharing]
        terms = [(own, tuple(sorted([*own, *outside]))) for own in [(), *subsets(sharing)]]
        parts[sharing] = reduce(
            add, (fits[used].times(-((-1) ** len(own))) for own, used in terms if used)
        )
    return parts


def _standardised(data: Floats) -> tuple[Floats, float]:
    """Each row as z scores, NaN where a pair lacks any value; and the first row's deviation."""
    known = np.isfinite(data).all(axis=0)
    if not known.any():
        return np.full(data.shape, np.nan), 1
    mean, sd = (how(data[:, known], axis=1, keepdims=True) for how in (np.mean, np.std))
    varies = sd > 1e-9 * np.abs(mean)
    return np.where(known, np.where(varies, ratio(data - mean, sd), 0), np.nan), sd[0, 0] or 1


def _residuals(data: Floats, kept: int) -> Floats:
    """What a line through the other standardised rows leaves of the first `kept`."""
    own, others = np.split(np.nan_to_num(data), [kept])
    weights = np.linalg.lstsq(others.T, own.T, rcond=np.sqrt(_NOTHING_LEFT))[0]
    rest = data[:kept] - weights.T @ others
    nothing = np.nansum(rest**2, axis=1) <= _NOTHING_LEFT * np.sum(own**2, axis=1)
    return np.asarray(rest * ~nothing[:, None])


def _of_products(
    statistic: Callable[[Floats, Floats], Floats],
    data: Floats,
    kept: int,
    ends: sparse.csr_array,
    slope: Floats,
) -> Influence:
    """`statistic` takes the first `kept` rows' centred products: whole, and as the others leave."""
    rows = np.vstack([~np.isnan(data[0]), np.nan_to_num(data)])
    first, second = np.triu_indices(len(rows))

    def of(*sums: Floats) -> Floats:
        products = np.empty((len(rows), len(rows), *sums[0].shape))
        products[first, second] = products[second, first] = sums
        whole = _without(products, 0, products[0, 0] > 0)[1:, 1:]
        left, least = whole, _NOTHING_LEFT * sums[0]
        for other in range(kept, len(data)):
            left = _without(left, other, left[other, other] > least)
        whole, left = (np.where(np.abs(one) > least, one, 0) for one in (whole, left))
        return np.where(sums[0] > len(data), statistic(whole, left), np.nan)

    terms = [(rows[one] * rows[other])[None] for one, other in zip(first, second, strict=True)]
    return of_sums(of, terms, ends, slope)


def _without(products: Floats, row: int, usable: Bools) -> Floats:
    """The products that remain when a line through one variable is taken out of every other."""
    gain = np.where(usable, ratio(1, products[row, row]), 0)
    return np.asarray(products - products[row][:, None] * (gain * products[row]))
