"""Error consistency: whether two observers err on the same trials more often than by chance.

With accuracies p and q, chance agreement is pq + (1 - p)(1 - q), and
kappa = (observed - chance) / (1 - chance) (Geirhos, Meding & Wichmann 2020). It is computed within
each condition and then averaged, because pooling would count shared difficulty as agreement.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from popout_analysis.recognition.answers import Answers, Counts
from popout_analysis.stats.arrays import Bools, Floats, Ints, ratio

_Counts = NDArray[np.floating[Any]]
_EVERYONE = slice(None)


@dataclass(frozen=True, kw_only=True)
class Consistency:
    """Matrices of observers by observers. `kappa` is NaN where no condition defines it."""

    kappa: Floats
    highest: Floats  # the largest kappa that the two accuracies allow
    trials: Floats  # that both saw
    cells: Floats  # conditions in which they share a trial
    undefined: Floats  # those in which both were always right, or both always wrong


def error_consistency(
    answers: Answers, rows: Ints | slice = _EVERYONE, columns: Ints | slice = _EVERYONE
) -> Consistency:
    """Each observer of `rows` with each of `columns`, on the views that both saw."""
    one, other = ((answers.seen[own], answers.first_correct[own]) for own in (rows, columns))
    discord, least, trials, cells, defined = np.zeros((5, len(one[0]), len(other[0])))
    for views in answers.conditions.values():
        left, right = (
            [events[:, views].astype(np.float32) for events in own] for own in (one, other)
        )
        shared, second, first, both = ((a @ b.T).astype(float) for a in left for b in right)
        differing = np.stack([first + second - 2 * both, np.abs(first - second)])
        within, known = _against_chance(shared, first, second, differing)
        discord += within[0]
        least += within[1]
        trials += shared
        cells += shared > 0
        defined += known
    return Consistency(
        kappa=1 - ratio(discord, defined),
        highest=1 - ratio(least, defined),
        trials=trials,
        cells=cells,
        undefined=cells - defined,
    )


def resampled_kappa(answers: Answers, first: Ints, second: Ints, weights: Counts) -> Floats:
    """Kappa [resample, pair] for the given pairs, with each view counted `weights` times."""
    shared = answers.seen[first] & answers.seen[second]
    one, other = (answers.first_correct[own] & shared for own in (first, second))
    events = np.stack([shared, one, other, one ^ other])
    discord, defined = np.zeros((2, len(first), len(weights)), np.float32)
    for views in answers.conditions.values():
        own = events[..., views].astype(np.float32)
        counts = own.reshape(-1, own.shape[-1]) @ weights[:, views].T
        within, known = _against_chance(*counts.reshape(len(events), *discord.shape))
        discord += within
        defined += known
    return 1 - ratio(discord, defined).T


def _against_chance(
    shared: _Counts, first: _Counts, second: _Counts, differing: _Counts
) -> tuple[_Counts, Bools]:
    """1 - kappa, or 0 where that is 0/0; and where it is not.

    The counts are of the trials that both saw, those that each got right, and those that only one
    did. In counts, 0/0 is exact, and so is a kappa of 0.
    """
    chance = first * (shared - second)
    chance += second * (shared - first)
    return shared * differing / np.maximum(chance, 1), chance > 0
