"""How precise a study's result is so far, and closing the study when that is enough."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import Field
from sqlalchemy.orm import Session

from popout.accounts import audit
from popout.errors import ConflictError, ThrottledError
from popout.jobs.attempts import Attempt
from popout.monitoring import latest
from popout.monitoring.latest import Latest
from popout.storage.database import Storage, lock
from popout.storage.tables.accounts import Account, AuditEntry
from popout.storage.tables.studies import Member, Role, Status, Study
from popout.studies.designs import design_of
from popout.trials import query
from popout.trials.participants import Participants
from popout.web.schemas import Out
from popout_analysis.analysis import Dataset
from popout_analysis.planning.progress import GAUGES
from popout_analysis.planning.questions import FEWEST
from popout_stimuli.errors import InputError

KIND = "precision"
REST = timedelta(seconds=30)
_REST_AFTER_FAILURE = timedelta(hours=1)
_RESTS_FOR_EACH_RUN = 5  # so that a study takes at most a sixth of a worker's time
_REACHED = "study.target_reached"


class PrecisionOut(Out):
    title: str = Field(examples=["Accuracy of the estimates"])
    measure: str = Field(examples=["Expected r"])
    meaning: str
    value: float | None = Field(examples=[0.86])
    """For search, the estimates' expected r. For recognition, the width of kappa's interval."""
    participants: int = Field(examples=[12])
    reason: str | None
    """Why there is no value."""
    target: float | None = Field(examples=[0.9])
    """The value at which real participants close the study."""
    stale: bool
    """Whether the trials have changed since."""
    pending: bool
    """Whether the worker is making a newer one. Ask again until this is false."""


def is_measured(study: Study) -> bool:
    return study.paradigm in GAUGES


def so_far(
    db: Session, study: Study, participants: Participants, asked_by: Account | None = None
) -> PrecisionOut:
    """The worker's latest figure. If it is stale, `asked_by` queues another."""
    if not is_measured(study):
        raise ConflictError(f"Precision is not measured for {study.paradigm} studies.")
    found, gauge = latest.find(db, KIND, study, participants), GAUGES[study.paradigm]
    if asked_by and found.stale and not found.pending and found.is_older_than(REST):
        found = latest.request(db, KIND, study, participants, asked_by.id)
    reason = found.job.message if found.job else "It waits to be asked for."
    nothing = _nothing("The worker is reading the trials." if found.pending else reason)
    return PrecisionOut(
        title=gauge.title,
        measure=gauge.measure,
        meaning=gauge.meaning,
        **(found.outcome[KIND] if found.outcome else nothing),
        target=study.recruiting.get("close_at") if participants == "real" else None,
        stale=found.stale,
        pending=found.pending,
    )


def run(attempt: Attempt) -> None:
    latest.renew(attempt, _measured)


def _measured(db: Session, study: Study, participants: Participants) -> dict[str, Any]:
    try:
        frame = query.study_trials(db, study, participants).frame
        if frame.empty:
            return _nothing("There are no trials.")
        # A study that only holds imports has no pairs but those that they measured.
        design = design_of(db, study) if query.count_trials(db, study, participants) else None
        names, units = (design.names, design.units) if design else ((), None)
        people, value = GAUGES[study.paradigm].of(Dataset(trials=frame), names, units)
    except InputError as error:
        return _nothing(str(error))
    return {"value": value, "participants": people, "reason": None}


def _nothing(reason: str) -> dict[str, Any]:
    return {"value": None, "participants": 0, "reason": reason}


def watch(storage: Storage) -> None:
    """Close each open study that has reached its target, and keep the others' figures fresh."""
    aiming = Study.recruiting["close_at"].as_float().is_not(None)
    with storage.session() as db:
        watched = sa.select(Study.id).where(aiming, Study.paradigm.in_(GAUGES))
        study_ids = db.scalars(watched.where(Study.status == Status.OPEN)).all()
    for study_id in study_ids:
        with suppress(ThrottledError), storage.transaction() as db:
            if study := db.get(Study, study_id):
                _watch(db, study)


def _watch(db: Session, study: Study) -> None:
    found = latest.find(db, KIND, study, "real")
    if _has_reached(db, study, found):
        lock(db, study)
        if study.status is Status.OPEN and _has_reached(db, study, found):
            study.status = Status.CLOSED
            audit.record(db, None, _REACHED, study.id, target=study.recruiting["close_at"])
    elif found.stale and not found.pending and found.is_older_than(_rest(found)):
        owners = sa.select(Member.account_id).filter_by(study_id=study.id, role=Role.OWNER)
        if owner_id := db.scalar(owners.order_by(Member.account_id)):
            latest.request(db, KIND, study, "real", owner_id)


def _rest(found: Latest) -> timedelta:
    job = found.job
    if job and job.outcome and job.started_at and job.finished_at:
        return max(REST, _RESTS_FOR_EACH_RUN * (job.finished_at - job.started_at))
    return _REST_AFTER_FAILURE


def _has_reached(db: Session, study: Study, found: Latest) -> bool:
    """While trials arrive every figure is stale, so a new one counts. A target closes a study only
    once, since whoever opens it again wants more."""
    target = study.recruiting.get("close_at")
    if not (target and found.outcome) or (found.stale and found.is_older_than(REST)):
        return False
    figure = found.outcome[KIND]
    if figure["participants"] < FEWEST or not GAUGES[study.paradigm].reaches(
        figure["value"], target
    ):
        return False
    earlier = sa.select(AuditEntry.details).filter_by(study_id=study.id, action=_REACHED)
    return all(details["target"] != target for details in db.scalars(earlier))
