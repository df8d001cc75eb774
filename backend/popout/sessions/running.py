"""A session under way: each page load, and the close."""

import hashlib

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.errors import ForbiddenError
from popout.sessions import links, outcomes, tokens, visits
from popout.sessions.assignments import Assignment
from popout.sessions.places import secure_place
from popout.sessions.protocol import (
    MAX_RUNS,
    Attempt,
    Closed,
    Exit,
    PastTrial,
    Plan,
    PlanBlock,
    Run,
    RunRequest,
    Standing,
    Status,
)
from popout.sessions.totals import ATTEMPTS, SETTLED, SessionTotals
from popout.storage.base import now
from popout.storage.database import lock
from popout.storage.tables.recruiting import LinkKey, Recruit
from popout.storage.tables.sessions import (
    Kind,
    SessionRun,
    SessionStatus,
    SessionToken,
    StudySession,
)
from popout.storage.tables.studies import Study
from popout.storage.tables.trials import RefusedUpload, Trial
from popout.studies.invitation import recruiting_of
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.sets import StimulusSet

SPARE_RUNS = 30  # page loads that are described, beyond one for each trial


def locked_session(db: Session, session_id: int) -> tuple[Study, StudySession]:
    session = db.get_one(StudySession, session_id)
    lock(db, study := db.get_one(Study, session.study_id))  # always first, against deadlock
    lock(db, session)
    return study, session


def standing(db: Session, token: SessionToken, client_key: str | None) -> Standing:
    if not token.is_own and tokens.gave_consent(db, token.session_id, client_key):
        token.is_own = True  # it is older than the record of whose tokens are whose
    session, recruit = db.get_one(StudySession, token.session_id), db.get(Recruit, token.session_id)
    return Standing(
        participant=session.participant,
        status=_status(session),
        preview=session.kind == Kind.PREVIEW,
        entry=recruit.entry if recruit else None,
        may_withdraw=tokens.may_withdraw(db, token),
        exit=outcomes.exit_of(db, session),
    )


def _status(session: StudySession) -> Status:
    return "waiting" if visits.is_waiting(session) else session.status.value


def status_with_place(db: Session, study: Study, session: StudySession) -> Status:
    """The status of a session that is at work, once it has tried to get a place."""
    if session.status == SessionStatus.ACTIVE and not secure_place(db, study, session):
        return "full"
    return _status(session)


def begin_run(
    db: Session, assignment: Assignment, stimuli: StimulusSet, request: RunRequest
) -> Run:
    plan = describe_plan(assignment, stimuli)
    study, session = locked_session(db, assignment.session_id)
    status = status_with_place(db, study, session)
    blocks = open_blocks(assignment, session)
    if active := status == "active":
        if session.runs >= MAX_RUNS:
            raise LimitError(f"This session has reached the limit of {MAX_RUNS} page loads.")
        session.runs += 1
        session.last_seen_at = now()
        if session.runs <= SPARE_RUNS + session.tally.get("trials", 0):
            db.add(
                SessionRun(session_id=session.id, run=session.runs, environment=request.environment)
            )
    return Run(
        run=session.runs,
        participant=session.participant,
        status=status,
        preview=session.kind == Kind.PREVIEW,
        plan=plan.model_copy(update={"blocks": plan.blocks[:blocks]}) if active else None,
        history=_history(db, assignment) if active else [],
        refused=_refused_attempts(db, assignment, session) if active else [],
        exit=outcomes.exit_of(db, session),
    )


def open_blocks(assignment: Assignment, session: StudySession) -> int:
    """How many blocks the page may see: none of a visit that is still to come."""
    if visits.is_waiting(session):
        return 0
    return assignment.plan[visits.open_slots(session) - 1].block + 1


def describe_plan(assignment: Assignment, stimuli: StimulusSet) -> Plan:
    design, plan, blocks = assignment.design, assignment.plan, []
    for block in range(plan.blocks):
        phase, images = plan[plan.in_block(block).start].phase, len(plan.images(block))
        trials = design.describe_block(plan, block)
        blocks.append(PlanBlock(phase=phase, images=images, trials=trials))
    return Plan(
        # Reproducible, yet no way back to the seed that drew the plan's answers.
        seed=int.from_bytes(hashlib.sha256(plan.rows.tobytes()).digest()[:4]),
        settings=design.runner_settings(stimuli),
        max_attempts=design.max_attempts,
        practice_criterion=design.practice_criterion,
        blocks=blocks,
    )


def _history(db: Session, assignment: Assignment) -> list[PastTrial]:
    columns = Trial.run, Trial.seq, Trial.slot, Trial.attempt, Trial.spoiled, Trial.correct
    own = sa.select(*columns, Trial.phase, Trial.overlap).filter_by(
        session_id=assignment.session_id
    )
    history = []
    for past in db.execute(own.order_by(Trial.run, Trial.seq)):
        # Repeats and the practice criterion depend on the verdict. Otherwise it stays secret.
        told = past.phase != "main" or assignment.design.max_attempts > 1
        # The criterion leaves overlaps out, and the page must come to the server's conclusion.
        uncounted = past.phase != "main" and past.overlap
        history.append(
            PastTrial(
                run=past.run,
                seq=past.seq,
                slot=past.slot,
                attempt=past.attempt,
                spoiled=bool(past.spoiled) or uncounted,
                correct=past.correct if told and not uncounted else None,
            )
        )
    return history


def _refused_attempts(db: Session, assignment: Assignment, session: StudySession) -> list[Attempt]:
    """Those that no stored trial has taken the place of."""
    refused = sa.select(RefusedUpload.slot, RefusedUpload.attempt).where(
        RefusedUpload.session_id == session.id,
        RefusedUpload.slot < len(session.slots),
        RefusedUpload.attempt <= assignment.design.max_attempts,
    )
    return [
        Attempt(slot=row.slot, attempt=row.attempt)
        for row in db.execute(refused.distinct().order_by("slot", "attempt"))
        if not session.slots[row.slot] & SETTLED
        and row.attempt > session.slots[row.slot] & ATTEMPTS
    ]


def close(
    db: Session, assignment: Assignment, counts: dict[int, int], link: LinkKey | None = None
) -> Closed:
    """End the visit if its slots are done, and the server holds all that the newest page made."""
    study, session = locked_session(db, assignment.session_id)
    status, missing, remaining = _status(session), 0, 0
    if status == "active":
        _expect(session, counts)
        missing, remaining = _missing(db, session), outcomes.remaining_slots(assignment, session)
        if not missing and not remaining:
            status = _finish(db, study, assignment, session, link)
    way_back = outcomes.exit_from_visit if status == "waiting" else outcomes.exit_of
    return Closed(status=status, missing=missing, remaining=remaining, exit=way_back(db, session))


def _finish(
    db: Session, study: Study, assignment: Assignment, session: StudySession, link: LinkKey | None
) -> Status:
    """Give a session with no slot left to run what it has earned."""
    outcome = outcomes.earned(db, assignment, session)
    if outcome == SessionStatus.COMPLETE and not secure_place(db, study, session, finishing=True):
        return "full"
    links.record_use(db, link, session, "finish")
    if outcome == SessionStatus.COMPLETE and not visits.is_last(session):
        visits.finish(session, recruiting_of(study).visits)
        return "waiting"
    outcomes.end(session, outcome)
    return outcome.value


def leave(db: Session, assignment: Assignment, token: SessionToken) -> Exit:
    """End the session because its screen will not do. Work that is all done still counts."""
    (study, session), link = locked_session(db, token.session_id), tokens.link_of(db, token)
    if _status(session) == "active":
        if not tokens.may_withdraw(db, token):
            raise ForbiddenError("Only the browser in which you agreed to take part can leave.")
        if outcomes.remaining_slots(assignment, session):
            outcomes.end(session, SessionStatus.UNSUITABLE)
            links.record_use(db, link, session, "leave")
        else:
            _finish(db, study, assignment, session, link)
    return outcomes.exit_of(db, session) or Exit()


def _expect(session: StudySession, counts: dict[int, int]) -> None:
    totals = SessionTotals(**session.tally)
    totals.made = dict(totals.made)  # the ORM must see a changed value, not a mutated one
    for run, count in counts.items():
        if not 1 <= run <= MAX_RUNS:
            raise InputError(f"There was no run {run} in this session.")
        totals.expect(run, count)
    session.tally, session.runs = vars(totals), max([session.runs, *counts])


def _missing(db: Session, session: StudySession) -> int:
    """Of the newest run, whose page can still send them. Counted from the rows themselves.

    An earlier run's trials may be gone for good, in another browser or with a restore. Their slots
    have been run again, or the plan would not be done.
    """
    made: int = session.tally["made"].get(str(session.runs), 0)
    arrived: set[int | None] = set()
    for table in (Trial, RefusedUpload):
        own = sa.select(table.seq).filter_by(session_id=session.id, run=session.runs)
        arrived.update(db.scalars(own.where(table.seq < made)))
    return made - len(arrived)
