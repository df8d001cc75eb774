"""Psychometric functions: accuracy against a numeric factor, and the threshold.

accuracy = chance + (1 - chance - lapse) / (1 + exp(-(a + b z))), by maximum likelihood, where z is
the level, or its logarithm, scaled to lie between -1 and 1. The threshold is where a + b z = 0.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from popout_analysis.stats.arrays import Floats, ratio
from popout_analysis.stats.bootstrap import draw_counts
from popout_analysis.stats.inference import ALPHA

MIN_LEVELS = 3
MAX_LAPSE = 0.1
MIN_PEOPLE = 3  # of fewer, the trials are resampled instead
_LOG_FROM = 4  # the ratio of the highest level to the lowest
_STEEPEST, _FARTHEST = 100, 10  # b, and the z beyond which a threshold is no estimate
_STEPS = 60


@dataclass(frozen=True)
class Scale:
    """Between a factor's levels and z. It is logarithmic for positive levels of a wide range."""

    lowest: float
    highest: float

    @property
    def logarithmic(self) -> bool:
        return self.lowest > 0 and self.highest >= _LOG_FROM * self.lowest

    def z(self, levels: Floats) -> Floats:
        spaced = np.append(levels, (self.lowest, self.highest))
        *own, low, high = np.log(spaced) if self.logarithmic else spaced
        return np.asarray(2 * (np.array(own) - low) / (high - low) - 1)

    def levels(self, z: Floats) -> Floats:
        share = np.where(np.abs(z) <= _FARTHEST, (z + 1) / 2, np.nan)
        if self.logarithmic:
            return np.asarray(self.lowest * (self.highest / self.lowest) ** share)
        return self.lowest + (self.highest - self.lowest) * share


@dataclass(frozen=True, kw_only=True)
class Fit:
    """A fitted function. The threshold and its limits are NaN where the data do not bound them."""

    scale: Scale
    parameters: Floats  # a, b and the lapse rate
    chance: float
    threshold: float
    low: float
    high: float
    resampled: str

    @property
    def outside(self) -> bool:
        """Whether the threshold lies beyond the levels that were tested."""
        return not self.scale.lowest <= self.threshold <= self.scale.highest

    def accuracy(self, levels: Floats) -> Floats:
        return np.asarray(_curve(self.parameters[None], self.scale.z(levels), self.chance)[0][0])


def fit(
    levels: Floats,
    accuracy: Floats,
    trials: Floats,
    chance: float,
    *,
    sampled: bool,
    resamples: int,
    rng: np.random.Generator,
) -> Fit:
    """The function through the observers' mean `accuracy` [observer, level], with NaN for none.

    The interval resamples the observers if they are a `sampled` few or more, and else the trials.
    """
    scale, known = Scale(levels.min(), levels.max()), ~np.isnan(accuracy)
    z, filled, people = scale.z(levels), np.nan_to_num(accuracy), int(known.sum(axis=0).min())
    mean, counts = filled.sum(axis=0) / known.sum(axis=0), trials.sum(axis=0)
    best = _likeliest(z, mean[None], counts, chance)
    if by_people := sampled and people >= MIN_PEOPLE:
        weights = _draws(known, resamples, rng)
        drawn = ratio(weights @ filled, weights @ known)
        drawn = np.where(np.isnan(drawn), mean, drawn)
        # Percentiles are too narrow for few people, as a normal interval is beside a t interval.
        wider = special.stdtrit(people - 1, ALPHA / 2) / special.ndtri(ALPHA / 2)
        wider *= np.sqrt(people / (people - 1))
    else:
        expected, whole = _curve(best, z, chance)[0], counts.astype(int)
        drawn, wider = rng.binomial(whole, expected, (resamples, len(z))) / whole, 1
    middle, others = _middle(best)[0], _middle(_likeliest(z, drawn, counts, chance))
    limits = middle + wider * (np.quantile(others, (ALPHA / 2, 1 - ALPHA / 2)) - middle)
    threshold, low, high = scale.levels(np.array([middle, *limits]))
    # Accuracy that never nears either side of the threshold has only noise to place it by.
    if np.ptp(_curve(best, z, chance)[0]) < 0.02:
        threshold = np.nan
    return Fit(
        scale=scale,
        parameters=best[0],
        chance=chance,
        threshold=threshold,
        low=np.nan if np.isnan(threshold) else low,
        high=np.nan if np.isnan(threshold) else high,
        resampled="participants" if by_people else "trials",
    )


def _draws(known: np.ndarray, resamples: int, rng: np.random.Generator) -> Floats:
    """Weights [resample, observer]. Where each had one level, each level's are drawn apart."""
    strata = known.argmax(axis=1) * (known.sum(axis=1).max() == 1)
    weights = np.zeros((resamples, len(known)))
    for stratum in np.unique(strata):
        weights[:, strata == stratum] = draw_counts(int(np.sum(strata == stratum)), resamples, rng)
    return weights


def _middle(parameters: Floats) -> Floats:
    a, b, _ = parameters.T
    return np.asarray(-a / np.where(np.abs(b) < 1e-9, 1e-9, b))


def _curve(parameters: Floats, z: Floats, chance: float) -> tuple[Floats, Floats]:
    """Accuracy [fit, level], and how far each level is from the lower bound to the upper."""
    a, b, lapse = parameters.T[..., None]
    share = special.expit(a + b * z)
    return np.clip(chance + (1 - chance - lapse) * share, 1e-9, 1 - 1e-9), share


def _likeliest(z: Floats, accuracy: Floats, trials: Floats, chance: float) -> Floats:
    """Parameters [fit, 3] for accuracy [fit, level]: the best of a grid, then damped scoring."""
    slopes = np.array([0.5, 1, 2, 4, 8, 16, 32])
    middle, b, lapse = (
        one.ravel()
        for one in np.meshgrid(np.linspace(-2, 2, 41), [*slopes, *-slopes], (0.002, 0.03, 0.08))
    )
    grid = np.column_stack([-middle * b, b, lapse])
    hits, misses, p = trials * accuracy, trials * (1 - accuracy), _curve(grid, z, chance)[0]
    best = grid[np.argmax(hits @ np.log(p).T + misses @ np.log1p(-p).T, axis=1)]

    def likelihood(parameters: Floats) -> Floats:
        p = _curve(parameters, z, chance)[0]
        return np.asarray(np.sum(hits * np.log(p) + misses * np.log1p(-p), axis=1))

    highest, damping = likelihood(best), np.full(len(best), 1e-3)
    for _ in range(_STEPS):
        p, share = _curve(best, z, chance)
        rise = (1 - chance - best[:, 2:]) * share * (1 - share)
        gradient, weight = np.stack([rise, rise * z, -share], axis=1), trials / (p * (1 - p))
        pull = gradient @ (weight * (accuracy - p))[..., None]
        # A lapse rate that presses against one of its bounds stays there.
        held = np.where(pull[:, 2, 0] > 0, best[:, 2] >= MAX_LAPSE, best[:, 2] <= 0)
        gradient[held, 2] = pull[held, 2] = 0
        information = (gradient * weight[:, None]) @ gradient.mT
        information += (damping[:, None, None] * information + 1e-6) * np.eye(3)
        tried = best + np.linalg.solve(information, pull)[..., 0]
        tried[:, 2] = np.clip(tried[:, 2], 0, MAX_LAPSE)
        gain = np.where(np.abs(tried[:, 1]) <= _STEEPEST, likelihood(tried) - highest, -1)
        if np.abs(gain).max() < 1e-9:
            break
        best, highest = np.where(gain[:, None] > 0, tried, best), highest + np.maximum(gain, 0)
        damping = np.clip(damping * np.where(gain > 0, 0.2, 5), 1e-8, 1e8)
    return np.asarray(best)
