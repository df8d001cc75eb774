"""The modulation index (equation 5), with its intervals and tests.

Pairs that share an object are not independent, so by default objects are permuted and resampled.
The paper's rank-sum test and bootstrap, which treat pairs as independent, stand beside them.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from popout_analysis.stats.arrays import Bools, Floats, known_mean, ratio
from popout_analysis.stats.bootstrap import draw_counts
from popout_analysis.stats.inference import ALPHA, Estimate, bootstrap_se
from popout_analysis.symmetry.contrasts import Contrast

MIN_OBJECTS = 4  # of each kind, for an interval
_BATCH = 500_000  # weights held at once


@dataclass(frozen=True)
class Modulation:
    """One contrast in several sources of distances."""

    contrast: Contrast
    table: pd.DataFrame  # a row for each source
    special: Floats  # the special pairs' distances, [pair, source]
    resampled: Floats  # the index when objects are drawn anew, [resample, source]
    df: int


def modulation_index(first: Floats, second: Floats) -> Floats:
    """(first - second) / (first + second), and NaN where both are zero."""
    return ratio(first - second, first + second)


def rank_sum_p(first: Floats, second: Floats) -> float:
    """Of Wilcoxon's two-sided rank-sum test, over the values that are not NaN."""
    from scipy.stats import mannwhitneyu

    first, second = first[~np.isnan(first)], second[~np.isnan(second)]
    if not (len(first) and len(second) and np.ptp(np.concatenate([first, second]))):
        return np.nan
    return float(mannwhitneyu(first, second).pvalue)


def modulation(
    contrast: Contrast, distances: Floats, resamples: int, rng: np.random.Generator
) -> Modulation:
    """The contrast in each column of `distances`, which is [study's pair, source], NaN for gaps."""
    values = distances[contrast.rows]
    special, other = values[contrast.within], values[contrast.without]
    index = modulation_index(known_mean(special, axis=0), known_mean(other, axis=0))
    # First, so that two orientations of the same objects are given the same draws.
    resampled = np.concatenate(list(_objects_drawn(contrast, values, resamples, rng)))
    fewest = int(min(contrast.special.sum(), (~contrast.special).sum()))
    df = fewest - 1 if fewest >= MIN_OBJECTS else 0
    low, high = Estimate(index, bootstrap_se(resampled), df).interval
    null = np.concatenate(list(_objects_permuted(contrast, values, resamples, rng)))
    papers = pd.DataFrame(np.concatenate(list(_pairs_drawn(special, other, resamples, rng))))
    described = {
        f"{prefix}{name}": column
        for prefix, frame in (("", pd.DataFrame(special)), ("other_", pd.DataFrame(other)))
        for name, column in (("pairs", frame.count()), ("mean", frame.mean()), ("sd", frame.std()))
    }
    table = pd.DataFrame(described).assign(
        index=index,
        low=low,
        high=high,
        p=_two_sided(index, null),
        paper_low=papers.quantile(ALPHA / 2),
        paper_high=papers.quantile(1 - ALPHA / 2),
        paper_p=[rank_sum_p(*columns) for columns in zip(special.T, other.T, strict=True)],
    )
    return Modulation(contrast, table, special, resampled, df)


def difference(first: Modulation, one: int, second: Modulation, other: int) -> dict[str, float]:
    """The index of source `one` in `first`, less that of `other` in `second`, over the same draws.

    The paper's test compares the special pairs' distances, which needs them in the same units.
    """
    value = first.table["index"].to_numpy()[one] - second.table["index"].to_numpy()[other]
    se = bootstrap_se(first.resampled[:, one] - second.resampled[:, other])
    found = {"difference": value, **estimate_row(Estimate(value, se, min(first.df, second.df)))}
    if one == other:
        found["paper_p"] = rank_sum_p(first.special[:, one], second.special[:, other])
    return found


def estimate_row(estimate: Estimate) -> dict[str, float]:
    """The interval and p of a single value."""
    numbers = (*estimate.interval, estimate.p)
    return {k: float(np.squeeze(v)) for k, v in zip(("low", "high", "p"), numbers, strict=True)}


def _batches(resamples: int, width: int) -> list[int]:
    size = max(1, _BATCH // width)
    return [min(size, resamples - start) for start in range(0, resamples, size)]


def _means(weights: Floats | Bools, values: Floats) -> Floats:
    weights = weights.astype(float, copy=False)
    return ratio(weights @ np.nan_to_num(values), weights @ (~np.isnan(values)).astype(float))


def _objects_drawn(
    contrast: Contrast, values: Floats, resamples: int, rng: np.random.Generator
) -> Iterator[Floats]:
    size = len(contrast.special)
    # By the objects and not their pairs, so that a missing pair leaves the draws as they are.
    for count in _batches(resamples, min(size**2, _BATCH // 10)):
        counts = np.zeros((count, size))
        for kind in (contrast.special, ~contrast.special):
            counts[:, kind] = draw_counts(int(kind.sum()), count, rng)
        means = (
            _means(counts[:, contrast.ends[rows]].prod(axis=2), values[rows])
            for rows in (contrast.within, contrast.without)
        )
        yield modulation_index(*means)


def _objects_permuted(
    contrast: Contrast, values: Floats, resamples: int, rng: np.random.Generator
) -> Iterator[Floats]:
    for count in _batches(resamples, len(values) + len(contrast.special)):
        special = rng.permuted(np.tile(contrast.special, (count, 1)), axis=1)
        first, second = (special.take(end, axis=1) for end in contrast.ends.T)
        yield modulation_index(_means(first & second, values), _means(~(first | second), values))


def _pairs_drawn(
    special: Floats, other: Floats, resamples: int, rng: np.random.Generator
) -> Iterator[Floats]:
    for count in _batches(resamples, len(special) + len(other)):
        means = (_means(draw_counts(len(one), count, rng), one) for one in (special, other))
        yield modulation_index(*means)


def _two_sided(observed: Floats, null: Floats) -> Floats:
    """Twice the smaller tail, counting the observed arrangement among the permutations."""
    tails = np.minimum(
        (null >= observed - 1e-12).sum(axis=0), (null <= observed + 1e-12).sum(axis=0)
    )
    p = np.minimum(2 * (tails + 1) / ((~np.isnan(null)).sum(axis=0) + 1), 1)
    return np.where(np.isnan(observed), np.nan, p)
