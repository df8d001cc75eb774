"""From the posterior of the scores to dissimilarities in their own unit, with intervals."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from popout_analysis.search.estimation.observations import Observations, observations_of
from popout_analysis.search.estimation.posterior import ROUNDS, ImageTerms, Posterior, sample
from popout_analysis.search.trials import Trials
from popout_analysis.stats.arrays import Floats, Ints

# A pair's score fixes its mean time only as far as its times are spread like other pairs'. With
# this many trials, its own mean time counts for as much.
_OWN_MEAN_TRIALS = 200
# On real data, an `expected_r` below this was up to 0.4 too high, and above it within 0.08.
TRUSTED_R = 0.7
_Z = float(special.ndtri(0.975))


@dataclass(frozen=True)
class Estimator:
    """A study's fitted model. Mean time is `scale` x score ^ -`power`."""

    seen: Observations
    posterior: Posterior
    scale: float
    power: float

    @classmethod
    def fit(
        cls,
        trials: Trials,
        rng: np.random.Generator,
        *,
        experiments: Iterable[Ints] = (),
        images: ImageTerms | None = None,
        rounds: int = ROUNDS,
        progress: Callable[[float], None] = lambda fraction: None,
    ) -> Estimator:
        seen = observations_of(trials, experiments)
        posterior = sample(seen, images, rng, rounds, progress)
        return cls(seen, posterior, *(_times(seen, posterior) if seen.timed else (1.0, 1.0)))

    def of(self, pairs: Ints) -> pd.DataFrame:
        """`estimate`, `low`, `high` and `trials` for pairs of item numbers. No trial connects the
        items of different components, so their pairs are NaN."""
        seen = self.seen
        row, mean, variance = self._scores(pairs)
        trials = np.where(row >= 0, seen.trials[row], 0)
        estimate, plain = seen.raw(mean), seen.plain[row]
        error = seen.spread * np.sqrt(variance)
        own = trials / (trials + _OWN_MEAN_TRIALS)
        if seen.timed:
            score = _positive(seen, mean)
            estimate = 1 / ((1 - own) * self.scale * score**-self.power + own * plain)
            error *= self.power / score
        else:
            estimate += own * (plain - estimate)
        home = seen.component[pairs[:, 0]]
        t = special.stdtrit(np.maximum(seen.people - 1, 1), 0.975)
        margin = np.hypot(_Z * error, (t * seen.speed_error)[home])
        low, high = estimate - margin, estimate + margin
        if seen.timed:
            low, high = estimate * np.exp(-margin), estimate * np.exp(margin)
        return pd.DataFrame({"estimate": estimate, "low": low, "high": high, "trials": trials})

    def expected_r(self, pairs: Ints) -> float:
        """The r that the model expects between its estimates of these pairs and their true values:
        the root of the share of their variance that is no longer uncertain."""
        _, mean, variance = self._scores(pairs)
        known = np.nanvar(mean) if np.isfinite(mean).sum() > 2 else np.nan
        return float(np.sqrt(known / (known + np.nansum(variance) / np.isfinite(mean).sum())))

    def _scores(self, pairs: Ints) -> tuple[Ints, Floats, Floats]:
        """Each pair's row among the measured or -1, and the mean and variance of its score."""
        seen, posterior = self.seen, self.posterior
        keys = [np.sort(each, axis=1) @ [seen.item_count, 1] for each in (seen.pairs, pairs)]
        row = pd.Index(keys[0]).get_indexer(pd.Index(keys[1]))
        mean, variance = (
            np.where(row >= 0, v[row], np.nan) for v in (posterior.mean, posterior.variance)
        )
        first, second = seen.component[pairs.T]
        new = (row < 0) & (first == second)
        mean[new], variance[new] = posterior.unmeasured(pairs[new])
        return row, mean, variance


def _positive(seen: Observations, score: Floats) -> Floats:
    """A linear model can go below zero, where there is no search time."""
    return np.maximum(seen.raw(score), seen.centre / 5)


def _times(seen: Observations, posterior: Posterior) -> tuple[float, float]:
    """The power law from true score to mean time, by a gamma regression over likely true scores.

    A score is RT^-0.5, so the power is near 2, where it is held while the data say little.
    """
    nodes, odds = np.polynomial.hermite_e.hermegauss(3)
    likely = posterior.mean + np.outer(nodes, np.sqrt(posterior.variance))
    log_score = np.log(_positive(seen, likely))
    weight = np.outer(odds / odds.sum(), seen.weight)
    centred = log_score - np.average(log_score, weights=weight)
    power = 2.0
    for _ in range(20):
        ratio = seen.plain * np.exp(power * log_score)
        scale = np.average(ratio, weights=weight)
        slope = (weight * centred * (ratio / scale - 1)).sum() + (power - 2)
        power -= slope / ((weight * centred**2 * ratio / scale).sum() + 1)
    return float(scale), float(power)
