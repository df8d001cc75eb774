"""Groups of participants who saw the same pairs, and making their speeds comparable."""

import dataclasses

import numpy as np
from scipy import sparse

from popout_analysis.search.options import Normalise
from popout_analysis.search.trials import Trials
from popout_analysis.stats.arrays import Ints, group_mean, group_sum, members, ratio
from popout_analysis.stats.graphs import connected
from popout_stimuli.errors import InputError

_ALIKE = 0.75  # of the pairs that either of two people saw, the share that both did
_AT_ONCE = 256


def find_groups(trials: Trials) -> Ints:
    """Each participant's group.

    People with the same pairs are a group, and so are people with nearly the same, since a few
    missing cells make no new design. Whoever is left alone joins the person most like them.
    """
    if not trials.participants:
        return np.zeros(0, dtype=np.intp)
    designs: dict[bytes, int] = {}
    seen = (trials.cell_pair[cells].tobytes() for cells in members(trials.cell_participant))
    design = np.array([designs.setdefault(pairs, len(designs)) for pairs in seen])
    _, first, people = np.unique(design, return_index=True, return_counts=True)
    ones = np.ones(len(trials.cell_pair), dtype=np.float32)
    saw = sparse.csr_array((ones, (trials.cell_participant, trials.cell_pair)))[first]
    sizes, seen_by = saw.sum(axis=1), saw.T.tocsr()
    links = np.arange(len(first))
    for start in range(0, len(first), _AT_ONCE):
        rows = np.arange(start, min(start + _AT_ONCE, len(first)))
        shared = (saw[rows] @ seen_by).toarray()
        overlap = shared / (sizes[rows, None] + sizes - shared)
        overlap[rows - start, rows] = 0
        alike = overlap >= _ALIKE
        alone = (people[rows] == 1) & overlap.any(axis=1)
        nearest = np.where(alone, overlap.argmax(axis=1), rows)
        links[rows] = np.where(alike.any(axis=1), alike.argmax(axis=1), nearest)
    return connected(np.column_stack([np.arange(len(links)), links]), len(links)).take(design)


def groups_of_pairs(trials: Trials, groups: Ints) -> sparse.csr_array:
    """[pair, group], with an entry where anyone of the group saw the pair."""
    ones = np.ones(len(trials.cell_pair))
    return sparse.csr_array((ones, (trials.cell_pair, groups[trials.cell_participant])))


def normalised(trials: Trials, groups: Ints, rule: Normalise) -> Trials:
    """The trials with each participant's values divided by their relative speed.

    A speed comes from its owner's trials alone, so the two halves of a split share no error.
    """
    if rule == "none" or not trials.participants:
        return trials
    means, who, people = trials.cell_means(), trials.cell_participant, len(trials.participants)
    speed = group_mean(who, means, people) / means.mean()
    if rule == "anchors":
        anchor = np.diff(groups_of_pairs(trials, groups).indptr) == groups.max() + 1
        if not anchor.any():
            raise InputError(
                'normalise is "anchors", but no pair was seen by every group of participants. '
                'Use "mean" if their pairs were about equally hard.'
            )
        cells = anchor[trials.cell_pair]
        usual = group_mean(trials.cell_pair, means, len(trials.pairs))[trials.cell_pair]
        on_anchors = ratio(*(group_sum(who[cells], v[cells], people) for v in (means, usual)))
        speed = np.where(np.isnan(on_anchors), speed, on_anchors)
    if not (speed > 0).all():
        name = trials.participants[np.argmin(speed > 0)]
        raise InputError(f'Participant "{name}" has no positive mean to normalise by.')
    return dataclasses.replace(trials, value=trials.value / speed[who[trials.cell]])
