"""How well the dissimilarities would repeat in other people: the noise ceiling."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from popout_analysis.search.halves import correlate_halves
from popout_analysis.search.trials import Trials
from popout_analysis.stats.arrays import Bools, Floats, Ints, known_mean, number
from popout_analysis.stats.inference import Estimate, fisher_z

MIN_PARTICIPANTS = 4
_JACKKNIFE_FOLDS = 20
_JACKKNIFE_SPLITS = 25


@dataclass(frozen=True, kw_only=True)
class Reliability:
    """The mean r between random halves of the participants. What is None has a `reason`."""

    participants: int
    split_half_r: float | None = None
    split_half_interval: tuple[float, float] | None = None
    pairs: int = 0  # that had a value in both halves, in an average split
    reason: str | None = None

    @property
    def corrected_r(self) -> float | None:
        """The reliability of the whole sample, which is the ceiling."""
        r = self.split_half_r
        return spearman_brown(r) if r is not None and r > 0 else None

    @property
    def corrected_interval(self) -> tuple[float, float] | None:
        if self.corrected_r is None or self.split_half_interval is None:
            return None
        low, high = self.split_half_interval
        return spearman_brown(max(low, 0)), spearman_brown(high)

    def participants_needed(self, target: float) -> int | None:
        """How many in all would give a corrected r of `target`, by Spearman and Brown's formula."""
        if not 0 < target < 1:
            raise ValueError(f"A reliability to aim for lies between 0 and 1, not at {target}.")
        if (r := self.corrected_r) is None:
            return None
        factor = target * (1 - r) / (r * (1 - target))
        return max(MIN_PARTICIPANTS, math.ceil(self.participants * factor))


def spearman_brown(split_half_r: float) -> float:
    """Reliability of the whole sample, from the correlation between its halves."""
    return 2 * split_half_r / (1 + split_half_r)


def explained(r: ArrayLike, corrected_r: ArrayLike | None) -> Floats:
    """The share of the reliable variance that a model explains: r² / r_c, with r's sign."""
    return np.asarray(np.multiply(r, np.abs(r)) / np.asarray(corrected_r, dtype=float))


def explained_paper(r: ArrayLike, corrected_r: ArrayLike | None) -> Floats:
    """Pramod and Arun's equation 2, (r / r_c)², with r's sign. It can far exceed 1."""
    return np.asarray(explained(r, corrected_r) / np.asarray(corrected_r, dtype=float))


def split_half(
    trials: Trials, groups: Ints, rng: np.random.Generator, *, splits: int, filtered: bool
) -> Reliability:
    """Halve each group at random, `splits` times. If `filtered`, each half drops its outliers.

    The interval is a jackknife over participants: some of the splits are run again with each
    person, or each twentieth of them, left out. No one is ever in both halves.
    """
    people = len(trials.participants)
    if people < MIN_PARTICIPANTS:
        there = "there is 1" if people == 1 else f"there are {people}"
        reason = f"it needs {MIN_PARTICIPANTS} participants, and {there}"
        return Reliability(participants=people, reason=reason)
    first = random_halves(groups, rng, splits)
    halves = np.stack([first, ~first])
    folds = min(people, _JACKKNIFE_FOLDS)
    stays = _dealt(groups, rng.random(people)) % folds != np.arange(folds)[:, None]
    reduced = (halves[:, None, :_JACKKNIFE_SPLITS] & stays[:, None]).reshape(2, -1, people)
    every = np.concatenate([halves, reduced], axis=1)
    r, pairs = correlate_halves(trials, groups, every, filtered=filtered, reciprocal=trials.timed)
    mean = number(known_mean(r[:splits]))
    if mean is None:
        reason = "fewer than three pairs, with values that vary, were measured in both halves"
        return Reliability(participants=people, reason=reason)
    replicates = fisher_z(known_mean(r[splits:].reshape(folds, -1), axis=1))
    se = np.sqrt((folds - 1) * replicates.var())
    low, high = np.tanh(Estimate(fisher_z(mean), se, folds - 1).interval)
    return Reliability(
        participants=people,
        split_half_r=mean,
        split_half_interval=(float(low), float(high)) if np.isfinite(se) else None,
        pairs=round(float(pairs[:splits].mean())),
        reason=None if mean > 0 else f"the halves do not agree (r = {mean:.3f})",
    )


def odd_even_r(trials: Trials, groups: Ints) -> float | None:
    """The r of mean search time between each group's odd and even participants, by name."""
    if len(groups) < 2:
        return None
    odd = _dealt(groups, np.arange(len(groups))) % 2 == 0
    halves = np.stack([odd, ~odd])[:, None]
    return number(correlate_halves(trials, groups, halves, filtered=False, reciprocal=False)[0][0])


def random_halves(groups: Ints, rng: np.random.Generator, splits: int) -> Bools:
    """[split, participant], True for one half of each group. An odd one goes either way."""
    place = _dealt(groups, rng.random((splits, len(groups))))
    flip = rng.integers(2, size=(splits, groups.max() + 1))
    first: Bools = place % 2 == flip[:, groups]
    return first


def _dealt(groups: Ints, keys: ArrayLike) -> Ints:
    """Each participant's place in a line ordered by group and then by key, along the last axis."""
    order = np.lexsort(np.broadcast_arrays(keys, groups))
    return np.argsort(order, axis=-1)
