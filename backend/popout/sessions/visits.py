"""A session in several visits. Its one plan is cut between blocks, and served a visit at a time.

So a person is one session however often they come: one name, place, exclusion and withdrawal.
"""

from datetime import timedelta

import numpy as np

from popout.paradigms.interface import Design
from popout.paradigms.plans import SlotTable
from popout.storage.base import now
from popout.storage.tables.sessions import Kind, SessionStatus, StudySession
from popout.studies.recruiting import Visits
from popout_stimuli.errors import FieldError


def cut(plan: SlotTable, count: int) -> list[int]:
    """The first slot of each later visit. Whatever precedes the main blocks is in the first."""
    starts = (plan.in_block(block).start for block in range(plan.blocks))
    main = [start for start in starts if plan[start].phase == "main"] if count > 1 else []
    return [int(own[0]) for own in np.array_split(main, count)[1:] if len(own)]


def check_enough_blocks(design: Design, visits: Visits) -> None:
    """The first and last shares are the largest and the smallest."""
    for share in {0, design.shares - 1} if visits.count > 1 else ():
        most = 1 + len(cut(design.plan(share, np.random.default_rng(0)), visits.count))
        if most < visits.count:
            fault = f"Each visit needs a main block, and there are {most}. Lower block_trials"
            raise FieldError({"recruiting.visits.count": fault})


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
