"""Intervals and tests for statistics of pairs, where pairs that share an image are not independent.

With a the influence of each of m pairs, S that of each image, and s the share of all m² couples of
pairs that have an image in common, a statistic's variance over images is

    (sum of S² - sum of a²) / (1 - s)

Summing within images counts each pair twice, hence the subtraction; 1 - s does what n - 1 does for
independent values. The plain version is `dyadic_variance` in tests/analysis/stats/oracles.py.

Among few images, the variance is at least 3/4 of that of independent pairs, and the t interval has
fewer degrees of freedom where a few images carry the sum. Each participant's pull on the statistic
is squared and summed too, and whatever exceeds the pairs' own noise, which is already counted, is
added. docs/validation.md#coverage-of-the-intervals has the measured coverage.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from popout_analysis.stats.arrays import Floats, Ints, ratio
from popout_analysis.stats.inference import Estimate, fisher_z
from popout_analysis.stats.influence import Influence

MIN_ITEMS = 10
# Among few images the variance can come out far too low, so it is held to this share of that of
# independent pairs. This and the next were set by simulation, to centre the coverage on 95%.
_FLOOR = 0.75
_UNSTEADINESS = 2 / 3
_MOST_SHARED = 5 / 6  # as among four images. Where all pairs share one image, s is 1.


@dataclass(frozen=True)
class People:
    """What the choice of participants does to the pairs' observed values."""

    deviations: sparse.csr_array  # [pair, person]; a pair's squares add up to its error variance
    noise: Floats  # the part of that variance which sets one pair apart from the others

    @classmethod
    def of(cls, deviations: sparse.csr_array, observed: Floats) -> People:
        """Someone who shifts or stretches all the values alike, as by being slow, adds no noise."""
        line = np.linalg.qr(np.column_stack([np.ones(len(observed)), observed]))[0]
        own = deviations.T @ line
        noise = deviations.power(2).sum(axis=1) - 2 * np.vecdot(deviations @ own, line)
        return cls(deviations, np.maximum(noise + np.vecdot(line @ (own.T @ own), line), 0))


@dataclass(frozen=True)
class Errors:
    """The sampling errors of some statistics, over images and, if they are given, `people`.

    `ends` is the pairs' `incidence`. `refitting` is, for each statistic, a share by which its
    variance grows because its predictions were fitted to the other pairs.
    """

    influence: Influence
    ends: sparse.csr_array
    people: People | None = None
    refitting: Floats | float = 0.0
    fewest_items: int = MIN_ITEMS  # below which there is no standard error

    def estimate(self) -> Estimate:
        """Each statistic with its standard error."""
        plain = self._estimate(lambda rows: rows, lambda rows: np.vecdot(rows, rows), lambda v: v)
        return Estimate(plain.value, plain.se * np.sqrt(1 + self.refitting), plain.df)

    def correlations(self) -> Estimate:
        """The same on the scale of Fisher's z, for statistics that are correlations."""
        r = self.estimate()
        return Estimate(fisher_z(r.value), r.se / np.maximum(1 - r.value**2, 1e-12), r.df)

    def differences(self, one: Ints, other: Ints) -> Estimate:
        """The statistics at the places `one`, less those at `other`."""
        used, places = np.unique([one, other], return_inverse=True)
        first, second = places.reshape(2, -1)

        def squares(rows: Floats) -> Floats:
            products = rows[used] @ rows[used].T
            own = np.diag(products)
            return np.asarray(np.maximum(own[first] + own[second] - 2 * products[first, second], 0))

        gap = self._estimate(
            lambda rows: rows[one] - rows[other], squares, lambda v: np.maximum(v[one], v[other])
        )
        refitted = np.broadcast_to(self.refitting, self.influence.value.shape)
        return Estimate(
            gap.value, gap.se * np.sqrt(1 + np.maximum(refitted[one], refitted[other])), gap.df
        )

    def _estimate(
        self,
        combine: Callable[[Floats], Floats],
        squares: Callable[[Floats], Floats],
        larger: Callable[[Floats], Floats],
    ) -> Estimate:
        """`combine` makes what is wanted out of rows, and `squares` gives its sums of squares."""
        influence = self.influence
        degrees = influence.counted.astype(float) @ self.ends
        pairs, own = larger(degrees.sum(axis=1) / 2), squares(influence.by_pair)
        shared = larger(influence.shared)
        by_image = combine(influence.by_image)
        floor = _FLOOR * own * ratio(pairs, pairs - 1)
        whole = (np.vecdot(by_image, by_image) - own) / (1 - np.minimum(shared, _MOST_SHARED))
        # What each further source adds to the floor, and on how few influences that rests.
        sources = [(np.maximum(whole - floor, 0), _concentration(by_image))]
        if self.people is not None:
            by_person = combine(influence.slope @ self.people.deviations)
            counted_already = squares(influence.slope * np.sqrt(self.people.noise))
            extra = np.vecdot(by_person, by_person) - counted_already
            # People are few in most studies, and the full weight covered 98%.
            sources.append((np.maximum(extra, 0), 0.75 * _concentration(by_person)))
        variance = floor + sum(size for size, _ in sources)
        # The reciprocal of the degrees of freedom, after Satterthwaite. A source that is a share of
        # the variance was found by subtraction from a sum of squares 2 - share times as large.
        unsure = np.maximum(larger(_concentration(influence.by_pair)) / 3, ratio(1, pairs - 1))
        for size, concentration in sources:
            share = np.nan_to_num(ratio(size, variance))
            unsure = unsure + _UNSTEADINESS * share * (2 - share) ** 2 * concentration
        value = combine(influence.value)
        enough = larger(np.sum(degrees > 0, axis=1)) >= self.fewest_items
        se = np.where(enough & ~np.isnan(value), np.sqrt(variance), np.nan)
        return Estimate(value, se, ratio(1, unsure))


def _concentration(influences: Floats) -> Floats:
    """1 / the number of equal influences that would give a sum of squares as unsteady as theirs."""
    squares = influences * influences
    return np.nan_to_num(ratio(np.vecdot(squares, squares), squares.sum(axis=1) ** 2))
