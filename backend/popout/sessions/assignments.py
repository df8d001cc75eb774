"""From a participant's token to their session's plan."""

from dataclasses import dataclass

from fastapi import Request
from sqlalchemy.orm import Session

from popout.accounts.credentials import digest
from popout.errors import ConflictError, NotSignedInError
from popout.paradigms.interface import Design
from popout.paradigms.plans import SlotTable
from popout.storage.tables.sessions import Kind, SessionRecord, SessionToken, StudySession
from popout.storage.tables.studies import Study
from popout.studies.designs import design_digest, design_of

UNKNOWN_TOKEN = "This needs a participant's token, and no session has this one."


@dataclass(frozen=True)
class Assignment:
    """All about a session that never changes, and so may be cached."""

    session_id: int
    study_id: int
    stimulus_set_id: int
    design_digest: str
    design: Design
    plan: SlotTable


def bearer_token(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer" or not token:
        raise NotSignedInError(UNKNOWN_TOKEN)
    return token


def find_assignment(db: Session, token: str) -> Assignment:
    found = db.get(SessionToken, digest(token))
    if found is None:
        raise NotSignedInError(UNKNOWN_TOKEN)
    return assignment_of(db, db.get_one(StudySession, found.session_id))


def assignment_of(db: Session, session: StudySession) -> Assignment:
    study = db.get_one(Study, session.study_id)
    if session.kind != Kind.REAL and session.design != design_digest(study):
        raise ConflictError("The study has changed since this preview began. Start a new one.")
    design = design_of(db, study)
    assert study.stimulus_set_id is not None  # or there would be no design
    plan = SlotTable.from_bytes(db.get_one(SessionRecord, session.id).plan)
    return Assignment(session.id, study.id, study.stimulus_set_id, session.design, design, plan)
