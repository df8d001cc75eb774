"""A session in several visits. Its one plan is cut between blocks, and served a visit at a time.

So a person is one session however often they come: one name, place, exclusion and withdrawal.
"""

from datetime import timedelta

from popout.storage.base import now
from popout.storage.tables.sessions import Kind, SessionStatus, StudySession
from popout.studies.recruiting import Visits


def is_last(session: StudySession) -> bool:
    """Whether the present visit ends the session. A simulation makes them all at once."""
    return session.visits_done == len(session.visit_starts) or session.kind == Kind.SIMULATED


def open_slots(session: StudySession) -> int:
    """How many slots belong to the visits so far, the present one included."""
    return len(session.slots) if is_last(session) else session.visit_starts[session.visits_done]


def is_too_soon(session: StudySession) -> bool:
    """Whether the gap has yet to pass, or had when the session ended."""
    due = session.next_visit_at
    return due is not None and (session.ended_at or now()) < due


def is_waiting(session: StudySession) -> bool:
    return session.status == SessionStatus.ACTIVE and is_too_soon(session)


def finish(session: StudySession, visits: Visits) -> None:
    """A preview need not wait."""
    session.visits_done += 1
    session.next_visit_at = now() + timedelta(
        hours=visits.gap_hours if session.kind == Kind.REAL else 0
    )
