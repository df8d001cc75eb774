"""Residual errors, and how they go with the properties of pairs."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from popout_analysis.evaluation.fits import weighted_sum
from popout_analysis.evaluation.fitting import COMB2
from popout_analysis.evaluation.splits import by_pair, hold_out, image_identities
from popout_analysis.search.measurement import Measurement
from popout_analysis.search.predictions import DIRECT, ModelRuns
from popout_analysis.search.resampling import estimate, too_few_items
from popout_analysis.stats.arrays import Bools, Floats, known_mean, ratio
from popout_analysis.stats.bootstrap import item_weights
from popout_analysis.stats.correlation import pearson, weighted_pearson
from popout_analysis.stats.inference import false_discovery_rate, fisher_z

CONTROL = "other half (control)"
CORRELATION, MEAN = "r", "mean residual"
_FOLDS = 5
_MIN_PAIRS = 5  # for a mean to have an interval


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
    amounts: Mapping[str, Floats],
    kinds: Mapping[str, Bools],
    resamples: int,
) -> pd.DataFrame:
    """Each model's errors correlated with each amount, and averaged over each kind of pair.

    Intervals and tests resample images, because pairs that share one are not independent.
    """
    errors = np.array([one.error for one in residuals.values()])
    known, filled = (~np.isnan(errors)).T.astype(float), np.nan_to_num(errors).T

    def statistics(weights: Floats) -> Floats:
        z = [fisher_z(weighted_pearson(amount, errors, weights)) for amount in amounts.values()]
        means = [ratio(weights[:, k] @ filled[k], weights[:, k] @ known[k]) for k in kinds.values()]
        return np.hstack(z + means)

    covered = [~np.isnan(amount) for amount in amounts.values()] + list(kinds.values())
    counts = np.concatenate([known[rows].sum(axis=0) for rows in covered]).astype(int)
    resampled = np.full((2, len(counts)), np.nan)
    if not too_few_items(measured):
        rng = np.random.default_rng(measured.options.seed)
        resampled = np.vstack([statistics(w) for w in item_weights(measured.pairs, resamples, rng)])
    resampled[:, counts < _MIN_PAIRS] = np.nan
    found = estimate(measured, statistics(np.ones((1, len(known))))[0], resampled)
    is_r = np.arange(len(counts)) < len(amounts) * len(errors)
    value, low, high = (np.where(is_r, np.tanh(v), v) for v in (found.value, *found.interval))
    labels = pd.MultiIndex.from_product([[*amounts, *kinds], list(residuals)])
    return labels.to_frame(index=False, name=["property", "model"]).assign(
        statistic=np.where(is_r, CORRELATION, MEAN),
        value=value,
        low=low,
        high=high,
        p=found.p,
        p_fdr=false_discovery_rate(found.p),
        pairs=counts,
    )


def _spread(values: Floats) -> float:
    return float(np.sqrt(known_mean((values - known_mean(values)) ** 2)))
