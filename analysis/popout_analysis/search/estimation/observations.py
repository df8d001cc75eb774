"""From trials to what the model reads: a mean score for each pair, free of people's speeds.

A trial's score is RT^-0.5. On that scale the noise of real trials is about normal, and about the
same for easy and hard pairs. Ready-made dissimilarities are their own scores.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import lsqr

from popout_analysis.search.estimation.space import differences_of
from popout_analysis.search.trials import Trials
from popout_analysis.stats.arrays import Floats, Ints, group_mean, group_sum, known_mean
from popout_analysis.stats.graphs import connected

FLOOR_S = 0.25  # An accidental press is raised to this, or it would outweigh many real trials.
OWN_SHARE = 0.1  # Of a trial's noise, the part that its person's other trials of the pair share.
# As many trials as the prior counts for: on a person's speed, on a pair, and on an item as target.
_SPEED_PRIOR, _PAIR_PRIOR, _TARGET_PRIOR = 3, 2, 100


@dataclass(frozen=True, kw_only=True)
class Observations:
    """The measured pairs. Scores have mean 0 and SD 1 over trials; `raw` undoes that."""

    item_count: int
    pairs: Ints
    component: Ints  # of each item: those that chains of measured pairs join
    score: Floats
    weight: Floats  # how many independent trials the score is worth
    trials: Ints
    scatter: float  # the weighted sum of squares of people about their pairs' scores
    scatter_df: int
    plain: Floats  # the mean time, or the mean dissimilarity
    speed_error: Floats  # of each component: the standard error of its people's mean
    people: Ints  # of each component
    centre: float
    spread: float
    timed: bool

    def raw(self, score: Floats) -> Floats:
        return self.centre + self.spread * score


def observations_of(trials: Trials, experiments: Iterable[Ints] = ()) -> Observations:
    """`experiments` lists the pairs of each. Their people's mean speeds are not made equal, since
    one experiment's pairs may well be harder than another's."""
    used, pair = np.unique(trials.cell_pair[trials.cell], return_inverse=True)
    pairs = trials.pairs[used]
    component = connected(pairs, len(trials.items))
    experiment = np.zeros(len(trials.pairs), np.intp)
    for number, rows in reversed(list(enumerate(experiments))):
        experiment[rows] = number
    block = _numbered(component[pairs[:, 0]], experiment[used])[pair]
    person = _numbered(block, trials.owner)
    value, own_level = _at_common_speed(trials, pair, person, block)
    score = np.maximum(value, FLOOR_S) ** -0.5 if trials.timed else value
    centre, spread = float(score.mean()), float(score.std()) or 1.0
    score = (score - centre) / spread
    if trials.timed:
        score -= _target_effects(pairs, pair, trials.direction, score)

    _, first, cell, repeats = np.unique(
        trials.cell, return_index=True, return_inverse=True, return_counts=True
    )
    cell_pair, cell_score = pair[first], group_mean(cell, score, len(first))
    cell_weight = repeats / (1 + OWN_SHARE * (repeats - 1))
    weight = group_sum(cell_pair, cell_weight, len(pairs))
    mean = group_sum(cell_pair, cell_weight * cell_score, len(pairs)) / weight
    sides = group_mean(2 * cell + trials.direction, value, 2 * len(first)).reshape(-1, 2)
    people, speed_error = _speed_errors(
        component[pairs[pair, 0]], trials.owner, own_level, int(component.max()) + 1
    )
    return Observations(
        item_count=len(trials.items),
        pairs=pairs,
        component=component,
        score=mean,
        weight=weight,
        trials=np.bincount(pair),
        scatter=float(cell_weight @ (cell_score - mean[cell_pair]) ** 2),
        scatter_df=len(first) - len(pairs),
        plain=group_mean(cell_pair, known_mean(sides, axis=1), len(pairs)),
        speed_error=speed_error,
        people=people,
        centre=centre,
        spread=spread,
        timed=trials.timed,
    )


def _numbered(first: Ints, second: Ints) -> Ints:
    """A number from 0 for each combination that occurs."""
    return np.unique(first * (second.max() + 1) + second, return_inverse=True)[1]


def _at_common_speed(
    trials: Trials, pair: Ints, person: Ints, block: Ints
) -> tuple[Floats, Floats]:
    """Each value as its block's average person would give it, and how far its own person is off.

    Log time is a person's level plus a pair's, both shrunk, so whoever met hard pairs is not slow.
    """
    level = np.log(np.maximum(trials.value, FLOOR_S)) if trials.timed else trials.value
    blocks = int(block.max()) + 1
    level = level - group_mean(block, level, blocks)[block]
    own, of_pair, of_person = np.zeros_like(level), np.bincount(pair), np.bincount(person)
    for _ in range(12):
        hardness = np.bincount(pair, level - own) / (of_pair + _PAIR_PRIOR)
        own = (np.bincount(person, level - hardness[pair]) / (of_person + _SPEED_PRIOR))[person]
    if not trials.timed:
        own -= group_mean(block, own, blocks)[block]
        return trials.value - own, own
    slowness = np.exp(own)
    slowness /= group_mean(block, slowness, blocks)[block]
    return trials.value / slowness, slowness - 1


def _target_effects(pairs: Ints, pair: Ints, direction: Ints, score: Floats) -> Floats:
    """What each trial owes to which of its items was the target: t(target) - t(distractor)."""
    sign, counts = 1 - 2 * direction, np.bincount(pair)
    ends, roots = differences_of(pairs, int(pairs.max()) + 1), np.sqrt(counts)
    leaning = np.bincount(pair, sign * score) / roots
    effects = lsqr(sparse.diags_array(roots) @ ends, leaning, damp=_TARGET_PRIOR**0.5)[0]
    return np.asarray(sign * (ends @ effects)[pair])


def _speed_errors(component: Ints, owner: Ints, level: Floats, size: int) -> tuple[Ints, Floats]:
    """Each component's people, and how far the mean level of other people might be from theirs."""
    person = _numbered(component, owner)
    own = group_mean(person, level, int(person.max()) + 1)
    home = component[np.unique(person, return_index=True)[1]]
    people = np.bincount(home, minlength=size)
    return people, np.sqrt(group_sum(home, own**2, size) / np.maximum(people * (people - 1), 1))
