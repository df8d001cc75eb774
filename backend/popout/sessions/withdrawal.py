"""Erasing a participant who withdraws."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts import audit
from popout.accounts.tables import Account
from popout.analyses.service import erase_results
from popout.recruiting.tables import Recruit
from popout.sessions.tables import Kind, SessionRecord, SessionRun, SessionStatus, StudySession
from popout.storage.base import now
from popout.storage.database import lock
from popout.studies.tables import Study
from popout.trials.tables import RefusedUpload, Trial


def withdraw(db: Session, session_id: int, by: Account | None = None) -> StudySession:
    """Erase their trials, answers and IDs, and the study's results, which may hold their rows.

    What stays is the record of consent, and the status that makes late uploads be discarded.
    """
    session = db.get_one(StudySession, session_id)
    lock(db, db.get_one(Study, session.study_id))  # always before its sessions, against deadlock
    lock(db, session)
    if session.status == SessionStatus.WITHDRAWN:
        return session
    if session.kind != Kind.PREVIEW and session.tally.get("trials"):
        since = session.started_at if session.kind == Kind.REAL else None
        erase_results(db, session.study_id, since)
    for table in (Trial, RefusedUpload, SessionRun):
        db.execute(sa.delete(table).filter_by(session_id=session.id))
    db.execute(sa.update(SessionRecord).filter_by(session_id=session.id).values(answers={}))
    db.execute(
        sa.update(Recruit).filter_by(session_id=session.id).values(recruiter_id=None, details={})
    )
    session.status, session.ended_at, session.excluded_reason = SessionStatus.WITHDRAWN, now(), None
    session.tally, session.slots = {}, bytes(len(session.slots))
    audit.record(db, by, "session.withdraw", session.study_id, participant=session.participant)
    return session
