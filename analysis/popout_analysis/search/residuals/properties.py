"""What can be said of a pair from its two images, and from the item table."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from popout_analysis.models.symmetry.scores import pair_strength, upright_scores
from popout_analysis.search.structure.parts import part_codes
from popout_analysis.stats.arrays import Bools, Floats, Ints, ratio
from popout_stimuli.ground import object_mask
from popout_stimuli.names import NameIndex
from popout_stimuli.sets import StimulusSet

# A quantity that any pairs of the items have, so that the items can be permuted.
Amount = Callable[[Ints], Floats]
# The columns in which two items may be alike, and the name of that relation.
_ALIKE = {"object": "view", "shape": "shape", "texture": "texture", "category": "category"}


def symmetry(stimuli: StimulusSet) -> Amount:
    """The larger of a pair's mean vertical and mean horizontal symmetry."""
    return partial(pair_strength, upright_scores(stimuli))


def area_ratio(stimuli: StimulusSet) -> Amount:
    """The larger object's area over the smaller's, in pixels that are not background."""
    background = stimuli.background
    masks = stimuli.map(lambda name: object_mask(stimuli.picture(name), background).histogram())
    areas = np.array([counts[255] for counts in masks], dtype=float)
    return lambda pairs: ratio(np.maximum(*areas[pairs.T]), np.minimum(*areas[pairs.T]))


def shared_parts(items: pd.DataFrame, pairs: Ints) -> Floats | None:
    """How many parts two objects have in common, at either end. None without parts."""
    if (codes := part_codes(items)) is None:
        return None
    (a, b), (c, d) = codes.parts[pairs[:, 0]].T, codes.parts[pairs[:, 1]].T
    count = np.maximum((a == c) * 1 + (b == d), (a == d) * 1 + (b == c))
    return np.where((a >= 0) & (c >= 0), count, np.nan)


def relations(items: pd.DataFrame, pairs: Ints) -> dict[str, Bools]:
    """For each relation that the item table gives, the pairs that have it.

    Two images of one `object` are views of it, unless one is the `mirror_of` the other.
    """
    found, mirrored = {}, np.zeros(len(pairs), dtype=bool)
    if "mirror_of" in items:
        index = NameIndex(items["item"], "the item table")
        originals = [name and index.find(name) for name in items["mirror_of"]]
        original = pd.Index(items["item"]).get_indexer(pd.Index(originals, dtype="str"))
        found["mirror image"] = mirrored = (original[pairs] == pairs[:, ::-1]).any(axis=1)
    for column, relation in _ALIKE.items():
        if column in items:
            one, other = items[column].to_numpy()[pairs].T
            alike = (one == other) & (one != "")
            found[relation] = alike & ~mirrored if column == "object" else alike
    return found
