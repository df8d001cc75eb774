"""Telling trials that were sent again from a person's further session."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

# What a trial is known by. A condition may be filled in from other files, so it is no part of that.
_IDENTITY = (
    *("participant", "target", "distractor", "correct", "dissimilarity"),
    *("observer", "item", "response", "rt_s"),
)


def sent_before(new: pd.DataFrame, earlier: pd.DataFrame, person: str) -> NDArray[np.bool_]:
    """The rows of `new` that repeat `earlier`.

    Two sessions can share a trial by chance. So a person's trials are repeats only where one set
    holds the whole of the other: the same file again, a part of it, or the file after it grew.
    """
    matched = pd.Series(_keys(new)).isin(_keys(earlier)).to_numpy()
    people = new[person]
    now, before = people.value_counts().to_dict(), earlier[person].value_counts().to_dict()
    matches = people[matched].value_counts().items()
    whole = [name for name, count in matches if count in (now[name], before.get(name))]
    return matched & people.isin(whole).to_numpy()


def _keys(frame: pd.DataFrame) -> NDArray[np.uint64]:
    """A hash of each row, and of how many equal rows came before it."""
    columns = frame[[name for name in _IDENTITY if name in frame]].round(9)
    hashes = pd.util.hash_pandas_object(columns, index=False)
    earlier = hashes.groupby(hashes, sort=False).cumcount()
    return np.asarray(hashes + earlier.astype(np.uint64), dtype=np.uint64)
