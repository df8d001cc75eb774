"""Telling trials that were sent again from a person's further session."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from popout_analysis.reading import ReadOptions, TrialFormat, TrialTable
from popout_analysis.reading.format import FLAGS
from popout_analysis.reading.pooling import pooled
from popout_analysis.reading.table import join, row_hashes

_RUN = 5  # so many trials, with the same times in the same order, are no chance


class Overlap(NamedTuple):
    """Rows of a new file, compared with an earlier import."""

    identical: NDArray[np.bool_]
    repeats: NDArray[np.bool_]  # those of them that were sent before, and are no chance
    remarked: int  # how many of the repeats are now marked otherwise, as practice for instance


def overlap(new: pd.DataFrame, earlier: pd.DataFrame, trial_format: TrialFormat) -> Overlap:
    """The rows of `new` that repeat `earlier`. Both have the same columns and spellings.

    Two sessions can share a trial by chance. So a person's trials are repeats only where one set
    holds the whole of the other (the same file, a part of it, or the file after it grew), or
    where a run of timed trials is in both.
    """
    # Trials that differ in a fact are different trials, but either file may lack that fact.
    texts = new.select_dtypes("category").columns.difference(list(trial_format.identity))
    facts = [name for name in texts if (new[name] != "").any() and (earlier[name] != "").any()]
    known_by = [name for name in trial_format.identity if name in new]
    ours, theirs = (row_hashes(one[known_by + facts]) for one in (new, earlier))
    matched = _numbered(ours).isin(_numbered(theirs)).to_numpy()
    who, whose = new[trial_format.person], earlier[trial_format.person]
    counts = {"now": who, "both": who[matched], "before": whose}
    trials = pd.DataFrame({name: people.value_counts() for name, people in counts.items()})
    whole = trials.index[(trials["both"] == trials["now"]) | (trials["both"] == trials["before"])]
    repeats = matched & who.isin(whole).to_numpy()
    if "rt_s" in new and (matched & ~repeats).any():
        repeats |= matched & _in_shared_run(ours, theirs, new["rt_s"].to_numpy())
    marked = [*known_by, *facts, *(flag for flag in FLAGS if flag in new)]
    now, before = (_numbered(row_hashes(one[marked])) for one in (new[repeats], earlier))
    return Overlap(matched, repeats, int((~now.isin(before)).sum()))


def _in_shared_run(
    ours: NDArray[np.uint64], theirs: NDArray[np.uint64], rt_s: NDArray[np.float64]
) -> NDArray[np.bool_]:
    """The rows in a run that both have, of trials whose times vary."""
    if min(len(ours), len(theirs)) < _RUN:
        return np.zeros(len(ours), dtype=bool)
    one, other = (row_hashes(pd.DataFrame(sliding_window_view(h, _RUN))) for h in (ours, theirs))
    times = np.sort(sliding_window_view(rt_s, _RUN))
    starts = pd.Series(one).isin(other) & ((np.diff(times) > 0).sum(axis=1) >= _RUN - 2)
    return np.convolve(starts.astype(int), np.ones(_RUN)) > 0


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


def _numbered(hashes: NDArray[np.uint64]) -> pd.Series[int]:
    """Each hash, plus how many equal ones came before it."""
    series = pd.Series(hashes)
    return series + series.groupby(hashes, sort=False).cumcount().astype(np.uint64)
