"""The worker. DBOS runs the jobs, and every worker alike tells it what it cannot know."""

import logging
import threading
import time
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa
from dbos import DBOS, DBOSConfig, DBOSPortableJSONSerializer

from popout.jobs import service
from popout.jobs.attempts import DATABASE_FAULTS
from popout.monitoring import precision
from popout.settings import Settings
from popout.storage.base import now
from popout.storage.database import Storage
from popout.storage.tables.jobs import UNFINISHED, Job, JobStatus, Queue, Worker
from popout.worker import workflows
from popout.worker.execution import Executor
from popout.worker.heartbeat import Heartbeat

log = logging.getLogger(__name__)

MAX_CRASHES = 3
_WATCH_S = 5
_GIVEN_UP = (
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
    """Run tasks from the queues, one from each at a time, until `stop` is set."""
    heartbeat = Heartbeat(storage, queues, settings.worker_timeout_s, heartbeat_file)
    executor = Executor(storage)
    DBOS(config=_configuration(settings, heartbeat.id))
    workflows.define(executor, queues)
    heartbeat.start()
    DBOS.launch()
    workflows.register_queues()
    old = workflows.listed(completed_before=(now() - timedelta(days=1)).isoformat(), limit=20_000)
    DBOS.delete_workflows([workflow.workflow_id for workflow in old])
    about = {"worker": heartbeat.id}
    log.info("Worker %s is listening to %s", heartbeat.id, " and ".join(queues), extra=about)
    watched_at = time.monotonic()
    while not stop.wait(workflows.POLL_S):
        try:
            _follow_the_record(storage, executor)
            _take_over(storage, heartbeat)
            if Queue.STATISTICS in queues and time.monotonic() > watched_at + _WATCH_S:
                watched_at = time.monotonic()
                precision.watch(storage)
        except DATABASE_FAULTS as error:
            log.warning("The database cannot be used: %s", error, extra=about)
            stop.wait(1)
        except Exception:  # such as a workflow that another worker has just deleted
            log.exception("The queues could not be brought up to date", extra=about)
            stop.wait(1)
    running = _jobs_on(heartbeat.id)
    DBOS.destroy()
    heartbeat.stop()
    _strike_off(storage, heartbeat.id, running, crashed=False)


def _configuration(settings: Settings, worker_id: str) -> DBOSConfig:
    url = settings.database
    connecting: dict[str, None] = {"prepare_threshold": None}  # which a pooler needs
    if url.get_backend_name() == "sqlite":
        connecting = {}
        # In a file of their own, the queues never hold the lock that trials need.
        url = url.set(database=str(Path(url.database or "").with_suffix(".queues.db")))
    return {
        "name": "popout",
        "system_database_url": url.render_as_string(hide_password=False),
        "db_engine_kwargs": {"connect_args": connecting},
        "sys_db_pool_size": 4,
        "application_version": workflows.VERSION,
        "executor_id": worker_id,
        "serializer": DBOSPortableJSONSerializer(),
        "use_listen_notify": False,
        "log_level": "WARNING",
    }


def _follow_the_record(storage: Storage, executor: Executor) -> None:
    """Enqueue each unfinished job, and cancel the workflow of any other.

    This one rule covers a request, a cancellation, a withdrawal, a restore and an upgrade. None of
    them can write to DBOS in its own transaction, as on SQLite the queues are in another file.
    """
    # DBOS is read first, so the record is never older than a workflow that it is compared with.
    active = workflows.listed(name=workflows.JOB, status=workflows.ACTIVE)
    with storage.session() as db:
        unfinished = sa.select(Job).where(Job.status.in_(UNFINISHED)).order_by(Job.id)
        jobs = {workflows.workflow_id(job): job for job in db.scalars(unfinished)}
        executor.forget_all_but([(job.id, job.attempt) for job in jobs.values()])
        for workflow in active:
            if jobs.pop(workflow.workflow_id, None) is None:
                status = sa.select(Job.status).filter_by(id=workflows.job_id_of(workflow))
                if db.scalar(status) is not JobStatus.DONE:  # or it is about to end by itself
                    DBOS.cancel_workflow(workflow.workflow_id, cancel_children=True)
    for job in jobs.values():
        workflows.enqueue(job)


def _take_over(storage: Storage, heartbeat: Heartbeat) -> None:
    """DBOS does not notice that a worker has died."""
    pending = workflows.listed(status="PENDING", app_version=workflows.VERSION)
    for worker_id in {workflow.executor_id or "" for workflow in pending} - {heartbeat.id}:
        if heartbeat.has_lost(worker_id):
            _strike_off(storage, worker_id, _jobs_on(worker_id), crashed=True)
            DBOS.recover_workflows([worker_id])


def _jobs_on(worker_id: str) -> list[int]:
    tasks = workflows.listed(name=workflows.TASK, status="PENDING", executor_id=worker_id)
    return [workflows.job_id_of(task) for task in tasks]


def _strike_off(storage: Storage, worker_id: str, job_ids: list[int], *, crashed: bool) -> None:
    """Only whoever deletes the worker's row marks its jobs, so that a death is counted once."""
    with storage.transaction() as db:
        if not db.scalar(sa.delete(Worker).filter_by(id=worker_id).returning(Worker.id)):
            return
        running = sa.select(Job).where(Job.id.in_(job_ids), Job.status == JobStatus.RUNNING)
        for job in db.scalars(running.order_by(Job.id).with_for_update()).all():
            log.warning("Job %d was interrupted", job.id, extra={"job": job.id})
            if crashed:
                job.crashes += 1
            if job.crashes >= MAX_CRASHES:
                service.end(db, job, JobStatus.FAILED, _GIVEN_UP)
            else:
                service.requeue(job, "Interrupted. It will carry on where it stopped.")
