"""Residual errors, and how they go with the properties of pairs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis.search.evaluation.fits import weighted_sum
from popout_analysis.search.evaluation.fitting import COMB2
from popout_analysis.search.measurement import Measurement
from popout_analysis.search.predictions import DIRECT, ModelRuns
from popout_analysis.search.resampling import estimate, too_few_items
from popout_analysis.search.residuals.properties import Amount
from popout_analysis.stats.arrays import Bools, Floats, known_mean, ratio
from popout_analysis.stats.bootstrap import item_weights
from popout_analysis.stats.correlation import WeightedPearson, pearson
from popout_analysis.stats.inference import Estimate, false_discovery_rate, fisher_z
from popout_analysis.stats.splits import by_pair, hold_out, image_identities

CONTROL = "other half (control)"
CORRELATION, MEAN = "r", "mean residual"
_FOLDS = 5
_MIN_PAIRS = 5  # for an interval
_PERMUTED_AT_ONCE = 10


@dataclass(frozen=True)
class Residuals:
    """One model's errors. A positive one is a pair that people tell apart better than it does."""

    observed: Floats
    predicted: Floats

    @property
    def error(self) -> Floats:
        return self.observed - self.predicted

    @property
    def r(self) -> float:
        return float(pearson(self.observed, self.predicted))

    @property
    def sd(self) -> float:
        return _spread(self.error)

    @property
    def beyond(self) -> Floats:
        """1 for a pair underestimated by over a standard deviation, -1 if overestimated, else 0."""
        centred = self.error - known_mean(self.error)
        return np.asarray(np.sign(centred) * (np.abs(centred) > self.sd))


def model_residuals(measured: Measurement, runs: ModelRuns) -> dict[str, Residuals]:
    """Each model's errors, and comb2's. No pair helps to fit its own prediction."""
    if runs.stimuli is None or not runs.predictions:
        return {}
    observed, rng = measured.dissimilarity, np.random.default_rng(measured.options.seed)
    folds = by_pair(measured.pairs, image_identities(runs.stimuli), rng, _FOLDS, _FOLDS)
    terms = {name: distances[:, None] for name, distances in runs.distances.items()}
    if len(terms) > 1:
        terms[COMB2] = np.hstack(list(terms.values()))
    held = {
        k: hold_out(observed, folds, partial(weighted_sum, t, observed)) for k, t in terms.items()
    }
    held |= {p.model: p.held_out(observed) for p in runs.predictions if p.fit != DIRECT}
    return {name: Residuals(observed, one.mean_predictions) for name, one in held.items()}


def control_residuals(measured: Measurement) -> Residuals:
    """One half of the participants as a model of the other, whose errors can only be noise.

    It is given the other's mean and spread. A fitted line would be too flat, since its predictor
    is noisy, and would leave part of every true effect in the errors.
    """
    one, other = measured.halves()
    both = ~np.isnan(one + other)
    one, other = np.where(both, one, np.nan), np.where(both, other, np.nan)
    scaled = (other - known_mean(other)) * ratio(_spread(one), _spread(other))
    return Residuals(one, known_mean(one) + scaled)


def patterns(
    measured: Measurement,
    residuals: Mapping[str, Residuals],
    amounts: Mapping[str, Amount],
    kinds: Mapping[str, Bools],
    resamples: int,
) -> pd.DataFrame:
    """Each model's errors correlated with each amount, and averaged over each kind of pair.

    Intervals and tests resample images, because pairs that share one are not independent.
    """
    errors = np.array([one.error for one in residuals.values()])
    found = {name: _correlated(measured, errors, a, resamples) for name, a in amounts.items()}
    found |= {name: _averaged(measured, errors, rows, resamples) for name, rows in kinds.items()}
    table = pd.concat(
        pd.DataFrame({"property": name, "model": list(residuals), **columns})
        for name, columns in found.items()
    )
    table.loc[(table["pairs"] < _MIN_PAIRS).to_numpy(), ["low", "high", "p"]] = np.nan
    return table.assign(p_fdr=false_discovery_rate(table["p"].to_numpy())).reset_index(drop=True)


def _correlated(
    measured: Measurement, errors: Floats, amount: Amount, resamples: int
) -> dict[str, Any]:
    values, with_errors = amount(measured.pairs), WeightedPearson(errors)
    z = _over_images(measured, resamples, lambda weights: fisher_z(with_errors(values, weights)))
    r, (low, high) = np.tanh(z.value), np.tanh(z.interval)
    pairs = np.sum(~np.isnan(errors + values), axis=1)
    p = _permuted_p(measured, with_errors, amount, r, resamples)
    return {
        "statistic": CORRELATION,
        "pairs": pairs,
        "value": r,
        "low": low,
        "high": high,
        "p": np.where(np.isnan(low), np.nan, p),
        "paper_p": Estimate(r, np.sqrt(ratio(1 - r**2, pairs - 2)), pairs - 2).p,
    }


def _permuted_p(
    measured: Measurement, with_errors: WeightedPearson, amount: Amount, r: Floats, resamples: int
) -> Floats:
    """How often r is as large when the images' own values are dealt out at random."""
    rng, as_large = np.random.default_rng(measured.options.seed), np.ones(len(r))
    items, index = np.unique(measured.pairs, return_inverse=True)
    pairs = index.reshape(-1, 2)
    for start in range(0, resamples, _PERMUTED_AT_ONCE):
        count = min(_PERMUTED_AT_ONCE, resamples - start)
        dealt = np.array([amount(rng.permutation(items)[pairs]) for _ in range(count)])
        by_chance = with_errors(dealt, np.ones_like(dealt))
        as_large += np.sum(~(np.abs(by_chance) < np.abs(r) - 1e-12), axis=0)
    return as_large / (resamples + 1)


def _averaged(measured: Measurement, errors: Floats, rows: Bools, resamples: int) -> dict[str, Any]:
    known, filled = (~np.isnan(errors[:, rows])).T.astype(float), np.nan_to_num(errors[:, rows]).T
    terms = np.hstack([filled, known])
    mean = _over_images(
        measured, resamples, lambda w: ratio(*np.hsplit(w.compress(rows, axis=1) @ terms, 2))
    )
    return {
        "statistic": MEAN,
        "pairs": known.sum(axis=0).astype(int),
        "value": mean.value,
        "low": mean.interval[0],
        "high": mean.interval[1],
        "p": mean.p,
        "paper_p": np.nan,
    }


def _over_images(
    measured: Measurement, resamples: int, statistic: Callable[[Floats], Floats]
) -> Estimate:
    """A statistic of the pairs' weights, with its error in a bootstrap over images."""
    value = statistic(np.ones((1, len(measured.pairs))))[0]
    if too_few_items(measured):
        return estimate(measured, value, np.full((2, len(value)), np.nan))
    batches = item_weights(measured.pairs, resamples, np.random.default_rng(measured.options.seed))
    return estimate(measured, value, np.vstack([statistic(weights) for weights in batches]))


def _spread(values: Floats) -> float:
    return float(np.sqrt(known_mean((values - known_mean(values)) ** 2)))
