"""What pooling bought on a study's own data, by cross-validation over its participants."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from popout_analysis.search.estimation.estimates import Estimator
from popout_analysis.search.measurement import Measurement
from popout_analysis.search.reliability import random_halves
from popout_analysis.search.trials import Trials
from popout_analysis.stats.correlation import pearson

MOST_TIMES = 20  # Past this, the figure is mostly the noise of the split.
_MIN_PAIRS = 45
_MIN_STANDARD_ERRORS = 3


@dataclass(frozen=True, kw_only=True)
class Gain:
    """The r of one half's values with the other half's plain dissimilarities, over `pairs`."""

    plain_r: float
    estimate_r: float
    pairs: int

    @property
    def times(self) -> float:
        """How many times the trials would make the plain measure as accurate.

        plain_r is a half's reliability, and estimate_r² / plain_r is that of the estimates. By
        Spearman and Brown, the odds R / (1 - R) of a reliability grow as the trials do.
        """
        reliability = max(self.estimate_r, 0) ** 2 / self.plain_r
        if reliability >= 1:
            return MOST_TIMES
        odds = reliability / (1 - reliability)
        return min(MOST_TIMES, odds * (1 - self.plain_r) / self.plain_r)


def gain_of(measured: Measurement, fit: Callable[[Trials], Estimator]) -> Gain | str:
    """Each half of the participants predicts the other. Or else the reason why they cannot."""
    trials = measured.unfiltered
    if len(trials.participants) < 2:
        return "it takes two participants"
    first = random_halves(measured.groups, np.random.default_rng(measured.options.seed), 1)[0]
    halves = [measured.of_people(people) for people in (first, ~first)]
    plain = [half.dissimilarity for half in halves]
    shared = np.isfinite(plain).all(axis=0)
    if (count := int(shared.sum())) < _MIN_PAIRS:
        return f"two halves of the participants share only {count} pairs, and it takes {_MIN_PAIRS}"
    plain_r = float(pearson(*plain))
    if not _MIN_STANDARD_ERRORS / count**0.5 < plain_r < 0.999:
        return f"the halves' plain dissimilarities agree at r = {plain_r:.2f}, which sets no scale"
    estimates = [fit(half.trials).of(trials.pairs[shared])["estimate"] for half in halves]
    crossed = [
        pearson(one, other[shared]) for one, other in zip(estimates, plain[::-1], strict=True)
    ]
    return Gain(plain_r=plain_r, estimate_r=float(np.mean(crossed)), pairs=count)
