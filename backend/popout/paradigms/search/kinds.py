"""Pairs, and further distractors, where a factor divides the items into kinds."""

import numpy as np

from popout.paradigms.factors.crossing import Crossing
from popout.paradigms.factors.schedule import Indices
from popout.paradigms.interface import Catalogue
from popout.paradigms.search.pairs import Pairs, choose_pairs
from popout.paradigms.search.settings import PairSettings
from popout_stimuli.errors import InputError


def pairs_by_kind(
    settings: PairSettings, catalogue: Catalogue, crossing: Crossing, rng: np.random.Generator
) -> tuple[Pairs, list[str]]:
    """Equally many pairs of each kind in turn, whose two items are both of that kind."""
    if crossing.kinds == 1:
        return choose_pairs(settings, catalogue, rng)
    if settings.per_participant:
        raise InputError(
            "Pairs cannot be shared out where a factor is a column of the item table. Draw a "
            "sample, or give a table of trials with lists."
        )
    kind_of_item, found = crossing.kind_of_item, []
    is_given = settings.choose in ("list", "within_groups")
    given, notes = choose_pairs(settings, catalogue, rng) if is_given else (None, [])
    if settings.sample_size:
        each = max(1, settings.sample_size // crossing.kinds)
        settings = settings.model_copy(update={"sample_size": each})
    for kind in range(crossing.kinds):
        try:
            if given is None:
                items = np.flatnonzero(kind_of_item == kind)
                pairs, own_notes = choose_pairs(settings, catalogue.only(items.tolist()), rng)
                found.append(items[pairs])
                notes += own_notes
            else:
                found.append(given[(kind_of_item[given] == kind).all(axis=1)])
            if not len(found[-1]):
                raise InputError("No pair has two such items.")
        except InputError as error:
            raise InputError(f"With {crossing.describe_kind(kind)}: {error}") from None
    fewest = min(map(len, found))
    total = sum(map(len, found)) if given is None else len(given)
    if left_out := total - fewest * crossing.kinds:
        notes.append(
            f"{left_out:,} of {total:,} pairs are left out, so that both items of a pair are at "
            "one level, and each level has as many pairs."
        )
    kept = [own[np.sort(rng.permutation(len(own))[:fewest])] for own in found]
    return np.concatenate(kept), notes


def with_further_distractors(
    pairs: Indices, count: int, pool: Indices, pictures: Indices, rng: np.random.Generator
) -> Indices:
    """Each pair, and after it `count` items of the pool that are unlike both and each other."""
    if not count:
        return pairs
    further = []
    for pair in pairs:
        drawn = rng.choice(pool, min(count + 2, len(pool)), replace=False)
        further.append(drawn[(pictures[drawn, None] != pictures[pair]).all(axis=1)][:count])
    return np.hstack([pairs, further])
