"""Reliability so far. It takes every trial, so that of a large study is left to the worker."""

import dataclasses
import threading
from datetime import timedelta

from cachetools import LRUCache, cached
from sqlalchemy.orm import Session

from popout.errors import ConflictError
from popout.jobs.attempts import Attempt
from popout.monitoring import latest
from popout.monitoring.schemas import ReliabilityOut
from popout.paradigms.registry import get_paradigm
from popout.storage.tables.accounts import Account
from popout.storage.tables.studies import Study
from popout.trials import query
from popout.trials.import_store import imported_count
from popout.trials.participants import Participants
from popout.web.schemas import validated
from popout_analysis.search.reliability import Reliability
from popout_stimuli.errors import InputError

KIND = "reliability"
QUEUE = latest.QUEUE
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
    if query.count_trials(db, study, participants) + imported_count(db, study.id) <= AT_ONCE_TRIALS:
        found = _remembered(db, study, participants, query.fingerprint(db, study.id, participants))
        return _described(found, target, stale=False, pending=False)
    last = latest.find(db, KIND, study, participants)
    if asked_by and last.stale and not last.pending and last.is_older_than(REST):
        last = latest.request(db, KIND, study, participants, asked_by.id)
    if last.outcome:
        found = validated(Reliability, last.outcome[KIND])
    elif last.pending:
        found = Reliability(participants=0, reason="the worker is reading the trials")
    else:
        reason = (
            last.job.message if last.job else "this study is large, so it waits to be asked for"
        )
        found = Reliability(participants=0, reason=reason.rstrip("."))
    return _described(found, target, stale=last.stale, pending=last.pending)


def run(attempt: Attempt) -> None:
    latest.renew(attempt, lambda *about: dataclasses.asdict(_measured(*about)))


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
