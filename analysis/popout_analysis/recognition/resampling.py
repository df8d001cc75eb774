"""Bootstrap intervals over objects, with the same objects drawn for every observer."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from popout_analysis.recognition.answers import Answers, Counts
from popout_analysis.stats.arrays import Floats
from popout_analysis.stats.bootstrap import draw_counts
from popout_analysis.stats.inference import ALPHA
from popout_stimuli.errors import LimitError

MIN_OBJECTS = 10
MAX_WEIGHTS = 200_000_000
# With more of its resamples undefined than this, the rest no longer describe the statistic.
_MOST_UNDEFINED = 0.1


def view_weights(answers: Answers, resamples: int, rng: np.random.Generator) -> Counts:
    """Weights [resample, view]: an object's views come and go together.

    There are no resamples if the objects are too few.
    """
    objects, views = answers.object_count, len(answers.views)
    if resamples * views > MAX_WEIGHTS:
        raise LimitError(f"With {views:,} items, the limit is {MAX_WEIGHTS // views:,} resamples.")
    weights = np.empty((resamples if objects >= MIN_OBJECTS else 0, views), np.float32)
    for row in weights:
        row[:] = draw_counts(objects, 1, rng)[0, answers.objects]
    return weights


def interval(estimate: ArrayLike, draws: Floats, objects: int, lowest: float = -1) -> Floats:
    """The 95% interval [low and high, statistic] from draws [resample, statistic]; NaN if none.

    Repeating items shrinks kappa, so the draws' percentiles are moved until their mean lies on
    the estimate. Percentiles are too narrow for few `objects`, so they are widened as a t interval
    is wider than a normal one. An interval stays between `lowest` and 1.
    """
    limits = np.full((2, draws.shape[1]), np.nan)
    undefined = np.isnan(draws).sum(axis=0)
    # `nanquantile` takes one column at a time, and many times as long. Sorting puts NaNs last.
    for count in np.unique(undefined[undefined < _MOST_UNDEFINED * len(draws)]):
        known = np.sort(draws.T[undefined == count])[:, : len(draws) - count]
        found = np.quantile(known, (ALPHA / 2, 1 - ALPHA / 2), axis=1)
        limits[:, undefined == count] = found - known.mean(axis=1)
    if objects > 1:
        t, z = special.stdtrit(objects - 1, ALPHA / 2), special.ndtri(ALPHA / 2)
        limits *= t / z * np.sqrt(objects / (objects - 1))
    return np.asarray(np.clip(limits + estimate, lowest, 1))
