"""The two parts of each object, from the item table."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from popout_analysis.stats.arrays import Ints
from popout_analysis.stats.ordering import natural_order


@dataclass(frozen=True)
class PartCodes:
    """`parts` is [item, 2], as indices into `names` and `sets`; -1 for an item that lacks one.

    The same name in two sets is two parts. `sets` is blank where the table has no such column.
    """

    parts: Ints
    names: tuple[str, ...]
    sets: tuple[str, ...]


def part_codes(items: pd.DataFrame) -> PartCodes | None:
    """Number the parts in `part_1` and `part_2`. None if no item has both."""
    if not {"part_1", "part_2"} <= set(items):
        return None
    named = items[["part_1", "part_2"]].to_numpy()
    complete = (named != "").all(axis=1)
    if not complete.any():
        return None
    sets = items["set"].to_numpy() if "set" in items else np.full(len(items), "")
    keys = [
        (str(s), str(p))
        for s, two in zip(sets[complete], named[complete], strict=True)
        for p in two
    ]
    distinct = sorted(set(keys), key=lambda key: (key[0], natural_order(key[1])))
    number = {key: index for index, key in enumerate(distinct)}
    parts = np.full(named.shape, -1, dtype=np.intp)
    parts[complete] = np.reshape([number[key] for key in keys], (-1, 2))
    return PartCodes(parts, tuple(name for _, name in distinct), tuple(s for s, _ in distinct))
