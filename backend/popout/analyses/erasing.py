"""Erasing the results that hold trials. Call each in the transaction that deletes them, first.

A job records its sources, under its lock, before it stores anything. A result of the first
release has no such record, so whatever it could have read counts.
"""

from collections.abc import Callable
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session, load_only

from popout.analyses import service
from popout.jobs import service as jobs
from popout.storage.database import lock
from popout.storage.tables.imports import Import
from popout.storage.tables.jobs import UNFINISHED, FileRole, Job, JobStatus
from popout.storage.tables.sessions import StudySession
from popout.storage.tables.studies import Study
from popout.storage.tables.trials import Trial
from popout.trials.query import KINDS


def erase_results_of_session(db: Session, session: StudySession) -> None:
    first = db.scalar(sa.select(sa.func.min(Trial.received_at)).filter_by(session_id=session.id))
    if first is None:
        return

    def holds(job: Job) -> bool:
        asked_for = session.kind in KINDS[job.request["participants"]]
        return asked_for and _may_have_read(
            job, service.source_name(StudySession, session.id), first
        )

    _erase(db, session.study_id, holds)


def erase_results_of_import(db: Session, batch: Import) -> None:
    def holds(job: Job) -> bool:
        asked_for = service.has_rows_of(batch, job.request["participants"])
        return asked_for and _may_have_read(
            job, service.source_name(Import, batch.id), batch.created_at
        )

    _erase(db, batch.study_id, holds)


def erase_results_of_study(db: Session, study_id: int) -> None:
    """Other studies' analyses too, if they read this one."""
    _erase(db, study_id, lambda _: True)


def erase_result(db: Session, job: Job) -> None:
    """A locked job that is under way starts again, and so cannot store what it has read."""
    if job.status in UNFINISHED:
        jobs.start_again(db, job, "Starting again, since trials were erased.")
    elif job.status is JobStatus.DONE:
        job.outcome, job.sources, job.status = None, None, JobStatus.ERASED
        job.message = "Erased, because it held trials that were withdrawn or deleted. Run it again."
        jobs.delete_files(db, job, [FileRole.OUTPUT])


def _may_have_read(job: Job, source: str, stored_from: datetime) -> bool:
    if job.sources is not None:
        return source in job.sources
    return job.finished_at is not None and job.finished_at >= stored_from


def _erase(db: Session, study_id: int, holds: Callable[[Job], bool]) -> None:
    lock(db, db.get_one(Study, study_id))
    candidates = sa.select(Job).where(
        Job.kind == service.KIND, Job.status.in_([*UNFINISHED, JobStatus.DONE])
    )
    candidates = candidates.options(load_only(Job.study_id, Job.request)).order_by(Job.id)
    for job in db.scalars(candidates).all():
        if study_id in service.study_ids(job):
            lock(db, job)
            if holds(job):
                erase_result(db, job)
