"""Questions about a study's sessions."""

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.errors import NotFoundError
from popout.storage.tables.sessions import Kind, StudySession

TRIAL_COUNT = sa.func.coalesce(StudySession.tally["trials"].as_integer(), 0)
TOOK_PART = (TRIAL_COUNT > 0) | StudySession.trials_erased
"""A session that never sent a trial is no participant, in any count."""


def of_kind(study_id: int, *kinds: Kind) -> sa.ColumnElement[bool]:
    return sa.and_(StudySession.study_id == study_id, StudySession.kind.in_(kinds))


def find_session(db: Session, study_id: int, session_id: int) -> StudySession:
    session = db.get(StudySession, session_id)
    if session is None or session.study_id != study_id:
        raise NotFoundError(f"Study {study_id} has no session {session_id}.")
    return session
