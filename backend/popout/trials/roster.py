"""Who is in a study's imports, and which of them are excluded. Listing them reads no trial."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import sqlalchemy as sa
from numpy.typing import NDArray
from sqlalchemy.orm import Session

from popout.storage.tables.imports import Import, ImportExclusion, ImportState
from popout_analysis.reading import TrialFormat


class Identity(NamedTuple):
    """Two experiments' `s01` are two people. One person may be in several imports."""

    participant: str
    experiment: str


@dataclass(frozen=True, kw_only=True)
class Person:
    """`import_id` and `number` are their first import, and their place in its roster."""

    import_id: int
    number: int
    participant: str
    experiment: str
    simulated: bool
    trials: int
    scored: int  # neither practice nor spoiled, and marked as right or wrong
    correct: int
    timed: int  # neither practice, spoiled nor wrong, and with a response time
    rt_s: float  # the sum over those
    excluded_reason: str | None

    @property
    def accuracy(self) -> float | None:
        return self.correct / self.scored if self.scored else None

    @property
    def mean_rt_s(self) -> float | None:
        return self.rt_s / self.timed if self.timed else None


_SUMS = ("trials", "scored", "correct", "timed", "rt_s")


def of_trials(trials: pd.DataFrame, trial_format: TrialFormat) -> list[dict[str, Any]]:
    """An import's roster: each person's totals. Models are no participants."""
    if trials.empty:
        return []
    no, unknown = pd.Series(False, trials.index), pd.Series(np.nan, trials.index)
    sound = ~(trials.get("practice", no) | trials.get("spoiled", no))
    correct, rt_s = _correctness(trials, unknown), trials.get("rt_s", unknown)
    timed = sound & (correct != 0) & rt_s.notna()
    each = _identities(trials, trial_format).assign(
        simulated=trials.get("simulated", no),
        trials=1,
        scored=sound & correct.notna(),
        correct=sound & (correct == 1),
        timed=timed,
        rt_s=rt_s.where(timed, 0),
    )
    totals = each[trial_format.by_people(trials)].groupby([*Identity._fields], observed=True).sum()
    rows = totals.astype({"simulated": bool}).reset_index().to_dict("records")
    return [{str(name): value for name, value in row.items()} for row in rows]


def _correctness(trials: pd.DataFrame, unknown: pd.Series[float]) -> pd.Series[float]:
    if {"response", "category"} <= set(trials):
        return (trials["response"].astype("str") == trials["category"].astype("str")).astype(float)
    marks = trials.get("correct", unknown)
    return marks.astype(float) if marks.dtype.kind in "bif" else unknown


def _identities(trials: pd.DataFrame, trial_format: TrialFormat) -> pd.DataFrame:
    who = {"participant": trials[trial_format.person], "experiment": trials.get("experiment", "")}
    return pd.DataFrame(who)


def people(db: Session, study_id: int) -> dict[Identity, Person]:
    """Everyone in the imports that count, in the order of their import."""
    stored = sa.select(Import.id, Import.roster).filter_by(
        study_id=study_id, state=ImportState.STORED
    )
    excluded = exclusions(db, study_id)
    found: dict[Identity, Person] = {}
    for import_id, roster in db.execute(stored.order_by(Import.id)):
        for number, row in enumerate(roster or ()):
            who = identity_of(row)
            if known := found.get(who):
                found[who] = replace(known, **{n: getattr(known, n) + row[n] for n in _SUMS})
            else:
                reason = excluded[who].reason if who in excluded else None
                found[who] = Person(
                    import_id=import_id, number=number, excluded_reason=reason, **row
                )
    return found


def identity_of(row: dict[str, Any]) -> Identity:
    return Identity(row["participant"], row["experiment"])


def exclusions(db: Session, study_id: int) -> dict[Identity, ImportExclusion]:
    own = db.scalars(sa.select(ImportExclusion).filter_by(study_id=study_id))
    return {Identity(one.participant, one.experiment): one for one in own}


def rows_of(
    trials: pd.DataFrame, trial_format: TrialFormat, who: Collection[Identity]
) -> NDArray[np.bool_]:
    """Which of the imported trials are these people's."""
    if not who:
        return np.zeros(len(trials), bool)
    return pd.MultiIndex.from_frame(_identities(trials, trial_format)).isin(list(who))
