"""How far a statistic of pairs moves when one pair, or one image, is left out.

Any smooth function of sums over pairs will do: a mean, a correlation, a partial correlation. Give
`of_sums` each pair's terms and the function. `dyadic` turns the result into intervals and tests.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from popout_analysis.stats.arrays import Bools, Floats, Ints, known_mean, ratio
from popout_analysis.stats.correlation import WeightedSpearman, from_moments, moment_terms

# One image among so few moves rho too far for a linear guess, so the rest are ranked again.
_RANKED_AGAIN = 100


@dataclass(frozen=True)
class Influence:
    """Several statistics, which lie along the first axis of every array."""

    value: Floats
    by_pair: Floats  # the fall in the value without each pair
    by_image: Floats  # and without all the pairs of each image
    slope: Floats  # its derivative by each pair's observed value
    counted: Bools  # the pairs that it rests on
    shared: Floats  # the share of all couples of those that have an image in common

    def times(self, factor: Floats | float) -> Influence:
        """Of these statistics times a factor, of which there is one, or one for each."""
        each = np.nan_to_num(np.reshape(factor, (-1, 1)))
        by_pair, by_image, slope = each * self.by_pair, each * self.by_image, each * self.slope
        return Influence(self.value * factor, by_pair, by_image, slope, self.counted, self.shared)

    def __add__(self, other: Influence) -> Influence:
        return Influence(
            self.value + other.value,
            self.by_pair + other.by_pair,
            self.by_image + other.by_image,
            self.slope + other.slope,
            self.counted | other.counted,
            np.maximum(self.shared, other.shared),
        )


def incidence(pairs: Ints, images: int) -> sparse.csr_array:
    """[pair, image], with a 1 at each pair's two images."""
    starts = np.arange(0, pairs.size + 1, 2)
    return sparse.csr_array((np.ones(pairs.size), pairs.ravel(), starts), (len(pairs), images))


def of_sums(
    statistic: Callable[..., Floats], terms: Sequence[Floats], ends: sparse.csr_array, slope: Floats
) -> Influence:
    """The influence on `statistic`, a function of each term's sum. `ends` is the `incidence`.

    Terms are [statistic, pair]. The first is 1 for a pair that counts, and all are 0 for a gap.
    A fall is scaled by the share of the pairs that stay, so that for a mean it is exactly the sum
    of what the pairs that left had added to it. A statistic that is undefined without them rests
    wholly on them, and so falls to 0.
    """
    sums = [term.sum(axis=1, keepdims=True) for term in terms]
    value = statistic(*sums)

    def fall(parts: Sequence[Floats]) -> Floats:
        rest = [whole - part for whole, part in zip(sums, parts, strict=True)]
        change = (value - np.nan_to_num(statistic(*rest))) * (rest[0] / np.maximum(sums[0], 1))
        return np.where(np.isnan(change), 0, change)

    by_image, pairs = [term @ ends for term in terms], sums[0][:, 0]
    shared = ratio(np.vecdot(by_image[0], by_image[0]) - pairs, pairs**2)
    return Influence(value[:, 0], fall(terms), fall(by_image), slope, terms[0] > 0, shared)


def of_mean(observed: Floats, ends: sparse.csr_array) -> Influence:
    """The mean of each row, without its NaNs."""
    known = (~np.isnan(observed)).astype(float)
    slope = known / np.maximum(known.sum(axis=1, keepdims=True), 1)
    return of_sums(lambda n, total: ratio(total, n), [known, np.nan_to_num(observed)], ends, slope)


def of_pearson(predicted: Floats, observed: Floats, ends: sparse.csr_array) -> Influence:
    """Pearson's r of each row of `predicted`, over the pairs where both have a value."""
    terms = moment_terms(predicted, observed)
    return of_sums(from_moments, terms, ends, pearson_slope(terms))


def pearson_slope(terms: Sequence[Floats]) -> Floats:
    """The derivative of r by each y, from `moment_terms`."""
    _, x, y, *products = terms
    xx, yy, xy = (term.sum(axis=1, keepdims=True) for term in products)
    return np.asarray(
        (x - np.nan_to_num(ratio(xy, yy)) * y) * np.nan_to_num(ratio(1, np.sqrt(xx * yy)))
    )


def of_spearman(predicted: Floats, observed: Floats, ends: sparse.csr_array) -> Influence:
    """Spearman's rho of each row. A pair also counts for how it moves the others' ranks."""
    rows = [
        _rank_terms(*two) for two in zip(*np.broadcast_arrays(predicted, observed), strict=True)
    ]
    *terms, slope = np.stack(rows, axis=1)
    found = of_sums(from_moments, terms, ends, slope)
    images = np.flatnonzero(ends.sum(axis=0))
    if len(images) <= _RANKED_AGAIN:
        stay = 1 - ends[:, images].T.toarray()
        for row, two in enumerate(zip(*np.broadcast_arrays(predicted, observed), strict=True)):
            share = ratio(stay @ terms[0][row], terms[0][row].sum())
            fall = found.value[row] - WeightedSpearman(*two)(stay)
            found.by_image[row, images] = np.nan_to_num(fall * share)
    return found


def _rank_terms(x: Floats, y: Floats) -> Floats:
    """The terms of `from_moments` for ranks, and then the slope."""
    both, found = np.isfinite(x + y), np.zeros((7, len(x)))
    if not both.any():
        return found
    x, y = x[both], y[both]
    x_place, y_place = (np.unique(values, return_inverse=True)[1] for values in (x, y))

    def above(place: Ints, weights: Floats) -> Floats:
        """The centred share of the weights that lies above each pair; ties count half."""
        level = np.bincount(place, weights)
        share = (level / 2 - np.cumsum(level))[place] / len(place)
        return np.asarray(share - known_mean(share))

    ones = np.ones(len(x))
    u, v = -above(x_place, ones), -above(y_place, ones)
    found[0, both] = 1
    found[3, both] = u * u + 2 * above(x_place, u)
    found[4, both] = v * v + 2 * above(y_place, v)
    found[5, both] = u * v + above(x_place, v) + above(y_place, u)
    ordered, step = np.sort(y), y.std() / 2 or 1
    near = np.searchsorted(ordered, y + step) - np.searchsorted(ordered, y - step)
    # Stretching all the values alike moves no rank, so that part of the slope is taken out.
    slope = pearson_slope(moment_terms(u[None], v))[0] * near / (2 * step * len(y))
    found[6, both] = without_line(slope[None], y[None])[0]
    return found


def without_line(y: Floats, x: Floats) -> Floats:
    """What a line through each row of `x` leaves of that row of `y`; 0 where either has a gap."""
    _, x, y, xx, _, xy = moment_terms(x, y)
    slope = np.nan_to_num(ratio(xy.sum(axis=1), xx.sum(axis=1)))
    return np.asarray(y - slope[:, None] * x)
