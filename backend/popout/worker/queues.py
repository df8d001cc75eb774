"""The worker: DBOS queues, and the takeover of a lost worker's jobs."""

import logging
import threading
from collections.abc import Sequence
from pathlib import Path

import sqlalchemy as sa
from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer, SetWorkflowID, WorkflowStatus

from popout.jobs import service
from popout.jobs.claims import DATABASE_FAULTS
from popout.settings import Settings
from popout.storage.database import Storage, begin_writing
from popout.storage.tables.jobs import UNFINISHED, Job, JobStatus, Queue
from popout.worker.execution import execute
from popout.worker.heartbeat import Heartbeat

log = logging.getLogger(__name__)

MAX_CRASHES = 3
_POLL_S = 0.25
_STOPPED = (
    f"The worker died {MAX_CRASHES} times while running this, so it will not be tried again. "
    "It probably ran out of memory: see the worker's log."
)


def work(
    settings: Settings,
    storage: Storage,
    queues: Sequence[Queue],
    stop: threading.Event,
    heartbeat_file: Path | None = None,
) -> None:
    """Run jobs from the queues, one from each at a time, until `stop` is set."""
    heartbeat = Heartbeat(storage, queues, settings.worker_timeout_s, heartbeat_file)
    worker = _Worker(storage, heartbeat)
    DBOS(config=_configuration(settings, heartbeat.id))
    DBOS.listen_queues(queues)
    heartbeat.start()
    DBOS.launch()
    for queue in Queue:
        DBOS.register_queue(queue, worker_concurrency=1, polling_interval_sec=_POLL_S)
    about = {"worker": heartbeat.id}
    log.info("Worker %s is listening to %s", heartbeat.id, " and ".join(queues), extra=about)
    while not stop.wait(_POLL_S):
        try:
            worker.dispatch()
        except DATABASE_FAULTS as error:
            log.warning("The database cannot be used: %s", error, extra=about)
            stop.wait(1)
        except Exception:  # two workers that lead for a moment can trip over each other in DBOS
            log.exception("The queues could not be put in order", extra=about)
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
    def __init__(self, storage: Storage, heartbeat: Heartbeat) -> None:
        self._storage, self._heartbeat = storage, heartbeat
        self._running: set[int] = set()

        @DBOS.step(name="execute")
        def step(job_id: int) -> None:
            self._running.add(job_id)
            try:
                execute(storage, job_id)
            except Exception:  # DBOS would log and store its text; `dispatch` queues the job again
                log.exception("Job %d was dropped", job_id, extra={"job": job_id})
            finally:
                self._running.discard(job_id)

        @DBOS.workflow(name="job")
        def workflow(job_id: int) -> None:
            step(job_id)

        self._workflow = workflow

    def dispatch(self) -> None:
        """If this worker leads, see that each unfinished job is waiting or on a live worker."""
        with self._storage.session() as db:
            jobs = db.scalars(
                sa.select(Job).where(Job.status.in_(UNFINISHED)).order_by(Job.id)
            ).all()
        if not jobs or not self._heartbeat.leads():
            return
        found = DBOS.list_workflows(
            workflow_ids=[_workflow_id(job) for job in jobs], load_input=False, load_output=False
        )
        workflows = {workflow.workflow_id: workflow for workflow in found}
        for job in jobs:
            workflow = workflows.get(_workflow_id(job))
            if workflow and self._is_in_hand(workflow):
                continue
            if self._put_back(job, crashed=workflow is not None):
                DBOS.delete_workflow(_workflow_id(job))
                with SetWorkflowID(_workflow_id(job)):
                    DBOS.enqueue_workflow(job.queue, self._workflow, job.id)

    def _is_in_hand(self, workflow: WorkflowStatus) -> bool:
        if workflow.status == "PENDING":
            return not self._heartbeat.has_lost(workflow.executor_id)
        return workflow.status == "ENQUEUED"

    def _put_back(self, seen: Job, *, crashed: bool) -> bool:
        """Make the job ready to be claimed. False if it has moved on, or is given up."""
        with self._storage.transaction() as db:
            begin_writing(db.connection())
            job = db.get(Job, seen.id, with_for_update={"skip_locked": True})
            if job is None or job.status not in UNFINISHED or job.claim != seen.claim:
                return False
            if job.status is JobStatus.RUNNING:
                log.warning("Job %d was interrupted", job.id, extra={"job": job.id})
                job.crashes += crashed
                if job.crashes >= MAX_CRASHES:
                    service.end(db, job, JobStatus.FAILED, _STOPPED)
                    return False
                service.requeue(job, "Interrupted. It will carry on where it stopped.")
        return True

    def leave(self) -> None:
        """Hand this worker's jobs back at once. Being stopped is not their fault."""
        DBOS.destroy()
        with self._storage.transaction() as db:
            begin_writing(db.connection())
            ours = Job.id.in_(self._running.copy()) & (Job.status == JobStatus.RUNNING)
            for job in db.scalars(sa.select(Job).where(ours).with_for_update()):
                service.requeue(job, "Waiting for a worker, to carry on where it stopped.")
        self._heartbeat.stop()
