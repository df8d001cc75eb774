"""Intervals, tests and corrections for multiple comparisons. Every interval is at 95%."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from popout_analysis.stats.arrays import Floats, Ints, group_mean, group_sum, known_mean, ratio

ALPHA = 0.05


@dataclass(frozen=True)
class Estimate:
    """Values with their standard errors, which have `df` degrees of freedom."""

    value: Floats
    se: Floats
    df: ArrayLike

    @property
    def margin(self) -> Floats:
        """Half the width of the t interval."""
        distinct, which = np.unique(np.asarray(self.df, dtype=float), return_inverse=True)
        critical = special.stdtrit(np.where(distinct > 0, distinct, np.nan), 1 - ALPHA / 2)
        return np.asarray(critical[which] * self.se)

    @property
    def interval(self) -> tuple[Floats, Floats]:
        margin = self.margin
        return self.value - margin, self.value + margin

    @property
    def p(self) -> Floats:
        """Of the two-sided t test against zero."""
        return np.asarray(2 * special.stdtr(self.df, -np.abs(ratio(self.value, self.se))))

    def row(self) -> dict[str, float]:
        """The interval and p of a single value."""
        numbers = zip(("low", "high", "p"), (*self.interval, self.p), strict=True)
        return {name: float(np.squeeze(number)) for name, number in numbers}


def independent_sum(value: Floats, *parts: Estimate) -> Estimate:
    """A value whose error is the sum of the parts' independent ones, by Welch's formula."""
    variance = np.sum([part.se**2 for part in parts], axis=0)
    unsure = np.sum([ratio(part.se**4, part.df) for part in parts], axis=0)
    return Estimate(value, np.sqrt(variance), np.where(variance > 0, ratio(variance**2, unsure), 1))


def group_estimates(groups: Ints, values: Floats, size: int) -> Estimate:
    """Each group's mean, with the standard error of independent values. NaNs are left out."""
    known = ~np.isnan(values)
    groups, values = groups[known], values[known]
    n = np.bincount(groups, minlength=size)
    mean = group_mean(groups, values, size)
    squares = group_sum(groups, (values - mean[groups]) ** 2, size)
    return Estimate(mean, np.sqrt(ratio(squares, n * (n - 1))), n - 1)


def bootstrap_se(resampled: Floats) -> Floats:
    """The standard deviation over the first axis; NaN where most resamples gave no value."""
    n = np.sum(~np.isnan(resampled), axis=0)
    squares = np.nansum((resampled - known_mean(resampled, axis=0)) ** 2, axis=0)
    return np.sqrt(ratio(squares, np.where(2 * n > len(resampled), n - 1, 0)))


def fisher_z(r: ArrayLike) -> Floats:
    """The scale on which a correlation's error is symmetric. It stays finite at r = 1."""
    return np.asarray(np.arctanh(np.clip(np.asarray(r, dtype=float), -1 + 1e-12, 1 - 1e-12)))


def bonferroni(p: Floats) -> Floats:
    """p times the number of tests made. A NaN is a test that was not made."""
    return np.asarray(np.minimum(p * np.sum(~np.isnan(p)), 1))


def false_discovery_rate(p: Floats) -> Floats:
    """Benjamini and Hochberg's adjusted p, over the tests that were made."""
    from scipy.stats import false_discovery_control

    made, adjusted = ~np.isnan(p), np.full(len(p), np.nan)
    adjusted[made] = false_discovery_control(p[made])
    return adjusted


def mean_and_se(values: Floats) -> tuple[float, float]:
    """The mean of the known values and its standard error; NaN where they are too few."""
    mean = group_estimates(np.zeros(len(values), np.intp), values, 1)
    return float(mean.value[0]), float(mean.se[0])


def rank_sum_p(first: Floats, second: Floats) -> float:
    """Of Wilcoxon's two-sided rank-sum test, over the values that are not NaN."""
    from scipy.stats import mannwhitneyu

    first, second = first[~np.isnan(first)], second[~np.isnan(second)]
    if not (len(first) and len(second) and np.ptp(np.concatenate([first, second]))):
        return np.nan
    return float(mannwhitneyu(first, second).pvalue)
