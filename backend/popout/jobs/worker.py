"""The worker: DBOS queues, a heartbeat, and the takeover of a lost worker's jobs."""

import logging
import secrets
import threading
import time
from collections.abc import Sequence
from pathlib import Path

import sqlalchemy as sa
from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetWorkflowID

from popout.jobs import service
from popout.jobs.execution import execute
from popout.jobs.tables import UNFINISHED, Job, JobStatus, Queue, Worker
from popout.settings import Settings
from popout.storage.database import Storage, begin_writing

log = logging.getLogger(__name__)

MAX_CRASHES = 3
_POLL_S = 0.25
_STOPPED = (
    f"The worker stopped {MAX_CRASHES} times while running this. It probably ran out of memory "
    "or disk: see the worker's log."
)


def work(
    settings: Settings, storage: Storage, queues: Sequence[Queue], stop: threading.Event
) -> None:
    """Run jobs from the queues, one from each at a time, until `stop` is set."""
    worker = _Worker(settings, storage, queues)
    DBOS(config=_configuration(settings, worker.id))
    DBOS.listen_queues(queues)
    worker.beat()
    DBOS.launch()
    for queue in Queue:
        DBOS.register_queue(queue, worker_concurrency=1, polling_interval_sec=_POLL_S)
    log.info("Worker %s is listening to %s", worker.id, " and ".join(queues))
    while not stop.wait(_POLL_S):
        try:
            worker.attend()
        except sa.exc.DBAPIError as error:
            log.warning("The database cannot be used: %s", error.orig)
            stop.wait(1)
    worker.leave()


def _configuration(settings: Settings, worker_id: str) -> DBOSConfig:
    url = settings.database
    if url.get_backend_name() == "sqlite":
        # In a file of their own, the queues never hold the lock that trials need.
        url = url.set(database=str(Path(url.database or "").with_suffix(".queues.db")))
    return {
        "name": "popout",
        "system_database_url": url.render_as_string(hide_password=False),
        "sys_db_pool_size": 4,
        "application_version": "1",  # a workflow is only a job's id, whatever the code's version
        "executor_id": worker_id,
        "serializer": DBOSPortableJSONSerializer(),
        "use_listen_notify": False,
        "log_level": "WARNING",
    }


def _workflow_id(job: Job) -> str:
    """With its time, so that a job of a restored database is not taken for an earlier one."""
    return f"job-{job.id}-{job.created_at:%Y%m%d%H%M%S%f}"


class _Worker:
    def __init__(self, settings: Settings, storage: Storage, queues: Sequence[Queue]) -> None:
        self.id = secrets.token_hex(8)
        self._storage, self._queues = storage, list(queues)
        self._timeout_s = settings.worker_timeout_s
        self._beat_at = self._present_since = 0.0

        @DBOS.step(name="execute")
        def step(job_id: int) -> None:
            execute(storage, job_id)

        @DBOS.workflow(name="job")
        def workflow(job_id: int) -> None:
            step(job_id)

        self._workflow = workflow

    def beat(self) -> None:
        with self._storage.transaction() as db:
            db.merge(Worker(id=self.id, queues=self._queues, seen_at=service.database_time(db)))
        if time.monotonic() - self._beat_at > self._timeout_s / 2:
            self._present_since = time.monotonic()
        self._beat_at = time.monotonic()

    def attend(self) -> None:
        """Keep the heartbeat. The first of the live workers also keeps the queues in order."""
        if time.monotonic() - self._beat_at > self._timeout_s / 8:
            self.beat()
        with self._storage.session() as db:
            jobs = db.scalars(
                sa.select(Job).where(Job.status.in_(UNFINISHED)).order_by(Job.id)
            ).all()
            live = [worker.id for worker in service.live_workers(db, self._timeout_s)]
        if jobs and live[:1] == [self.id]:
            self._dispatch(jobs, live)

    def _dispatch(self, jobs: Sequence[Job], live: list[str]) -> None:
        """See that each unfinished job has a workflow that is waiting, or on a live worker."""
        found = DBOS.list_workflows(
            workflow_ids=[_workflow_id(job) for job in jobs], load_input=False, load_output=False
        )
        workflows = {workflow.workflow_id: workflow for workflow in found}
        for job in jobs:
            workflow = workflows.get(_workflow_id(job))
            if workflow and workflow.status == "ENQUEUED":
                continue
            if (
                workflow
                and workflow.status == "PENDING"
                and not self._is_lost(workflow.executor_id, live)
            ):
                continue
            if self._put_back(job, crashed=workflow is not None):
                DBOS.delete_workflow(_workflow_id(job))
                with SetWorkflowID(_workflow_id(job)):
                    DBOS.enqueue_workflow(job.queue, self._workflow, job.id)

    def _is_lost(self, worker_id: str | None, live: list[str]) -> bool:
        """After an outage of the database everyone looks lost, so the others get time to beat."""
        settled = time.monotonic() - self._present_since > self._timeout_s / 4
        if worker_id in live or not settled:
            return False
        with self._storage.session() as db:  # it may have started since `live` was read
            return all(w.id != worker_id for w in service.live_workers(db, self._timeout_s))

    def _put_back(self, seen: Job, *, crashed: bool) -> bool:
        """Make the job ready to be claimed. False if it has moved on, or is given up."""
        with self._storage.transaction() as db:
            begin_writing(db.connection())
            job = db.get(Job, seen.id, with_for_update=True)
            if job is None or job.status not in UNFINISHED or job.claim != seen.claim:
                return False
            if job.status is JobStatus.RUNNING:
                log.warning("Job %d was interrupted", job.id)
                job.crashes += crashed
                if job.crashes >= MAX_CRASHES:
                    service.end(db, job, JobStatus.FAILED, _STOPPED)
                    return False
                service.requeue(job, "Interrupted. It will carry on where it stopped.")
        return True

    def leave(self) -> None:
        """Hand this worker's jobs back at once. Being stopped is not their fault."""
        running = DBOS.list_workflows(executor_id=self.id, status="PENDING")
        DBOS.destroy()
        with self._storage.transaction() as db:
            db.execute(sa.delete(Worker).where(Worker.id == self.id))
            ids = [workflow.input["args"][0] for workflow in running if workflow.input]
            ours = sa.select(Job).where(Job.id.in_(ids), Job.status == JobStatus.RUNNING)
            for job in db.scalars(ours.with_for_update()):
                service.requeue(job, "Waiting for a worker, to carry on where it stopped.")
