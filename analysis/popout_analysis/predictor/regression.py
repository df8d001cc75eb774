"""From appearance to dissimilarity: the fit, and its score on images that it never saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from popout_analysis.predictor.appearance import Appearance
from popout_analysis.predictor.ridge import tuned_ridge
from popout_analysis.predictor.terms import Terms
from popout_analysis.stats.arrays import Floats
from popout_analysis.stats.splits import HeldOut, Split, by_image, hold_out

_INNER_FOLDS = 5
_PAIRS_AT_ONCE = 10_000


@dataclass(frozen=True, kw_only=True)
class Regression:
    """A weighted sum of terms. `observed_range` is the least and greatest value fitted to."""

    terms: Terms
    weights: Floats
    intercept: float
    observed_range: tuple[float, float]

    @classmethod
    def fit(cls, training: Appearance, observed: Floats) -> "Regression":
        """Everything that is learnt is learnt here, from these pairs and their images alone."""
        terms = Terms.learn(training)
        matrix = terms.matrix(training, terms.positions(training.profiles))
        rng = np.random.default_rng(0)  # The same study always gives the same predictor.
        folds = by_image(training.pairs, training.identities, rng, _INNER_FOLDS)
        weights, intercept = tuned_ridge(matrix, observed, len(training.channels), folds)
        observed_range = float(observed.min()), float(observed.max())
        return cls(terms=terms, weights=weights, intercept=intercept, observed_range=observed_range)

    def predict(self, appearance: Appearance) -> Floats:
        """Each pair's dissimilarity, from half the least observed to 1.5 times the greatest.

        A linear fit can go below zero, where there is no search time.
        """
        positions = self.terms.positions(appearance.profiles)
        sums = np.empty(len(appearance.pairs))
        for start in range(0, len(sums), _PAIRS_AT_ONCE):
            rows = slice(start, start + _PAIRS_AT_ONCE)
            sums[rows] = self.terms.matrix(appearance.rows(rows), positions) @ self.weights
        low, high = self.observed_range
        return np.clip(sums + self.intercept, low - abs(low) / 2, high + abs(high) / 2)


def cross_validate(
    appearance: Appearance,
    observed: Floats,
    splits: Sequence[Split],
    before_each: Callable[[Split], None] = lambda split: None,
) -> HeldOut:
    """Fit afresh on each split's training pairs, and predict its test pairs."""

    def predict(split: Split) -> Floats:
        before_each(split)
        fitted = Regression.fit(appearance.rows(split.train), observed[split.train])
        return fitted.predict(appearance.rows(split.test))

    return hold_out(observed, splits, predict)
