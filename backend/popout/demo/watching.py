"""Analysing each newcomer's trials as they finish, and saying in the terminal where to look."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.analyses.service import KIND
from popout.background import in_a_thread
from popout.demo.filling import request_analysis
from popout.demo.studies import TO_TAKE_PART_IN
from popout.storage.database import Storage
from popout.storage.tables.jobs import Job
from popout.storage.tables.sessions import Kind, SessionStatus, StudySession
from popout.storage.tables.studies import Study
from popout_stimuli.errors import PopoutError

log = logging.getLogger(__name__)


def analysing_newcomers(
    storage: Storage,
    studies: Sequence[Study],
    address: str,
    say: Callable[[str], None],
    began: datetime,
) -> AbstractContextManager[None]:
    """Announce each analysis that ends after `began`, however short a time it took."""
    study_ids = [study.id for study in studies]
    demos = {demo.paradigm: demo for demo in TO_TAKE_PART_IN}
    announced: set[int] = set()

    def watch(stop: threading.Event) -> None:
        completed = None
        while not stop.wait(0 if completed is None else 1):
            try:
                with storage.transaction() as db:
                    before, completed = completed, _completed_sessions(db, study_ids)
                    for session in completed.keys() - (completed if before is None else before):
                        study = db.get_one(Study, completed[session])
                        request_analysis(db, demos[study.paradigm], study, study.paradigm, "real")
                    ended = sa.select(Job).where(Job.kind == KIND, Job.finished_at >= began)
                    for job in db.scalars(ended.where(Job.id.not_in(announced))):
                        announced.add(job.id)
                        say(_announcement(job, address))
            except (PopoutError, sa.exc.DBAPIError) as error:
                log.warning("The demo could not queue an analysis: %s", error)

    return in_a_thread(watch)


def _completed_sessions(db: Session, study_ids: list[int]) -> dict[int, int]:
    """The study of each."""
    sessions = sa.select(StudySession.id, StudySession.study_id).where(
        StudySession.study_id.in_(study_ids),
        StudySession.kind == Kind.REAL,
        StudySession.status == SessionStatus.COMPLETE,
    )
    return dict(db.execute(sessions).all())


def _announcement(job: Job, address: str) -> str:
    reasons = job.outcome["summary"]["errors"] if job.outcome else [job.message]
    return (
        f"The {job.request['name']} analysis of {job.request['participants']} participants "
        f"is {job.status}: {address}/studies/{job.study_id}/analyses/{job.id}"
    ) + "".join(f"\n  {reason}" for reason in reasons)
