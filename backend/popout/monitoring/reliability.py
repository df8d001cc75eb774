"""Reliability so far. It takes every trial, so that of a large study is left to the worker."""

import dataclasses
import threading
from datetime import timedelta

import sqlalchemy as sa
from cachetools import LRUCache, cached
from sqlalchemy.orm import Session

from popout.errors import ConflictError
from popout.jobs import service as jobs
from popout.jobs.attempts import Attempt
from popout.monitoring.schemas import ReliabilityOut
from popout.paradigms.registry import get_paradigm
from popout.storage.base import now
from popout.storage.database import lock
from popout.storage.tables.accounts import Account
from popout.storage.tables.jobs import UNFINISHED, Job, Queue
from popout.storage.tables.studies import Study
from popout.trials import query
from popout.trials.import_store import imported_count
from popout.trials.participants import Participants
from popout.web.schemas import validated
from popout_analysis.search.reliability import Reliability
from popout_stimuli.errors import InputError

KIND = "reliability"
QUEUE = Queue.STATISTICS
AT_ONCE_TRIALS = 20_000
# While trials keep arriving, every estimate is stale by the time that it is done.
REST = timedelta(seconds=30)


def so_far(
    db: Session,
    study: Study,
    participants: Participants,
    target: float,
    asked_by: Account | None = None,
) -> ReliabilityOut:
    """The latest estimate. If it is the worker's and is stale, `asked_by` queues another."""
    if get_paradigm(study.paradigm).reliability is None:
        raise ConflictError(f"Reliability is not estimated for {study.paradigm} studies.")
    fingerprint = query.fingerprint(db, study.id, participants)
    if query.count_trials(db, study, participants) + imported_count(db, study.id) <= AT_ONCE_TRIALS:
        found = _remembered(db, study, participants, fingerprint)
        return _described(found, target, stale=False, pending=False)
    last, pending = _jobs(db, study, participants)
    outcome = last.outcome if last else None
    stale = outcome is None or outcome["fingerprint"] != fingerprint
    rested = last is None or last.finished_at is None or last.finished_at + REST <= now()
    if asked_by and stale and rested and not pending:
        _request(db, asked_by, study, participants)
        pending = True
    if outcome:
        found = validated(Reliability, outcome["reliability"])
    elif pending:
        found = Reliability(participants=0, reason="the worker is reading the trials")
    else:
        reason = last.message if last else "this study is large, so it waits to be asked for"
        found = Reliability(participants=0, reason=reason.rstrip("."))
    return _described(found, target, stale=stale, pending=pending)


def run(attempt: Attempt) -> None:
    """The worker's side. Only the newest estimate is kept."""
    participants = attempt.job.request["participants"]
    with attempt.storage.snapshot() as db:
        study = db.get(Study, attempt.job.study_id)
        if study is None:
            return  # and the job went with it
        fingerprint = query.fingerprint(db, study.id, participants)
        found = dataclasses.asdict(_measured(db, study, participants))
    with attempt.storage.transaction() as db:
        db.execute(sa.delete(Job).where(_about(study, participants), Job.id < attempt.job.id))
        attempt.finish(db, {"fingerprint": fingerprint, "reliability": found})


def _about(study: Study, participants: Participants) -> sa.ColumnElement[bool]:
    whose = Job.request["participants"].as_string() == participants
    return sa.and_(Job.kind == KIND, Job.study_id == study.id, whose)


def _jobs(db: Session, study: Study, participants: Participants) -> tuple[Job | None, bool]:
    """The last one that ended, and whether another is under way."""
    own = sa.select(Job).where(_about(study, participants)).order_by(Job.id)
    found = db.scalars(own.execution_options(populate_existing=True)).all()
    ended = [job for job in found if job.status not in UNFINISHED]
    return ended[-1] if ended else None, len(ended) < len(found)


def _request(db: Session, account: Account, study: Study, participants: Participants) -> None:
    lock(db, study)  # so that two people who ask together share one job
    if not _jobs(db, study, participants)[1]:
        wanted = {"participants": participants}
        jobs.enqueue(db, KIND, QUEUE, wanted, owner_id=account.id, study_id=study.id)


@cached(
    LRUCache(256),
    key=lambda db, study, *state: (study.code, *state),
    condition=threading.Condition(),
)
def _remembered(
    db: Session, study: Study, participants: Participants, fingerprint: str
) -> Reliability:
    return _measured(db, study, participants)


def _measured(db: Session, study: Study, participants: Participants) -> Reliability:
    measure = get_paradigm(study.paradigm).reliability
    assert measure is not None  # or it would not have been asked for
    try:
        frame = query.study_trials(db, study, participants).frame
        if len(frame):
            return measure(frame)
    except InputError as error:  # Trials that cannot be analysed must not take the page with them.
        return Reliability(participants=0, reason=str(error).rstrip("."))
    return Reliability(participants=0, reason="there are no trials")


def _described(found: Reliability, target: float, *, stale: bool, pending: bool) -> ReliabilityOut:
    needed = found.participants_needed(target)
    return ReliabilityOut(
        participants=found.participants,
        split_half_r=found.split_half_r,
        corrected_r=found.corrected_r,
        corrected_interval=found.corrected_interval,
        reason=found.reason,
        target=target,
        more_participants=None if needed is None else max(0, needed - found.participants),
        stale=stale,
        pending=pending,
    )
