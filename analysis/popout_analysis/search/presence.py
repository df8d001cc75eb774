"""Whether a trial had a target, in the words that experimenters use for that."""

from typing import Any

import numpy as np
import pandas as pd

from popout_analysis.reading.sheet import truth_of
from popout_analysis.stats.arrays import Bools, Floats
from popout_stimuli.tables import column_key

PRESENT = "target_present"
_WORDS = {
    **dict.fromkeys(("present", "target_present", "p", "tp"), 1),
    **dict.fromkeys(("absent", "target_absent", "a", "ta", "none"), 0),
}


def presence_of(text: pd.Categorical[Any]) -> Floats:
    """1 for present, 0 for absent, NaN for a missing value, and -1 for anything else."""
    worded = np.array([_WORDS.get(column_key(one), -1) for one in text.categories], float)
    return np.where(worded[text.codes] < 0, truth_of(text), worded[text.codes])


def target_present(frame: pd.DataFrame) -> Bools:
    """Which trials have a target: all but those that say otherwise."""
    if PRESENT not in frame:
        return np.ones(len(frame), dtype=bool)
    text: pd.Categorical = pd.Categorical(frame[PRESENT].astype("str").fillna("").array)
    return np.asarray(presence_of(text) != 0)
