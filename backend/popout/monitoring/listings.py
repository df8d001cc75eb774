"""Trials page by page, and the table of participants."""

import orjson
import pandas as pd
import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.monitoring.overview import sessions_query
from popout.monitoring.schemas import SessionOut, TrialOut
from popout.monitoring.sessions import describer
from popout.paradigms.records import Phase
from popout.paradigms.registry import get_paradigm
from popout.sessions.queries import TOOK_PART, TRIAL_COUNT, of_kind
from popout.storage.tables.recruiting import Recruit
from popout.storage.tables.sessions import Kind, SessionRecord, SessionStatus, StudySession
from popout.storage.tables.studies import Study
from popout.storage.tables.trials import Trial
from popout.web.paging import Page, PageRequest

# A cursor is a trial's key as one number: its session, three digits of run and seven of sequence.
_RUN, _SESSION = 10**7, 10**10
MAX_SEARCHED_TRIALS = 100_000  # for one page, so that a rare filter cannot make it read the study


def session_trial_page(db: Session, paging: PageRequest, session: StudySession) -> Page[TrialOut]:
    return trial_page(db, paging, sa.select(StudySession).filter_by(id=session.id))


def trial_page(
    db: Session,
    paging: PageRequest,
    sessions: sa.Select[StudySession],
    phase: Phase | None = None,
    correct: bool | None = None,
) -> Page[TrialOut]:
    """The trials of these sessions, by session and in the order they were run."""
    last = int(paging.cursor or 0)
    start, after = last // _SESSION, (last % _SESSION // _RUN, last % _RUN)
    wanted = {"phase": phase, "correct": correct}
    query = sa.select(Trial).filter_by(**{k: v for k, v in wanted.items() if v is not None})
    counts = sessions.with_only_columns(StudySession.id, TRIAL_COUNT)
    counts = counts.where(StudySession.id >= start).order_by(StudySession.id)
    rows: list[Trial] = []
    cursor, searched = None, 0
    # Session by session, so that the cost is that of a page whatever the query planner thinks.
    for session_id, count in db.execute(counts).all():
        if not count:
            continue
        if searched >= MAX_SEARCHED_TRIALS:
            cursor = str(session_id * _SESSION)  # runs count from 1, so this is before them all
            break
        own = query.filter_by(session_id=session_id).order_by(Trial.run, Trial.seq)
        if session_id == start:
            own = own.where(sa.tuple_(Trial.run, Trial.seq) > after)
        rows += db.scalars(own.limit(paging.limit + 1 - len(rows)))
        if len(rows) > paging.limit:
            end = rows[paging.limit - 1]
            cursor = str(end.session_id * _SESSION + end.run * _RUN + end.seq)
            break
        searched += count
    return Page[TrialOut](items=_described(db, rows[: paging.limit]), next_cursor=cursor)


def _described(db: Session, trials: list[Trial]) -> list[TrialOut]:
    if not trials:
        return []
    study = db.get_one(Study, db.get_one(StudySession, trials[0].session_id).study_id)
    item_columns, described = get_paradigm(study.paradigm).format.items, []
    for trial in trials:
        facts = orjson.loads(trial.facts)
        item, foil, *_ = [*map(facts.get, item_columns), None]
        shown = {"facts": facts, "item": item or "", "foil": foil}
        described.append(TrialOut.model_validate(vars(trial) | shown))
    return described


def participant_table(
    db: Session, study: Study, kind: Kind, *, recruiter_ids: bool
) -> pd.DataFrame:
    """A row for each participant, with its consent and its answers to the study's questions."""
    took_part = sessions_query(study, kind).where(TOOK_PART)
    sessions = db.scalars(took_part.order_by(StudySession.id)).all()
    records = sa.select(SessionRecord.session_id, SessionRecord.answers).join(StudySession)
    answers = dict(db.execute(records.where(of_kind(study.id, kind))).all())
    found = db.scalars(sa.select(Recruit).filter_by(study_id=study.id)) if recruiter_ids else ()
    recruits = {one.session_id: one for one in found}
    describe = describer(db, study)
    rows = [
        describe(session).model_dump(mode="json")
        | {"consent_version": session.consent_version}
        | {f"answer_{name}": answer for name, answer in answers[session.id].items()}
        | _recruiter_ids(recruits.get(session.id), session)
        for session in sessions
    ]
    table = pd.DataFrame(rows, columns=None if rows else list(SessionOut.model_fields))
    return table.set_index("participant").reset_index()


def _recruiter_ids(recruit: Recruit | None, session: StudySession) -> dict[str, str | None]:
    """Prolific's SESSION_ID opens the session, so nobody reads it while that is under way."""
    ids = {"recruiter_id": recruit.recruiter_id, **recruit.details} if recruit else {}
    if session.status == SessionStatus.ACTIVE and "SESSION_ID" in ids:
        ids["SESSION_ID"] = None
    return ids
