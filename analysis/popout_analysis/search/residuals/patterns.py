"""Residual errors, and how they go with the properties of pairs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis.search.evaluation.fits import weighted_sum
from popout_analysis.search.measurement import Measurement
from popout_analysis.search.options import ModelOptions
from popout_analysis.search.predictions import COMB2, DIRECT, ModelRuns
from popout_analysis.search.resampling import estimate
from popout_analysis.search.residuals.properties import Amount
from popout_analysis.stats.arrays import Bools, Floats, known_mean, ratio
from popout_analysis.stats.bootstrap import item_weights
from popout_analysis.stats.correlation import WeightedPearson, from_moments, moment_terms, pearson
from popout_analysis.stats.dyadic import Errors
from popout_analysis.stats.inference import Estimate, false_discovery_rate, fisher_z
from popout_analysis.stats.influence import Influence, of_sums, pearson_slope, without_line
from popout_analysis.stats.splits import by_pair, hold_out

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
    metric: str = ""  # in words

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
    if not runs.predictions:
        return {}
    observed, rng = measured.dissimilarity, np.random.default_rng(measured.options.seed)
    folds = by_pair(measured.pairs, runs.identities(), rng, _FOLDS, _FOLDS)
    terms = {name: distances[:, None] for name, distances in runs.distances.items()}
    if len(terms) > 1:
        terms[COMB2] = np.hstack(list(terms.values()))
    held = {
        k: hold_out(observed, folds, partial(weighted_sum, t, observed)) for k, t in terms.items()
    }
    held |= {p.model: p.held_out(observed) for p in runs.predictions if p.fit != DIRECT}
    return {
        name: Residuals(observed, one.mean_predictions, runs.metric_of(name))
        for name, one in held.items()
    }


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
    options: ModelOptions,
) -> pd.DataFrame:
    """Each model's errors correlated with each amount, and averaged over each kind of pair.

    Intervals and tests are over images, because pairs that share one are not independent.
    """
    errors = np.array([one.error for one in residuals.values()])
    predicted = np.array([one.observed - one.error for one in residuals.values()])
    found = {k: _correlated(measured, errors, predicted, a, options) for k, a in amounts.items()}
    found |= {k: _averaged(measured, errors, predicted, rows, options) for k, rows in kinds.items()}
    table = pd.concat(
        pd.DataFrame({"property": name, "model": list(residuals), **columns})
        for name, columns in found.items()
    )
    table.loc[(table["pairs"] < _MIN_PAIRS).to_numpy(), ["low", "high", "p"]] = np.nan
    return table.assign(p_fdr=false_discovery_rate(table["p"].to_numpy())).reset_index(drop=True)


def _correlated(
    measured: Measurement, errors: Floats, predicted: Floats, amount: Amount, options: ModelOptions
) -> dict[str, Any]:
    values, with_errors = amount(measured.pairs), WeightedPearson(errors)
    r = pearson(errors, values)
    if options.intervals == "bootstrap":
        z = _over_images(measured, options.resamples, lambda w: fisher_z(with_errors(values, w)))
    else:
        # The fitted line takes up whatever part of the amount goes with the prediction.
        n, _, e, aa, ee, _ = moment_terms(values, errors)
        left = without_line(np.where(n > 0, values, np.nan), predicted)
        terms = n, left, e, aa, ee, left * e
        influence = of_sums(from_moments, terms, measured.ends, pearson_slope(terms))
        z = _dyadic(measured, influence, r).correlations()
    p = _permuted_p(measured, with_errors, amount, r, options.resamples)
    low, high = np.tanh(z.interval)
    pairs = np.sum(~np.isnan(errors + values), axis=1)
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


def _averaged(
    measured: Measurement, errors: Floats, predicted: Floats, rows: Bools, options: ModelOptions
) -> dict[str, Any]:
    known = ~np.isnan(errors)
    own = (known & rows).astype(float)
    if options.intervals == "bootstrap":
        terms = np.vstack([own * np.nan_to_num(errors), own]).T
        mean = _over_images(measured, options.resamples, lambda w: ratio(*np.hsplit(w @ terms, 2)))
    else:
        # Residuals add up to nothing, so this is a contrast between these pairs and the rest.
        left = without_line(np.where(known, own, np.nan), predicted)
        parts = known.astype(float), own, left * np.nan_to_num(errors)
        slope = left / np.maximum(own.sum(axis=1, keepdims=True), 1)
        influence = of_sums(lambda _, n, total: ratio(total, n), parts, measured.ends, slope)
        mean = _dyadic(measured, influence, known_mean(errors[:, rows], axis=1)).estimate()
    return {
        "statistic": MEAN,
        "pairs": own.sum(axis=1).astype(int),
        "value": mean.value,
        "low": mean.interval[0],
        "high": mean.interval[1],
        "p": mean.p,
        "paper_p": np.nan,
    }


def _dyadic(measured: Measurement, influence: Influence, value: Floats) -> Errors:
    return Errors(replace(influence, value=value), measured.ends, measured.people)


def _over_images(
    measured: Measurement, resamples: int, statistic: Callable[[Floats], Floats]
) -> Estimate:
    """A statistic of the pairs' weights, with its error in a bootstrap over images."""
    value = statistic(np.ones((1, len(measured.pairs))))[0]
    if measured.too_few_items:
        return estimate(measured, value, np.full((2, len(value)), np.nan))
    batches = item_weights(measured.pairs, resamples, np.random.default_rng(measured.options.seed))
    return estimate(measured, value, np.vstack([statistic(weights) for weights in batches]))


def _spread(values: Floats) -> float:
    return float(np.sqrt(known_mean((values - known_mean(values)) ** 2)))
