"""How the estimates' accuracy grows with the trials. docs/planning.md says how well this holds.

A pair's `evidence` is the variance of the pairs' true values over that of its own mean's noise.
"""

import math

import numpy as np

from popout_analysis.search.estimation.estimates import Estimator
from popout_analysis.search.measurement import Measurement

# The evidence for each item at which half of the structure is known. These three were fitted to
# real sets. A pilot sets the first, which is otherwise the hardest set's.
TYPICAL_DIFFICULTY = 7.7
_UNSTRUCTURED, _STEEPNESS = 0.1, 1.5
_USUAL_EVIDENCE = 20  # for each item: about what studies need, and where sets differ most


def accuracy(evidence: float, pairs_an_item: float, difficulty: float) -> float:
    """The r with the true values. The structure is learned from all of an item's pairs, and the
    rest from a pair's own trials."""
    learned = pairs_an_item / (1 / evidence + _UNSTRUCTURED) / difficulty
    unknown = _UNSTRUCTURED + (1 - _UNSTRUCTURED) / (1 + learned**_STEEPNESS)
    return math.sqrt(1 - unknown / (1 + unknown * evidence))


def difficulty_of(pilot: Measurement, evidence: float) -> float:
    """The one with which the curve gives what the estimator expects of a part of the pilot."""
    trials, rng = pilot.trials, np.random.default_rng(0)
    pairs_an_item = len(pilot.pairs) / pilot.item_count
    share = min(1, _USUAL_EVIDENCE / (evidence * pairs_an_item))
    cells = len(trials.cell_pair)
    turn = np.arange(cells) - np.searchsorted(trials.cell_pair, trials.cell_pair)
    people = np.bincount(trials.cell_pair)[trials.cell_pair]
    # Each pair keeps the same share of its people, from a random one on.
    kept = (turn / people + rng.random(len(pilot.pairs))[trials.cell_pair]) % 1 < share
    if kept.sum() < 2 * pilot.item_count:
        return TYPICAL_DIFFICULTY
    experiments = pilot.accounting.experiments.values()
    fitted = Estimator.fit(trials.only(kept[trials.cell]), rng, experiments=experiments)
    expected, candidates = fitted.expected_r(pilot.pairs), np.geomspace(2, 50, 200)
    misses = [abs(accuracy(share * evidence, pairs_an_item, one) - expected) for one in candidates]
    return float(candidates[np.argmin(misses)]) if np.isfinite(expected) else TYPICAL_DIFFICULTY
