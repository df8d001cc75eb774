"""Erasing the results that hold trials. Call each in the transaction that deletes them, first."""

from collections.abc import Callable

import sqlalchemy as sa
from sqlalchemy.orm import Session, defer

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

    def holds(job: Job) -> bool:
        if first is None or session.kind not in KINDS[job.request["participants"]]:
            return False
        return job.finished_at is None or job.finished_at >= first

    _erase(db, session.study_id, holds)


def erase_results_of_import(db: Session, batch: Import) -> None:
    _erase(
        db, batch.study_id, lambda job: not job.finished_at or job.finished_at >= batch.created_at
    )


def erase_results_of_study(db: Session, study_id: int) -> None:
    """Other studies' analyses too, if they read this one."""
    _erase(db, study_id, lambda _: True)


def _erase(db: Session, study_id: int, holds: Callable[[Job], bool]) -> None:
    """An analysis under way starts again, and so cannot store what it has already read."""
    lock(db, db.get_one(Study, study_id))
    holding = sa.select(Job).where(
        Job.kind == service.KIND, Job.status.in_([*UNFINISHED, JobStatus.DONE])
    )
    for job in db.scalars(holding.options(defer(Job.outcome)).order_by(Job.id)).all():
        if study_id not in service.study_ids(job):
            continue
        lock(db, job)
        if job.status in UNFINISHED and holds(job):
            jobs.requeue(job, "Starting again, since trials were erased.")
            jobs.delete_files(db, job, [FileRole.STEP])
        elif job.status is JobStatus.DONE and holds(job):
            job.outcome, job.status = None, JobStatus.ERASED
            job.message = (
                "Erased, because it held trials that were withdrawn or deleted. Run it again."
            )
            jobs.delete_files(db, job, [FileRole.OUTPUT])
