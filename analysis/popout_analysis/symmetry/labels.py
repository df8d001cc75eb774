"""A labelled image folder: each image's category, and which images must stay together."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from popout_analysis.models.metrics import comparable
from popout_analysis.stats.arrays import Ints, members
from popout_analysis.stats.graphs import connected
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet

_SMALL_PX, _SAME_PICTURE_R = (16, 16), 0.98


@dataclass(frozen=True)
class Labels:
    """`category` counts in `names`, which are sorted. A `group` is never split between folds."""

    names: tuple[str, ...]
    category: Ints
    group: Ints


def categories_of(stimuli: StimulusSet) -> pd.Series[str]:
    """From the item table's `category` or, without one, from each image's top folder."""
    if stimuli.items is not None and "category" in stimuli.items:
        found = stimuli.items["category"]
    else:
        found = pd.Series([name.split("/")[0] if "/" in name else "" for name in stimuli.names])
    if (found == "").any():
        raise InputError(
            f'"{stimuli.names[int(np.argmax(found == ""))]}" has no category. Put each image in '
            "its category's folder, or give items.csv a category column."
        )
    return found


def labels_of(stimuli: StimulusSet, *, versions: bool = False) -> Labels:
    """Copies of one file are a group, and so are the views of one `object` in the item table.

    With `versions`, so are pictures that differ only in contrast, brightness, size or fine detail.
    """
    category, names = pd.factorize(categories_of(stimuli), sort=True)
    if len(names) < 2:
        raise InputError(f'Every image is in "{names[0]}". Two categories are the fewest.')
    keys = pd.DataFrame({"file": list(stimuli.map(stimuli.digest)), "category": category})
    keys["row"] = rows = np.arange(len(keys))
    firsts = [keys.groupby("file")["row"].transform("first").to_numpy()]
    if stimuli.items is not None and "object" in stimuli.items:
        keys["object"] = stimuli.items["object"]
        first = keys.groupby(["category", "object"])["row"].transform("first")
        firsts.append(np.where(keys["object"] == "", rows, first))
    links = [np.column_stack([rows, first]) for first in firsts]
    if versions:
        links += [own[_alike(stimuli, own)] for own in members(category)]
    return Labels(tuple(names), category, connected(np.concatenate(links), len(rows)))


def _alike(stimuli: StimulusSet, rows: Ints) -> Ints:
    """The couples among these images whose small grey copies are all but perfectly correlated."""
    names = [stimuli.names[row] for row in rows]
    small = stimuli.map(lambda name: stimuli.picture(name).convert("F").resize(_SMALL_PX), names)
    unit = comparable(np.array([np.asarray(picture) for picture in small]), "correlation")
    return np.argwhere(unit @ unit.T > _SAME_PICTURE_R)


def deal(groups: Ints, strata: Ints, folds: int, rng: np.random.Generator) -> Ints:
    """A fold for each row. Groups are dealt in turn, a stratum at a time, so each is spread out."""
    _, first, index = np.unique(groups, return_index=True, return_inverse=True)
    order = np.lexsort((rng.random(len(first)), strata[first]))
    return np.asarray(np.argsort(order)[index] % folds)
