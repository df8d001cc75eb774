"""Error consistency: whether two observers err on the same trials more often than by chance.

With accuracies p and q, chance agreement is pq + (1 - p)(1 - q), and
kappa = (observed - chance) / (1 - chance) (Geirhos, Meding & Wichmann 2020). It is computed within
each condition and then averaged, because pooling would count shared difficulty as agreement.
"""

from dataclasses import dataclass

import numpy as np

from popout_analysis.recognition.answers import Answers, Counts
from popout_analysis.stats.arrays import Floats, Ints, ratio

_VALUES_AT_ONCE = 1 << 19


@dataclass(frozen=True, kw_only=True)
class Consistency:
    """Matrices of observers by observers. `kappa` is NaN where no condition defines it."""

    kappa: Floats
    highest: Floats  # the largest kappa that the two accuracies allow
    trials: Floats  # that both saw
    cells: Floats  # conditions in which they share a trial
    undefined: Floats  # those in which both were always right, or both always wrong


def kappa_from_counts(shared: Floats, first: Floats, second: Floats, both: Floats) -> Floats:
    """Kappa from the shared trials and how many the first, the second and both got right.

    In counts the denominator is exactly 0 when kappa is 0/0, which gives NaN.
    """
    product = first * second
    return ratio(2 * (shared * both - product), shared * (first + second) - 2 * product)


def error_consistency(answers: Answers) -> Consistency:
    """Every pair of observers, each on the views that both saw."""
    kappa, highest, trials, cells, defined = np.zeros((5, *(len(answers.observers),) * 2))
    for views in answers.conditions.values():
        seen = answers.seen[:, views].astype(np.float32)
        correct = answers.first_correct[:, views].astype(np.float32)
        products = (seen @ seen.T, correct @ seen.T, correct @ correct.T)
        shared, own, both = (product.astype(float) for product in products)
        within = kappa_from_counts(shared, own, own.T, both)
        known = ~np.isnan(within)
        most = kappa_from_counts(shared, own, own.T, np.minimum(own, own.T))
        np.add(kappa, within, out=kappa, where=known)
        np.add(highest, most, out=highest, where=known)
        trials += shared
        cells += shared > 0
        defined += known
    return Consistency(
        kappa=ratio(kappa, defined),
        highest=ratio(highest, defined),
        trials=trials,
        cells=cells,
        undefined=cells - defined,
    )


def resampled_kappa(answers: Answers, first: Ints, second: Ints, weights: Counts) -> Floats:
    """Kappa [resample, pair] for the given pairs, with each view counted `weights` times."""
    total, defined = np.zeros((2, len(weights), len(first)))
    for views in answers.conditions.values():
        seen, correct = answers.seen[:, views], answers.first_correct[:, views]
        drawn = weights[:, views]
        step = max(1, _VALUES_AT_ONCE // max(drawn.shape))
        for start in range(0, len(first), step):
            pairs = slice(start, start + step)
            a, b = first[pairs], second[pairs]
            events = (
                seen[a] & seen[b],
                correct[a] & seen[b],
                seen[a] & correct[b],
                correct[a] & correct[b],
            )
            counts = ((drawn @ event.T.astype(np.float32)).astype(float) for event in events)
            within = kappa_from_counts(*counts)
            known = ~np.isnan(within)
            np.add(total[:, pairs], within, out=total[:, pairs], where=known)
            defined[:, pairs] += known
    return ratio(total, defined)
