"""Bootstrap intervals over objects, with the same objects drawn for every observer."""

import numpy as np
from numpy.typing import ArrayLike

from popout_analysis.recognition.answers import Answers, Counts
from popout_analysis.stats.arrays import Floats, known_mean
from popout_stimuli.errors import LimitError

MIN_OBJECTS = 10
MAX_WEIGHTS = 200_000_000
# With more of its resamples undefined than this, the rest no longer describe the statistic.
_MOST_UNDEFINED = 0.1


def draw_counts(size: int, resamples: int, rng: np.random.Generator) -> Counts:
    """How often each of `size` things is drawn, with replacement, in each resample."""
    counts = np.empty((resamples, size), np.float32)
    for row in counts:
        row[:] = np.bincount(rng.integers(size, size=size), minlength=size)
    return counts


def view_weights(answers: Answers, resamples: int, rng: np.random.Generator) -> Counts:
    """Weights [resample, view]: an object's views come and go together.

    There are no resamples if the objects are too few.
    """
    objects, views = int(answers.objects.max()) + 1, len(answers.views)
    if resamples * views > MAX_WEIGHTS:
        raise LimitError(f"With {views:,} items, the limit is {MAX_WEIGHTS // views:,} resamples.")
    return draw_counts(objects, resamples * (objects >= MIN_OBJECTS), rng)[:, answers.objects]


def interval(estimate: ArrayLike, draws: Floats, lowest: float = -1) -> Floats:
    """The 95% interval [low and high, statistic] from draws [resample, statistic]; NaN if none.

    Repeating items shrinks kappa, so the draws' percentiles are moved until their mean lies on
    the estimate. An interval stays between `lowest` and 1.
    """
    limits = np.full((2, draws.shape[1]), np.nan)
    usable = np.isnan(draws).sum(axis=0) < _MOST_UNDEFINED * len(draws)
    if usable.any():
        spread = draws[:, usable] - known_mean(draws[:, usable], axis=0)
        limits[:, usable] = np.nanquantile(spread, (0.025, 0.975), axis=0)
    return np.asarray(np.clip(limits + estimate, lowest, 1))
