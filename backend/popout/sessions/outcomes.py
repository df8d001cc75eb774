"""How a session ends. It has one outcome, and so one code."""

import numpy as np
import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.sessions import visits
from popout.sessions.assignments import Assignment
from popout.sessions.protocol import Exit
from popout.sessions.recruiters import way_back, way_back_from_visit
from popout.sessions.totals import SETTLED, SessionTotals, flagged
from popout.storage.base import now
from popout.storage.tables.recruiting import Recruit
from popout.storage.tables.sessions import SessionStatus, StudySession
from popout.storage.tables.studies import Study
from popout.storage.tables.trials import Trial
from popout.studies.invitation import recruiting_of

LEAST_UNSPOILED = 0.5
"""Of a phase's slots. Neither spoiling trials nor letting them time out must pay."""


def remaining_slots(assignment: Assignment, session: StudySession) -> int:
    if _failed_practice(assignment, session):
        return 0
    return int(np.count_nonzero(~flagged(session.slots, SETTLED)[: visits.open_slots(session)]))


def earned(db: Session, assignment: Assignment, session: StudySession) -> SessionStatus:
    """The outcome of a session that has no slot left to run, were this visit its last."""
    sound = sa.select(sa.func.count(Trial.slot.distinct())).filter_by(
        session_id=session.id, phase="main", spoiled="", overlap=False
    )
    sound = sound.where(Trial.response.is_not(None))
    needed = LEAST_UNSPOILED * assignment.plan.in_phase("main")[: visits.open_slots(session)].sum()
    if _failed_practice(assignment, session) or db.scalars(sound).one() < needed:
        return SessionStatus.SCREENED_OUT
    return SessionStatus.COMPLETE


def _failed_practice(assignment: Assignment, session: StudySession) -> bool:
    """The page's `order.js` must come to the same conclusion."""
    practice, criterion = assignment.plan.in_phase("practice"), assignment.design.practice_criterion
    if not (criterion and practice.any() and flagged(session.slots, SETTLED)[practice].all()):
        return False
    totals = SessionTotals(**session.tally)
    if totals.practice < LEAST_UNSPOILED * practice.sum():
        return True
    return totals.practice_accuracy is not None and totals.practice_accuracy < criterion


def end(session: StudySession, status: SessionStatus) -> None:
    """Withdrawing afterwards changes the status, but takes back neither the code nor the place."""
    if session.status == SessionStatus.ACTIVE:
        session.outcome = status
        session.has_place = session.has_place and keeps_place(session, status)
    session.status, session.ended_at = status, now()


def keeps_place(session: StudySession, status: SessionStatus) -> bool:
    """A finished visit may have been paid for, like a finished session."""
    has_been = session.visits_done > 0 and status != SessionStatus.SCREENED_OUT
    return has_been or status == SessionStatus.COMPLETE


def exit_of(db: Session, session: StudySession) -> Exit | None:
    if visits.is_too_soon(session):
        return exit_from_visit(db, session)
    if session.status == SessionStatus.ACTIVE:
        return None
    recruit = db.get(Recruit, session.id)
    if recruit is None:
        return Exit()
    recruiting = recruiting_of(db.get_one(Study, session.study_id))
    return way_back(recruiting, recruit.entry, session.outcome, recruit.recruiter_id)


def exit_from_visit(db: Session, session: StudySession) -> Exit:
    recruit, study = db.get(Recruit, session.id), db.get_one(Study, session.study_id)
    entry = recruit.entry if recruit else ""
    way = way_back_from_visit(recruiting_of(study), entry, session.visits_done)
    due = session.next_visit_at if session.status == SessionStatus.ACTIVE else None
    return way.model_copy(update={"next_visit_at": due})
