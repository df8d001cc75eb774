"""From appearance to dissimilarity: the fit, and its score on images that it never saw."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from popout_analysis.predictor.appearance import Appearance
from popout_analysis.predictor.content import Kinds
from popout_analysis.predictor.ridge import blend, non_negative, tuned_ridge
from popout_analysis.predictor.terms import Terms
from popout_analysis.stats.arrays import Floats
from popout_analysis.stats.splits import HeldOut, Split, by_image, hold_out

_INNER_FOLDS = 5
_PAIRS_AT_ONCE = 10_000


@dataclass(frozen=True, kw_only=True)
class ContentWeights:
    """The part of a regression that needs the whole pictures."""

    kinds: Kinds
    of_kinds: Floats
    of_distances: Floats


@dataclass(frozen=True, kw_only=True)
class Regression:
    """A weighted sum of terms. `observed_range` is the least and greatest value fitted to."""

    terms: Terms
    weights: Floats
    intercept: float
    observed_range: tuple[float, float]
    content: ContentWeights | None = None

    @classmethod
    def fit(cls, training: Appearance, observed: Floats) -> Regression:
        """Everything that is learnt is learnt here, from these pairs and their images alone."""
        terms = Terms.learn(training)
        matrix = terms.matrix(training, terms.positions(training.profiles))
        rng = np.random.default_rng(0)  # The same study always gives the same predictor.
        folds = by_image(training.pairs, training.identities, rng, _INNER_FOLDS)
        glimpsed = tuned_ridge(matrix, observed, len(training.channels), folds)
        weights, intercept, content = glimpsed.weights, glimpsed.intercept, None
        if whole := training.content:
            kinds = Kinds.learn(whole.profiles[np.unique(training.pairs)])
            matrix = kinds.matrix(training.pairs, kinds.positions(whole.profiles))
            fits = (
                glimpsed,
                tuned_ridge(matrix, observed, 0, folds),
                non_negative(whole.distances, observed, folds),
            )
            shares, mean = blend(fits, observed, folds), observed.mean()
            weights, of_kinds, of_distances = (
                share * fit.weights for share, fit in zip(shares, fits, strict=True)
            )
            intercept = float(mean + shares @ [fit.intercept - mean for fit in fits])
            if shares[1:].any():
                content = ContentWeights(kinds=kinds, of_kinds=of_kinds, of_distances=of_distances)
        return cls(
            terms=terms,
            weights=weights,
            intercept=intercept,
            observed_range=(float(observed.min()), float(observed.max())),
            content=content,
        )

    def predict(self, appearance: Appearance) -> Floats:
        """Each pair's dissimilarity, from half the least observed to 1.5 times the greatest.

        A linear fit can go below zero, where there is no search time.
        """
        starts = range(0, len(appearance.pairs), _PAIRS_AT_ONCE)
        batches = [appearance.rows(slice(start, start + _PAIRS_AT_ONCE)) for start in starts]
        positions = self.terms.positions(appearance.profiles)
        sums = np.concatenate([self.terms.matrix(one, positions) @ self.weights for one in batches])
        if (content := self.content) and (whole := appearance.content):
            positions = content.kinds.positions(whole.profiles)
            by_kind = [Kinds.matrix(one.pairs, positions) @ content.of_kinds for one in batches]
            sums += np.concatenate(by_kind) + whole.distances @ content.of_distances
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
