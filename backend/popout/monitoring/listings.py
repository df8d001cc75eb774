"""Trials page by page, and the table of participants."""

import pandas as pd
import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.monitoring.overview import sessions_query
from popout.monitoring.schemas import SessionOut, TrialOut
from popout.monitoring.sessions import describer
from popout.paradigms.records import Phase
from popout.recruiting.tables import Recruit
from popout.sessions.queries import of_kind
from popout.sessions.tables import Kind, SessionRecord, StudySession
from popout.studies.tables import Study
from popout.trials.tables import Trial
from popout.web.paging import Page, PageRequest

# A cursor is a trial's key as one number: its session, three digits of run and seven of sequence.
_RUN, _SESSION = 10**7, 10**10


def trial_page(
    db: Session,
    paging: PageRequest,
    sessions: sa.ColumnElement[bool],
    phase: Phase | None = None,
    correct: bool | None = None,
) -> Page[TrialOut]:
    """The trials of the sessions that pass a filter, by session and in the order they were run."""
    last = int(paging.cursor or 0)
    start, after = last // _SESSION, (last % _SESSION // _RUN, last % _RUN)
    wanted = {"phase": phase, "correct": correct}
    query = sa.select(Trial).filter_by(**{k: v for k, v in wanted.items() if v is not None})
    ids = sa.select(StudySession.id).where(sessions, StudySession.id >= start)
    rows: list[Trial] = []
    # Session by session, so that the cost is that of a page whatever the query planner thinks.
    for session_id in db.scalars(ids.order_by(StudySession.id)).all():
        own = query.filter_by(session_id=session_id).order_by(Trial.run, Trial.seq)
        if session_id == start:
            own = own.where(sa.tuple_(Trial.run, Trial.seq) > after)
        rows += db.scalars(own.limit(paging.limit + 1 - len(rows)))
        if len(rows) > paging.limit:
            end = rows[paging.limit - 1]
            cursor = str(end.session_id * _SESSION + end.run * _RUN + end.seq)
            break
    else:
        cursor = None
    items = [TrialOut.model_validate(row) for row in rows[: paging.limit]]
    return Page[TrialOut](items=items, next_cursor=cursor)


def participant_table(
    db: Session, study: Study, kind: Kind, *, recruiter_ids: bool
) -> pd.DataFrame:
    """A row for each session, with its consent and its answers to the study's questions."""
    sessions = db.scalars(sessions_query(study, kind).order_by(StudySession.id)).all()
    records = sa.select(SessionRecord.session_id, SessionRecord.answers).join(StudySession)
    answers = dict(db.execute(records.where(of_kind(study.id, kind))).all())
    found = db.scalars(sa.select(Recruit).filter_by(study_id=study.id)) if recruiter_ids else ()
    recruits = {one.session_id: {"recruiter_id": one.recruiter_id, **one.details} for one in found}
    describe = describer(db, study)
    rows = [
        describe(session).model_dump(mode="json")
        | {"consent_version": session.consent_version}
        | {f"answer_{name}": answer for name, answer in answers[session.id].items()}
        | recruits.get(session.id, {})
        for session in sessions
    ]
    table = pd.DataFrame(rows, columns=None if rows else list(SessionOut.model_fields))
    return table.set_index("participant").reset_index()
