"""From a participant's token to their session's plan."""

from dataclasses import dataclass

from sqlalchemy.orm import Session

from popout.errors import ConflictError
from popout.paradigms.interface import Design
from popout.paradigms.plans import SlotTable
from popout.sessions.tokens import find_token
from popout.storage.tables.sessions import Kind, SessionRecord, SessionStatus, StudySession
from popout.storage.tables.studies import Study
from popout.studies.designs import design_digest, design_of


@dataclass(frozen=True)
class Assignment:
    """All about a session that never changes, and so may be cached."""

    session_id: int
    study_id: int
    stimulus_set_id: int
    design_digest: str
    design: Design
    plan: SlotTable


def find_assignment(db: Session, token: str) -> Assignment:
    return assignment_of(db, db.get_one(StudySession, find_token(db, token).session_id))


def assignment_of(db: Session, session: StudySession) -> Assignment:
    study = db.get_one(Study, session.study_id)
    if session.kind != Kind.REAL and session.design != design_digest(study):
        raise ConflictError("The study has changed since this preview began. Start a new one.")
    if session.status == SessionStatus.WITHDRAWN and session.design != design_digest(study):
        raise ConflictError("This session was withdrawn, and the study has changed since.")
    design = design_of(db, study)
    assert study.stimulus_set_id is not None  # or there would be no design
    plan = SlotTable.from_bytes(db.get_one(SessionRecord, session.id).plan)
    return Assignment(session.id, study.id, study.stimulus_set_id, session.design, design, plan)
