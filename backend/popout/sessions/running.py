"""A session under way: each page load, and the close."""

import hashlib

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.sessions.assignments import Assignment
from popout.sessions.protocol import Closed, Exit, PastTrial, Plan, PlanBlock, Run, RunRequest
from popout.sessions.recruiters import way_back
from popout.sessions.totals import SETTLED, SessionTotals, flagged
from popout.storage.base import now
from popout.storage.database import lock
from popout.storage.tables.recruiting import Recruit
from popout.storage.tables.sessions import Kind, SessionRun, SessionStatus, StudySession
from popout.storage.tables.studies import Study
from popout.storage.tables.trials import RefusedUpload, Trial
from popout.studies.invitation import recruiting_of
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.sets import StimulusSet

MAX_RUNS = 999


def _locked_session(db: Session, session_id: int) -> StudySession:
    session = db.get_one(StudySession, session_id)
    lock(db, session)
    return session


def begin_run(
    db: Session, assignment: Assignment, stimuli: StimulusSet, request: RunRequest
) -> Run:
    plan = describe_plan(assignment, stimuli)
    session = _locked_session(db, assignment.session_id)
    active = session.status == SessionStatus.ACTIVE
    if active:
        if session.runs >= MAX_RUNS:
            raise LimitError(f"This session has reached the limit of {MAX_RUNS} page loads.")
        session.runs += 1
        session.last_seen_at = now()
        db.add(SessionRun(session_id=session.id, run=session.runs, environment=request.environment))
    return Run(
        run=session.runs,
        participant=session.participant,
        status=session.status.value,
        preview=session.kind == Kind.PREVIEW,
        plan=plan if active else None,
        history=_history(db, assignment) if active else [],
        exit=exit_of(db, session),
    )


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
    """A refused trial was still shown, so it is listed as spoiled."""
    history = {
        (run, seq): PastTrial(
            run=run, seq=seq, slot=slot, attempt=attempt, spoiled=True, correct=None
        )
        for run, seq, slot, attempt in _refusals(db, assignment)
        if None not in (run, seq, attempt) and slot in range(len(assignment.plan))
    }
    columns = Trial.run, Trial.seq, Trial.slot, Trial.attempt, Trial.spoiled, Trial.correct
    own = sa.select(*columns, Trial.phase, Trial.overlap).filter_by(
        session_id=assignment.session_id
    )
    for run, seq, slot, attempt, spoiled, correct, phase, overlap in db.execute(own):
        # Repeats and the practice criterion depend on the verdict. Otherwise it stays secret.
        # The criterion leaves overlaps out, and the page must come to the server's conclusion.
        told = assignment.design.max_attempts > 1 if phase == "main" else not overlap
        history[run, seq] = PastTrial(
            run=run,
            seq=seq,
            slot=slot,
            attempt=attempt,
            spoiled=bool(spoiled),
            correct=correct if told else None,
        )
    return [history[key] for key in sorted(history)]


def _refusals(
    db: Session, assignment: Assignment
) -> list[sa.Row[int | None, int | None, int | None, int | None]]:
    columns = RefusedUpload.run, RefusedUpload.seq, RefusedUpload.slot, RefusedUpload.attempt
    return list(db.execute(sa.select(*columns).filter_by(session_id=assignment.session_id)))


def close(db: Session, assignment: Assignment, counts: dict[int, int]) -> Closed:
    """End the session if the server holds all that the page made, and the plan is done."""
    session = _locked_session(db, assignment.session_id)
    missing = remaining = 0
    if session.status == SessionStatus.ACTIVE:
        tally = SessionTotals(**session.tally)
        tally.made = dict(tally.made)  # the ORM must see a changed value, not a mutated one
        for run, count in counts.items():
            if not 1 <= run <= session.runs:
                raise InputError(f"There was no run {run} in this session.")
            tally.expect(run, count)
        session.tally = vars(tally)
        missing = _missing(db, assignment, tally)
        remaining, outcome = _remaining(db, assignment, session, tally)
        if not missing and not remaining:
            session.status, session.ended_at = outcome, now()
    return Closed(
        status=session.status.value, missing=missing, remaining=remaining, exit=exit_of(db, session)
    )


def _missing(db: Session, assignment: Assignment, tally: SessionTotals) -> int:
    """Counted from the rows themselves, as a completion code hangs on it."""
    stored = db.execute(sa.select(Trial.run, Trial.seq).filter_by(session_id=assignment.session_id))
    refused = [(run, seq) for run, seq, *_ in _refusals(db, assignment)]
    arrived = {(run, seq) for run, seq in stored} | {
        (run, seq) for run, seq in refused if seq is not None and seq < tally.made.get(str(run), 0)
    }
    unnumbered = sum(None in key for key in refused)
    return max(0, sum(tally.made.values()) - len(arrived) - unnumbered)


def _remaining(
    db: Session, assignment: Assignment, session: StudySession, tally: SessionTotals
) -> tuple[int, SessionStatus]:
    """The slots left to run, and how the session ends when there are none."""
    unsettled = ~flagged(session.slots, SETTLED)
    failed = (
        tally.practice
        and tally.practice_correct / tally.practice < assignment.design.practice_criterion
    )
    refused = [slot for _, _, slot, _ in _refusals(db, assignment)]
    known = [slot for slot in refused if slot is not None and slot < len(unsettled)]
    unsettled[known] = False
    if failed:
        unsettled &= assignment.plan.in_phase("practice")
    remaining = max(0, int(unsettled.sum()) - (len(refused) - len(known)))
    return remaining, SessionStatus.SCREENED_OUT if failed else SessionStatus.COMPLETE


def exit_of(db: Session, session: StudySession) -> Exit | None:
    if session.status == SessionStatus.ACTIVE:
        return None
    recruit = db.get(Recruit, session.id)
    if recruit is None:
        return Exit()
    recruiting = recruiting_of(db.get_one(Study, session.study_id))
    return way_back(recruiting, recruit.entry, session.status, recruit.recruiter_id)
