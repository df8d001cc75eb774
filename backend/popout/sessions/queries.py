"""Questions about a study's sessions."""

from datetime import timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.errors import NotFoundError
from popout.storage.base import now
from popout.storage.tables.sessions import Kind, SessionStatus, StudySession

TRIAL_COUNT = sa.func.coalesce(StudySession.tally["trials"].as_integer(), 0)


def of_kind(study_id: int, *kinds: Kind) -> sa.ColumnElement[bool]:
    return sa.and_(StudySession.study_id == study_id, StudySession.kind.in_(kinds))


def find_session(db: Session, study_id: int, session_id: int) -> StudySession:
    session = db.get(StudySession, session_id)
    if session is None or session.study_id != study_id:
        raise NotFoundError(f"Study {study_id} has no session {session_id}.")
    return session


def places_taken(db: Session, study_id: int, kind: Kind, abandon_after_min: int) -> dict[int, int]:
    """For each share, the sessions that have finished it or are still at work on it."""
    recent = StudySession.last_seen_at > now() - timedelta(minutes=abandon_after_min)
    query = sa.select(StudySession.share, sa.func.count()).where(
        of_kind(study_id, kind),
        StudySession.excluded_reason.is_(None),
        (StudySession.status == SessionStatus.COMPLETE)
        | ((StudySession.status == SessionStatus.ACTIVE) & recent),
    )
    return dict(db.execute(query.group_by(StudySession.share)).all())
