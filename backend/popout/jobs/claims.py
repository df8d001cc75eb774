"""One run of a job, and the proof that it is still the run that counts."""

import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.jobs import service
from popout.storage.base import now
from popout.storage.database import Storage, begin_writing
from popout.storage.tables.jobs import Job, JobStatus

DATABASE_FAULTS = (sa.exc.OperationalError, sa.exc.InternalError, sa.exc.TimeoutError)
"""It is down, full or busy, or it closed the connection. None of these is the job's own doing."""

_PROGRESS_INTERVAL_S = 0.3


class ClaimLost(BaseException):
    """The job was cancelled, erased or given to another worker.

    Like `KeyboardInterrupt`, it passes through code that reports a model's failure and goes on.
    """


class Claim:
    """The right to write to a job. Every write first checks that it still holds."""

    def __init__(self, storage: Storage, job: Job) -> None:
        self.storage = storage
        self.job = job
        self._reported_at = 0.0

    @classmethod
    def take(cls, storage: Storage, job_id: int) -> "Claim | None":
        """Start a queued job. None if it is queued no longer."""
        start = (
            sa.update(Job)
            .where(Job.id == job_id, Job.status == JobStatus.QUEUED)
            .values(
                status=JobStatus.RUNNING,
                claim=secrets.token_hex(16),
                started_at=now(),
                message="Starting",
            )
        )
        with storage.transaction() as db:
            job = db.scalar(start.returning(Job))
        return job and cls(storage, job)

    @contextmanager
    def writing(self) -> Iterator[tuple[Session, Job]]:
        """A transaction, with the job locked and still ours."""
        with self.storage.transaction() as db:
            yield db, self.locked(db)

    def locked(self, db: Session) -> Job:
        """Lock the job in this transaction, or raise `ClaimLost`."""
        begin_writing(db.connection())
        if not self.storage.is_sqlite:
            # Had this machine just vanished, PostgreSQL would keep its lock for hours.
            db.execute(sa.text("SET LOCAL idle_in_transaction_session_timeout = '30s'"))
        ours = sa.select(Job).where(Job.id == self.job.id, Job.claim == self.job.claim)
        job = db.scalar(ours.with_for_update())
        if job is None:
            raise ClaimLost
        return job

    def progress(self, fraction: float, message: str) -> None:
        if time.monotonic() - self._reported_at >= _PROGRESS_INTERVAL_S:
            with self.writing() as (_, job):
                job.progress, job.message = min(max(float(fraction), 0), 1), message
            self._reported_at = time.monotonic()

    def wait_for_database(self, message: str) -> None:
        """Return once the database has taken this message, which must be a new one."""
        while True:
            try:
                with self.writing() as (_, job):
                    job.message = message
                return
            except DATABASE_FAULTS:
                time.sleep(1)

    def finish(self, db: Session, outcome: dict[str, Any]) -> None:
        """Mark the job done, in the transaction that stores its result."""
        job = self.locked(db)
        job.outcome = outcome
        service.end(db, job, JobStatus.DONE)

    def fail(self, reason: str) -> None:
        with self.writing() as (db, job):
            service.end(db, job, JobStatus.FAILED, reason.replace("\0", ""))
