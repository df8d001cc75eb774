"""A worker's access to a job, which ends when the job does or when it must start again."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.jobs import service
from popout.storage.base import now
from popout.storage.database import Storage, begin_writing
from popout.storage.tables.jobs import UNFINISHED, Job, JobStatus

DATABASE_FAULTS = (sa.exc.OperationalError, sa.exc.InternalError, sa.exc.TimeoutError)
"""It is down, full or busy, or it closed the connection. None of these is the job's own doing."""

_PROGRESS_INTERVAL_S = 0.3


class AttemptOver(BaseException):
    """The job has ended, or has started again since trials were erased.

    Like `KeyboardInterrupt`, it passes through code that reports a model's failure and goes on.
    """


class Attempt:
    """Any number of workers may hold one. Each write first checks that it is not over."""

    def __init__(self, storage: Storage, job: Job) -> None:
        self.storage = storage
        self.job = job
        self._reported_at = 0.0

    @contextmanager
    def writing(self) -> Iterator[tuple[Session, Job]]:
        """A transaction, with the job locked."""
        with self.storage.transaction() as db:
            yield db, self._locked(db)

    def begin(self) -> None:
        with self.writing() as (_, job):
            if job.status is JobStatus.QUEUED:
                job.status, job.message = JobStatus.RUNNING, "Starting"
            job.started_at = job.started_at or now()

    def progress(self, fraction: float, message: str) -> None:
        """The fraction never falls, though workers report out of order."""
        if time.monotonic() - self._reported_at >= _PROGRESS_INTERVAL_S:
            with self.writing() as (_, job):
                job.status, job.message = JobStatus.RUNNING, message
                job.progress = min(max(job.progress, float(fraction)), 1)
            self._reported_at = time.monotonic()

    def finish(self, db: Session, outcome: dict[str, Any]) -> Job:
        """Mark the job done, in the transaction that stores its result."""
        job = self._locked(db)
        job.outcome = outcome
        service.end(db, job, JobStatus.DONE)
        return job

    def fail(self, reason: str) -> None:
        with self.writing() as (db, job):
            service.end(db, job, JobStatus.FAILED, reason.replace("\0", ""))

    def _locked(self, db: Session) -> Job:
        begin_writing(db.connection())
        if not self.storage.is_sqlite:
            # Had this machine just vanished, PostgreSQL would keep its lock for hours.
            db.execute(sa.text("SET LOCAL idle_in_transaction_session_timeout = '30s'"))
        ours = sa.select(Job).filter_by(id=self.job.id, attempt=self.job.attempt)
        job = db.scalar(ours.where(Job.status.in_(UNFINISHED)).with_for_update())
        if job is None:
            raise AttemptOver
        return job
