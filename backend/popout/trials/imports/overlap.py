"""Telling trials that were sent again from a person's further session."""

from collections.abc import Iterable, Iterator

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout_analysis.reading import TrialBlocks, blocks
from popout_analysis.reading.table import kept_rows, places_in, row_hashes
from popout_stimuli.tables.spool import Spool

# What a trial is known by. A condition may be filled in from other files, so it is no part of that.
_IDENTITY = (
    *("participant", "target", "distractor", "correct", "dissimilarity"),
    *("observer", "item", "response", "rt_s"),
)
_NO_MARKS = pd.DataFrame(np.empty(0, [("hash", np.uint64), ("person", np.intp), ("row", np.int64)]))


def not_sent_before(
    new: TrialBlocks, earlier: Iterable[pd.DataFrame], earlier_rows: int, people: list[str]
) -> TrialBlocks:
    """`new` without the rows that repeat `earlier`. `people` are those whom both may have.

    Two sessions can share a trial by chance. So a person's trials are repeats only where one set
    holds the whole of the other: the same file again, a part of it, or the file after it grew.
    """
    names, person = pd.Index(people), new.person_column
    # Equal trials have equal hashes, so they meet on one pile.
    spool, count = Spool(), np.uint64(max(new.rows, earlier_rows) // blocks.PILE_ROWS + 1)
    ours, theirs = (
        spool.deal((one, one["hash"].to_numpy() % count) for one in _marks(frames, person, names))
        for frames in (new, earlier)
    )
    matched = np.zeros(new.rows, dtype=bool)
    now, before, both = np.zeros((3, len(names)), dtype=np.int64)
    for pile in ours.keys() | theirs.keys():
        own, other = (
            pd.concat([_NO_MARKS, *(take() for take in side.get(pile, ()))])
            for side in (ours, theirs)
        )
        same = own[_numbered(own).isin(_numbered(other)).to_numpy()]
        matched[same["row"]] = True
        for total, marks in ((now, own), (before, other), (both, same)):
            total += np.bincount(marks["person"], minlength=len(names))
    whole = (both > 0) & ((both == now) | (both == before))
    if not whole.any():
        return new
    kept = (
        kept_rows(block, ~(matched[rows] & whole[places_in(names, block[person])]))
        for block, rows in _with_rows(new)
    )
    return TrialBlocks.of(kept, new.spool, new)


def _with_rows(frames: Iterable[pd.DataFrame]) -> Iterator[tuple[pd.DataFrame, NDArray[np.int64]]]:
    start = 0
    for frame in frames:
        yield frame, np.arange(start, start := start + len(frame))


def _marks(frames: Iterable[pd.DataFrame], person: str, names: pd.Index) -> Iterator[pd.DataFrame]:
    """The hash, person and place of each row that is one of these people's."""
    for frame, rows in _with_rows(frames):
        who = places_in(names, frame[person])
        if (theirs := who >= 0).any():
            identity = frame.loc[theirs, [name for name in _IDENTITY if name in frame]]
            marks = {"hash": row_hashes(identity), "person": who[theirs], "row": rows[theirs]}
            yield pd.DataFrame(marks)


def _numbered(marks: pd.DataFrame) -> "pd.Series[int]":
    """Each hash, plus how many equal ones came before it."""
    return marks["hash"] + marks.groupby("hash", sort=False).cumcount().astype(np.uint64)
