from typing import Annotated

from fastapi import APIRouter, Depends, Query
from fastapi.responses import StreamingResponse

from popout.accounts import audit
from popout.accounts.access import CurrentAccount
from popout.erasure import withdraw
from popout.errors import ForbiddenError
from popout.monitoring import listings, overview, reliability, sessions
from popout.monitoring.schemas import (
    Exclusion,
    Overview,
    ReliabilityOut,
    SessionDetail,
    SessionOut,
    TrialOut,
)
from popout.paradigms.records import Phase
from popout.sessions.queries import find_session
from popout.storage.tables.sessions import Kind, StudySession
from popout.storage.tables.studies import Role
from popout.studies.access import EditableStudy, OwnedStudy, ReadableStudy, StudyRole
from popout.trials.exports.frames import documented, frame_response
from popout.trials.exports.options import TableFormat
from popout.trials.participants import Participants
from popout.web.dependencies import Database, Id
from popout.web.paging import Page, Paging


def _named_session(study: ReadableStudy, session_id: Id, db: Database) -> StudySession:
    return find_session(db, study.id, session_id)


NamedSession = Annotated[StudySession, Depends(_named_session)]
Target = Annotated[float, Query(gt=0, le=0.999, description="The corrected r to aim for.")]

router = APIRouter(prefix="/studies/{study_id}", tags=["Monitoring"])


@router.get("/progress")
def study_progress(study: ReadableStudy, db: Database, kind: Kind = Kind.REAL) -> Overview:
    """Who is where, accuracy, timing quality, missing uploads and coverage."""
    return overview.overview(db, study, kind)


@router.get("/reliability")
def study_reliability(
    study: ReadableStudy,
    account: CurrentAccount,
    db: Database,
    participants: Participants = "real",
    target: Target = 0.9,
) -> ReliabilityOut:
    """Split-half reliability so far. In a large study the worker makes it: see `pending`."""
    return reliability.so_far(db, study, participants, target, account)


@router.get("/sessions")
def list_sessions(
    study: ReadableStudy, db: Database, paging: Paging, kind: Kind = Kind.REAL
) -> Page[SessionOut]:
    """The study's sessions, oldest first."""
    query = overview.sessions_query(study, kind)
    return paging.fetch(db, query, StudySession.id, sessions.describer(db, study))


@router.get("/sessions/{session_id}")
def get_session(
    study: ReadableStudy, session: NamedSession, role: StudyRole, db: Database
) -> SessionDetail:
    """One session, with its consent, answers, page loads and refused uploads."""
    return sessions.detail(db, study, session, role)


@router.put("/sessions/{session_id}/exclusion", status_code=204)
def exclude_participant(
    _: EditableStudy, session: NamedSession, body: Exclusion, account: CurrentAccount, db: Database
) -> None:
    """Leave a participant out of analyses. Their trials are kept, and their place is freed."""
    sessions.set_exclusion(db, account, session, body.reason)


@router.delete("/sessions/{session_id}/exclusion", status_code=204)
def include_participant(
    _: EditableStudy, session: NamedSession, account: CurrentAccount, db: Database
) -> None:
    """Undo an exclusion."""
    sessions.set_exclusion(db, account, session, None)


@router.post("/sessions/{session_id}/withdrawal", status_code=204)
def withdraw_participant(
    _: OwnedStudy, session: NamedSession, account: CurrentAccount, db: Database
) -> None:
    """Erase a participant's data for good, as when they ask for it by letter."""
    withdraw(db, session.id, account)


@router.get("/sessions/{session_id}/trials")
def list_session_trials(session: NamedSession, db: Database, paging: Paging) -> Page[TrialOut]:
    """Every attempt in one session, in the order they were run."""
    return listings.session_trial_page(db, paging, session)


@router.get("/trials")
def list_trials(
    study: ReadableStudy,
    db: Database,
    paging: Paging,
    kind: Kind = Kind.REAL,
    phase: Phase | None = None,
    correct: bool | None = None,
) -> Page[TrialOut]:
    """Collected trials as they are stored. An export is the quick way to get them all.

    With a filter, a page may be short or empty. Go on until `next_cursor` is null.
    """
    return listings.trial_page(db, paging, overview.sessions_query(study, kind), phase, correct)


@router.get("/participants", **documented())
def export_participants(
    study: ReadableStudy,
    role: StudyRole,
    account: CurrentAccount,
    db: Database,
    kind: Kind = Kind.REAL,
    recruiter_ids: bool = False,
    table_format: Annotated[TableFormat, Query(alias="format")] = "csv",
) -> StreamingResponse:
    """A table of participants, with their answers. Only editors may ask for recruiters' IDs."""
    if recruiter_ids and not role.includes(Role.EDITOR):
        raise ForbiddenError("Analysts may not see recruiters' IDs.")
    table = listings.participant_table(db, study, kind, recruiter_ids=recruiter_ids)
    audit.record(db, account, "participants.export", study.id, recruiter_ids=recruiter_ids)
    return frame_response(table, table_format, f"{study.name}-participants")
