"""Running a job, or one of its parts, to its end or to a reason that people can read."""

import errno
import logging
import threading
import time
from collections.abc import Callable, Collection
from contextlib import nullcontext, suppress

import sqlalchemy as sa
from cachetools import LRUCache

from popout.analyses import job as analysis_job
from popout.analyses.service import KIND as ANALYSIS
from popout.jobs.attempts import DATABASE_FAULTS, Attempt, AttemptOver
from popout.jobs.parts import Parts, PartsNeeded
from popout.logs import describe
from popout.monitoring import precision, reliability
from popout.stimulus_sets.distorting import job as distortion_job
from popout.stimulus_sets.distorting.service import KIND as DISTORTION
from popout.stimulus_sets.rendering import job as render_job
from popout.stimulus_sets.rendering.service import KIND as RENDER
from popout.storage.database import Storage
from popout.storage.tables.jobs import Job
from popout_analysis.models.remote_names import only_remote_names
from popout_stimuli.errors import PopoutError

log = logging.getLogger(__name__)

KINDS: dict[str, Callable[[Attempt], None]] = {
    ANALYSIS: analysis_job.run,
    DISTORTION: distortion_job.run,
    RENDER: render_job.run,
    precision.KIND: precision.run,
    reliability.KIND: reliability.run,
}
_JOBS_IN_MEMORY = 3


class DatabaseLostError(Exception):
    """It is back, so try again. This has no text, since DBOS logs and stores it."""


class Executor:
    """One process's side of the jobs.

    It finds a job's parts by running the job until that asks for them. They stay in memory with
    all that they refer to, so that its next parts read no trials and decode no images again.
    """

    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._parts: LRUCache[tuple[int, int], Parts] = LRUCache(_JOBS_IN_MEMORY)
        self._parts_lock = threading.Lock()
        # Jobs that were running when a worker died run one at a time, so that the one that kills
        # workers does not take an innocent one with it again.
        self._suspects = threading.Lock()

    def run(
        self, job_id: int, number: int, part: str | None = None, *, last_try: bool = True
    ) -> list[str]:
        """Run a part of that attempt or, with none, the job. Returns the parts that it needs."""
        try:
            return self._run(job_id, number, part)
        except DATABASE_FAULTS as error:
            log.warning("Job %d lost the database: %s", job_id, error, extra={"job": job_id})
            job = self._wait_for(job_id)
            if not last_try:
                raise DatabaseLostError from None
            reason = f"The database keeps failing, and may be full ({describe(error)})."
        except Exception as error:
            job, reason = self._wait_for(job_id), _reason(job_id, error)
        if job is not None and job.attempt == number:
            with suppress(AttemptOver):
                Attempt(self._storage, job).fail(reason)
        return []

    def forget_all_but(self, attempts: Collection[tuple[int, int]]) -> None:
        """Free the memory, and the trials in it, of every other job and attempt."""
        with self._parts_lock:
            for key in self._parts.keys() - attempts:
                del self._parts[key]

    def _run(self, job_id: int, number: int, part: str | None) -> list[str]:
        with self._storage.session() as db:
            job = db.scalar(sa.select(Job).filter_by(id=job_id, attempt=number))
        if job is None:
            return []
        turn = self._suspects if job.crashes else nullcontext()
        with turn, only_remote_names(), suppress(AttemptOver):
            attempt = Attempt(self._storage, job)
            attempt.begin()
            if part is None:
                return list(self._parts_needed(attempt))
            with self._parts_lock:
                parts = self._parts.get((job_id, number), {})
            if part not in parts:
                parts = self._parts_needed(attempt)
            if part in parts:  # or another worker has done it
                parts[part]()
        return []

    def _parts_needed(self, attempt: Attempt) -> Parts:
        key = attempt.job.id, attempt.job.attempt
        with self._parts_lock:
            self._parts.pop(key, None)
        try:
            KINDS[attempt.job.kind](attempt)
        except PartsNeeded as needed:
            with self._parts_lock:
                self._parts[key] = needed.parts
            return needed.parts
        return {}

    def _wait_for(self, job_id: int) -> Job | None:
        """The job's record, once the database answers."""
        while True:
            try:
                with self._storage.session() as db:
                    return db.get(Job, job_id)
            except DATABASE_FAULTS:
                time.sleep(1)


def execute(storage: Storage, job_id: int) -> None:
    """Run a whole job in this thread, with no queue, as tests and benchmarks do."""
    with storage.session() as db:
        number = db.scalar(sa.select(Job.attempt).filter_by(id=job_id)) or 0
    executor = Executor(storage)
    while parts := executor.run(job_id, number):
        for part in parts:
            executor.run(job_id, number, part)


def _reason(job_id: int, error: Exception) -> str:
    if isinstance(error, PopoutError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The worker ran out of memory."
    log.error("Job %d failed", job_id, exc_info=error, extra={"job": job_id})
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return "The worker's disk is full."
    return f"Popout failed unexpectedly ({type(error).__name__}: {error})."
