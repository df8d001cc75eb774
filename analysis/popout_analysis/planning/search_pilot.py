"""What a pilot says of how people search."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from popout_analysis.analysis import Dataset
from popout_analysis.planning import learning
from popout_analysis.reading.pooling import people_apart
from popout_analysis.search.estimation.observations import OWN_SHARE
from popout_analysis.search.format import FORMAT
from popout_analysis.search.measurement import measure
from popout_analysis.search.options import MeasureOptions
from popout_analysis.stats.arrays import Floats, group_mean, group_sum
from popout_stimuli.errors import InputError


@dataclass(frozen=True, kw_only=True)
class Pilot:
    items: int | None = None
    pairs: int | None = None
    between_people_r: float | None = None
    trial_spread: float | None = None
    rt_s: float | None = None
    difficulty: Callable[[], float] = lambda: learning.TYPICAL_DIFFICULTY  # a fit, so asked late


def noise_of(trials: ArrayLike) -> Floats:
    """That of one person's mean of so many trials of a pair, where that of one trial is 1."""
    return np.asarray(OWN_SHARE + (1 - OWN_SHARE) / np.asarray(trials, float))


def read_pilot(dataset: Dataset) -> Pilot:
    """The noise is the pilot's split-half reliability, taken back to one person."""
    frame = people_apart(dataset.trials, FORMAT).frame
    measured = measure(frame, MeasureOptions(splits=100))
    if not measured.trials.timed:
        raise InputError("A pilot needs search times, and these are ready-made dissimilarities.")
    if measured.groups.any():
        measured = measure(frame, MeasureOptions(splits=100, normalise="mean"))
    trials, reliability = measured.trials, measured.reliability.corrected_r
    if reliability is None:
        raise InputError(f"The pilot gives no reliability: {measured.reliability.reason}.")
    unreliable = max(1 / reliability - 1, 1e-9)  # the variance of the noise of the pairs' means
    pair, size = trials.cell_pair, len(trials.pairs)
    people, repeats = np.bincount(pair), np.bincount(trials.cell)
    noise = (group_mean(pair, noise_of(repeats), size) / people)[people > 1].mean()
    # What is left of the gap between a person's two directions, once the pair's own is taken out.
    gap = np.diff(np.log(trials.side_means()))[:, 0]
    both = np.isfinite(gap)
    counts = np.bincount(trials.side, minlength=2 * len(pair)).reshape(-1, 2)[both]
    gap, pair = gap[both], pair[both]
    squares = (gap - group_mean(pair, gap, size)[pair]) ** 2 / (1 / counts).sum(axis=1)
    df = np.maximum(group_sum(pair, np.ones(len(pair)), size) - 1, 0).sum()
    return Pilot(
        items=measured.item_count,
        pairs=size,
        between_people_r=float(1 / (1 + unreliable * noise_of(2) / noise)),
        trial_spread=max(math.expm1(squares.sum() / df) ** 0.5, 0.001) if df else None,
        rt_s=float(trials.value.mean()),
        difficulty=cache(partial(learning.difficulty_of, measured, 1 / unreliable)),
    )
