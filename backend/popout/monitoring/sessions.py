"""How each session is going, read from its tally, and deciding which ones count."""

import math
from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cache
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts import audit
from popout.errors import ConflictError
from popout.monitoring.schemas import RefusedOut, RunOut, SessionDetail, SessionOut, State
from popout.sessions.outcomes import keeps_place
from popout.sessions.totals import SETTLED, SessionTotals, flagged
from popout.storage.base import now
from popout.storage.database import lock
from popout.storage.tables.accounts import Account
from popout.storage.tables.recruiting import Recruit
from popout.storage.tables.sessions import SessionRecord, SessionRun, SessionStatus, StudySession
from popout.storage.tables.studies import Role, Study
from popout.storage.tables.trials import RefusedUpload
from popout.studies.designs import design_of
from popout.studies.invitation import recruiting_of
from popout_analysis.too_fast import is_often_too_fast

GUESSING_MIN_TRIALS = 30
GUESSING_Z = 2.33  # one-sided 1%: of those who only guess, 99 in 100 are flagged
LISTED = 50  # of a session's page loads, and of its refused uploads


def performance(tally: SessionTotals) -> dict[str, Any]:
    """The fields of a `Performance`."""
    return {
        "trials": tally.trials,
        "accuracy": tally.accuracy,
        "mean_rt_s": tally.mean_rt_s,
        "unanswered": tally.unanswered,
        "too_fast": tally.too_fast,
        "spoiled": tally.spoiled,
        "overlaps": tally.overlaps,
        "dropped_frame_trials": tally.dropped_frames,
        "missing": tally.missing,
        "refused": tally.refused,
    }


def is_likely_guessing(tally: SessionTotals, chance: float | None) -> bool:
    """Not reliably above chance, or often too fast to have looked."""
    if tally.sound < GUESSING_MIN_TRIALS:
        return False
    if is_often_too_fast(tally.too_fast, tally.sound):
        return True
    if chance is None or tally.scored < GUESSING_MIN_TRIALS:
        return False
    z = (tally.correct - tally.scored * chance) / math.sqrt(tally.scored * chance * (1 - chance))
    return z < GUESSING_Z


def _state(session: StudySession, silent_since: datetime) -> State:
    status: State = session.status.value
    if status != "active":
        return status
    if session.next_visit_at and session.last_seen_at < session.next_visit_at:
        return "waiting"
    return "abandoned" if session.last_seen_at <= silent_since else status


def describer(db: Session, study: Study) -> Callable[[StudySession], SessionOut]:
    silent_since = now() - timedelta(minutes=recruiting_of(study).abandon_after_min)
    # Only on demand, as a study with no sessions need not have a design.
    chance = cache(lambda: design_of(db, study).chance)

    def describe(session: StudySession) -> SessionOut:
        tally = SessionTotals(**session.tally)
        return SessionOut(
            **performance(tally),
            id=session.id,
            participant=session.participant,
            kind=session.kind,
            state=_state(session, silent_since),
            visits_done=session.visits_done + (session.outcome == SessionStatus.COMPLETE),
            share=session.share,
            started_at=session.started_at,
            last_seen_at=session.last_seen_at,
            next_visit_at=session.next_visit_at,
            block=tally.block,
            done=int(flagged(session.slots, SETTLED).sum()),
            planned=len(session.slots),
            practice_accuracy=tally.practice_accuracy,
            refresh_hz=tally.refresh_hz,
            missed_frame_share=tally.missed_frame_share,
            struggling_computer=tally.struggling,
            likely_guessing=is_likely_guessing(tally, chance()),
            excluded_reason=session.excluded_reason,
        )

    return describe


def detail(db: Session, study: Study, session: StudySession, role: Role) -> SessionDetail:
    record = db.get_one(SessionRecord, session.id)
    recruit = db.get(Recruit, session.id) if role.includes(Role.EDITOR) else None
    runs = sa.select(SessionRun).filter_by(session_id=session.id).order_by(SessionRun.run)
    refused = sa.select(RefusedUpload).filter_by(session_id=session.id)
    refused = refused.order_by(RefusedUpload.received_at).limit(LISTED)
    return SessionDetail(
        **dict(describer(db, study)(session)),
        consent_version=session.consent_version,
        consent_text=record.consent_text,
        answers=record.answers,
        recruiter_id=recruit.recruiter_id if recruit else None,
        runs=[RunOut.model_validate(run) for run in db.scalars(runs.limit(LISTED))],
        refused_uploads=[RefusedOut.model_validate(upload) for upload in db.scalars(refused)],
    )


def set_exclusion(db: Session, account: Account, session: StudySession, reason: str | None) -> None:
    """Leave a participant out of analyses or, with no reason, put them back."""
    lock(db, session)
    if session.status == SessionStatus.WITHDRAWN:
        raise ConflictError(f"{session.participant} has withdrawn, so has no trials to leave out.")
    if reason != session.excluded_reason:
        action = "session.include" if reason is None else "session.exclude"
        why = reason or session.excluded_reason
        audit.record(
            db, account, action, session.study_id, participant=session.participant, reason=why
        )
        session.excluded_reason = reason
        # Someone who is still on their first visit has to get a place again.
        session.has_place = reason is None and keeps_place(session, session.status)
