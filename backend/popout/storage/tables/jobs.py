"""The record of each job. DBOS's own tables only say who runs what, and can be thrown away."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from popout.storage.base import NEVER_REUSE_IDS, Base, Created, Key


class JobStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    ERASED = "erased"


UNFINISHED = (JobStatus.QUEUED, JobStatus.RUNNING)


class Queue(StrEnum):
    STATISTICS = "statistics"
    MODELS = "models"


class FileRole(StrEnum):
    """Inputs and steps are deleted when the job ends."""

    INPUT = "input"
    STEP = "step"
    OUTPUT = "output"


class Job(Base):
    __tablename__ = "jobs"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Key]
    kind: Mapped[str]
    queue: Mapped[Queue]
    owner_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), index=True)
    study_id: Mapped[int | None] = mapped_column(
        ForeignKey("studies.id", ondelete="CASCADE"), index=True
    )
    request: Mapped[dict[str, Any]]
    outcome: Mapped[dict[str, Any] | None]
    status: Mapped[JobStatus] = mapped_column(default=JobStatus.QUEUED, index=True)
    progress: Mapped[float] = mapped_column(default=0)
    message: Mapped[str] = mapped_column(default="")
    """What it is doing, or why it failed."""
    attempt: Mapped[int] = mapped_column(default=1, server_default="1")
    """It rises when trials are erased, and an earlier attempt may then store nothing."""
    sources: Mapped[list[str] | None] = mapped_column(deferred=True)
    """The sessions and imports whose rows it has read. The first release did not record them."""
    crashes: Mapped[int] = mapped_column(default=0)
    """How often a worker was lost while running it."""
    created_at: Mapped[Created]
    started_at: Mapped[datetime | None]
    finished_at: Mapped[datetime | None]


class JobFile(Base):
    __tablename__ = "job_files"

    job_id: Mapped[int] = mapped_column(ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)
    role: Mapped[FileRole] = mapped_column(primary_key=True)
    name: Mapped[str] = mapped_column(primary_key=True)
    content: Mapped[bytes] = mapped_column(deferred=True)


class Worker(Base):
    """A worker's heartbeat."""

    __tablename__ = "workers"

    id: Mapped[str] = mapped_column(primary_key=True)
    queues: Mapped[list[str]]
    seen_at: Mapped[datetime]
    """By the database's clock, since machines' own clocks differ."""
