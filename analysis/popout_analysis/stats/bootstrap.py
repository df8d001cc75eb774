"""The bootstrap over items. Pairs that share an item are not independent, so items are drawn."""

from collections.abc import Iterator
from typing import Literal

import numpy as np

from popout_analysis.stats.arrays import Floats, Ints
from popout_analysis.stats.correlation import WeightedSpearman, from_moments, moment_terms

_BATCH = 80_000  # weights held at once


def item_weights(pairs: Ints, resamples: int, rng: np.random.Generator) -> Iterator[Floats]:
    """How often each pair occurs when items are drawn anew, in batches of [resample, pair]."""
    items, index = np.unique(pairs, return_inverse=True)
    first, second = index.reshape(pairs.shape).T
    batch = max(20, _BATCH // len(pairs))
    for start in range(0, resamples, batch):
        counts = draw_counts(len(items), min(batch, resamples - start), rng)
        yield counts.take(first, axis=1) * counts.take(second, axis=1)


def draw_counts(size: int, resamples: int, rng: np.random.Generator) -> Floats:
    """How often each of `size` things is drawn in `size` draws, [resample, thing]."""
    drawn = rng.integers(size, size=(resamples, size)) + size * np.arange(resamples)[:, None]
    return np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(float)


def bootstrap_correlation(
    x: Floats,
    y: Floats,
    pairs: Ints,
    resamples: int,
    rng: np.random.Generator,
    method: Literal["pearson", "spearman"] = "pearson",
) -> Floats:
    """The correlation between two values of each pair, in each resample of the items."""
    batches = item_weights(pairs, resamples, rng)
    if method == "spearman":
        return np.concatenate(list(map(WeightedSpearman(x, y), batches)))
    terms = np.array(moment_terms(x, y))
    return from_moments(*np.hstack([terms @ weights.T for weights in batches]))
