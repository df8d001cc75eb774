"""Queueing, stopping and reading jobs. The web process needs nothing of DBOS for this."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.errors import ConflictError, NotFoundError, ThrottledError
from popout.storage.base import UtcDateTime, now
from popout.storage.database import lock
from popout.storage.tables.jobs import UNFINISHED, FileRole, Job, JobFile, JobStatus, Queue, Worker

MAX_WAITING = 100
"""Unfinished jobs of one account."""


def enqueue(
    db: Session,
    kind: str,
    queue: Queue,
    request: dict[str, Any],
    *,
    owner_id: int,
    study_id: int | None = None,
) -> Job:
    """Record a job. A worker finds it once the transaction commits."""
    waiting = sa.select(sa.func.count()).where(Job.owner_id == owner_id, Job.status.in_(UNFINISHED))
    if db.scalars(waiting).one() >= MAX_WAITING:
        raise ThrottledError(f"You have {MAX_WAITING} unfinished jobs. Wait, or cancel some.")
    job = Job(kind=kind, queue=queue, request=request, owner_id=owner_id, study_id=study_id)
    db.add(job)
    db.flush()
    return job


def cancel(db: Session, job: Job) -> None:
    """DBOS drops its waiting parts, and a running one stops when it next reports progress."""
    lock(db, job)
    if job.status not in UNFINISHED:
        raise ConflictError(f"This job cannot be cancelled: it is already {job.status}.")
    end(db, job, JobStatus.CANCELLED, "Cancelled.")


def end(db: Session, job: Job, status: JobStatus, message: str = "") -> None:
    """Give a locked job its last status, and drop what only its running needed."""
    job.status, job.message, job.finished_at = status, message, now()
    if status is JobStatus.DONE:
        job.progress = 1
    delete_files(db, job, [FileRole.INPUT, FileRole.STEP])


def requeue(job: Job, message: str) -> None:
    """Show a locked job as waiting. What it has done so far is kept."""
    job.status, job.message = JobStatus.QUEUED, message


def start_again(db: Session, job: Job, message: str) -> None:
    """Throw away what a locked job has done. Whoever is running it can no longer write to it."""
    requeue(job, message)
    job.attempt, job.progress, job.started_at, job.sources = job.attempt + 1, 0, None, None
    delete_files(db, job, [FileRole.STEP])


def add_files(db: Session, job_id: int, role: FileRole, files: Mapping[str, bytes]) -> None:
    db.add_all(JobFile(job_id=job_id, role=role, name=n, content=c) for n, c in files.items())


def delete_files(db: Session, job: Job, roles: Iterable[FileRole]) -> None:
    db.execute(sa.delete(JobFile).where(JobFile.job_id == job.id, JobFile.role.in_(roles)))


def get_file(db: Session, job_id: int, role: FileRole, name: str) -> JobFile | None:
    return db.get(JobFile, (job_id, role, name))


def find_files(db: Session, job_id: int, role: FileRole, names: Iterable[str]) -> dict[str, bytes]:
    """Those of the named files that the job has."""
    files = sa.select(JobFile.name, JobFile.content).filter_by(job_id=job_id, role=role)
    return dict(db.execute(files.where(JobFile.name.in_(names))).all())


def file_names(db: Session, job_id: int, role: FileRole) -> list[str]:
    return list(db.scalars(sa.select(JobFile.name).filter_by(job_id=job_id, role=role)))


def read_file(db: Session, job_id: int, role: FileRole, name: str) -> bytes:
    found = find_files(db, job_id, role, [name])
    if not found:
        raise NotFoundError(f'The file "{name}" was erased a moment ago.')
    return found[name]


def database_time(db: Session) -> datetime:
    return db.scalars(sa.select(sa.func.current_timestamp(type_=UtcDateTime()))).one()


def live_workers(db: Session, timeout_s: float) -> list[Worker]:
    """Those heard from within the time, in a fixed order."""
    since = database_time(db) - timedelta(seconds=timeout_s)
    return list(db.scalars(sa.select(Worker).where(Worker.seen_at >= since).order_by(Worker.id)))


def unheard_queues(db: Session, timeout_s: float) -> list[Queue]:
    """The queues to which no worker is listening."""
    heard = {queue for worker in live_workers(db, timeout_s) for queue in worker.queues}
    return [queue for queue in Queue if queue not in heard]
