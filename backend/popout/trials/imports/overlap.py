"""Telling trials that were sent again from a person's further session."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout_analysis.reading import ReadOptions, TrialFormat, TrialTable
from popout_analysis.reading.pooling import pooled
from popout_analysis.reading.table import join, row_hashes


def sent_before(
    new: pd.DataFrame, earlier: pd.DataFrame, trial_format: TrialFormat
) -> NDArray[np.bool_]:
    """The rows of `new` that repeat `earlier`. Both have the same columns and spellings.

    Two sessions can share a trial by chance. So a person's trials are repeats only where one set
    holds the whole of the other: the same file again, a part of it, or the file after it grew.
    """
    # Trials that differ in a fact are different trials, but either file may lack that fact.
    texts = new.select_dtypes("category").columns.difference(list(trial_format.identity))
    facts = [name for name in texts if (new[name] != "").any() and (earlier[name] != "").any()]
    known_by = [name for name in trial_format.identity if name in new]
    ours, theirs = (_numbered(row_hashes(one[known_by + facts])) for one in (new, earlier))
    matched = ours.isin(theirs).to_numpy()
    who, whose = new[trial_format.person], earlier[trial_format.person]
    counts = {"now": who, "both": who[matched], "before": whose}
    trials = pd.DataFrame({name: people.value_counts() for name, people in counts.items()})
    whole = trials.index[(trials["both"] == trials["now"]) | (trials["both"] == trials["before"])]
    return np.asarray(matched & who.isin(whole).to_numpy())


def is_another_experiment(
    new: pd.DataFrame, earlier: Iterable[pd.DataFrame], trial_format: TrialFormat
) -> bool:
    """Whether the reader, given these together, would not take one name for one person."""
    ours = TrialTable(frame=new, files=("new",))
    theirs = [
        TrialTable(frame=one, files=("earlier",)) for one in earlier if "experiment" not in one
    ]
    if "experiment" in new or not theirs:
        return False
    return "experiment" in pooled([join(theirs), ours], trial_format, ReadOptions()).frame


def _numbered(hashes: NDArray[np.uint64]) -> "pd.Series[int]":
    """Each hash, plus how many equal ones came before it."""
    series = pd.Series(hashes)
    return series + series.groupby(hashes, sort=False).cumcount().astype(np.uint64)
