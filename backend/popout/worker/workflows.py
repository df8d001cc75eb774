"""A job as DBOS workflows. They pass only ids and the names of parts.

A *task* runs the job or one part of it, on the job's queue, of which a worker takes one at a time.
The job's own workflow only enqueues tasks and waits. It has another queue, so it holds no one up.
"""

import logging
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from dbos import DBOS, WorkflowHandle, WorkflowStatus
from dbos import error as dbos_error

from popout.storage.tables.jobs import Job, Queue
from popout.worker.execution import DatabaseLostError, Executor

VERSION = "2"  # of the workflows' names, arguments and order of steps, and not of Popout
JOB, TASK = "job", "task"
ACTIVE = ["ENQUEUED", "PENDING"]
POLL_S = 0.25
_RESULT_POLL_S = 0.1
_TRIES = 5


def define(executor: Executor, queues: Sequence[Queue]) -> None:
    """Before DBOS is launched."""
    logging.getLogger("dbos").addFilter(_is_not_a_cancellation)
    DBOS.listen_queues([*queues, *map(_jobs_queue, queues)])

    @DBOS.step(
        name="run",
        retries_allowed=True,
        max_attempts=_TRIES,
        should_retry=lambda error: isinstance(error, DatabaseLostError),
    )
    def run(job_id: int, attempt: int, part: str | None) -> list[str]:
        last_try = DBOS.step_status is None or DBOS.step_status.current_attempt == _TRIES - 1
        return executor.run(job_id, attempt, part, last_try=last_try)

    @DBOS.workflow(name=TASK)
    def task(job_id: int, attempt: int, queue: str, part: str | None) -> list[str]:
        needed = run(job_id, attempt, part)
        _wake_soon(queue)
        return needed

    DBOS.workflow(name=JOB)(_job)


def register_queues() -> None:
    """After it is launched."""
    polling: dict[str, Any] = {"polling_interval_sec": POLL_S, "on_conflict": "always_update"}
    for queue in Queue:
        DBOS.register_queue(queue, worker_concurrency=1, **polling)
        # Each waiting job has a thread. Two of each account's are enough to keep a worker busy.
        DBOS.register_queue(_jobs_queue(queue), partition_worker_concurrency=2, **polling)


def workflow_id(job: Job) -> str:
    """With its time, so that a job of a restored database is not taken for an earlier one."""
    return f"job-{job.id}-{job.created_at:%Y%m%d%H%M%S%f}-{job.attempt}"


def job_id_of(workflow: WorkflowStatus) -> int:
    """DBOS begins a task's id with its job's."""
    return int(workflow.workflow_id.split("-")[1])


def listed(**filters: Any) -> list[WorkflowStatus]:
    return DBOS.list_workflows(load_input=False, load_output=False, **filters)


def enqueue(job: Job) -> None:
    """Any number of workers may do this at once, since DBOS runs one workflow for one id."""
    queue, account = _jobs_queue(job.queue), str(job.owner_id)
    handle = DBOS.enqueue_workflow_with_options(
        {
            "workflow_name": JOB,
            "workflow_id": workflow_id(job),
            "app_version": VERSION,
            "queue_name": queue,
            "queue_partition_key": account,
        },
        *(job.id, job.attempt, job.queue, account),
    )
    if handle.get_status().status not in ACTIVE:  # It ran before a restore. Next time, it is new.
        DBOS.delete_workflow(handle.workflow_id, delete_children=True)
    _wake(queue)


def _job(job_id: int, attempt: int, queue: str, account: str) -> None:
    def start(part: str | None, turn: int) -> WorkflowHandle[list[str]]:
        handle = DBOS.enqueue_workflow_with_options(
            {
                "workflow_name": TASK,
                "app_version": VERSION,
                "queue_name": queue,
                "priority": turn,
                "authenticated_user": account,
            },
            *(job_id, attempt, queue, part),
        )
        _wake(queue)
        return handle

    turn = DBOS.run_step(None, _next_turn, queue, account)
    while parts := start(None, turn).get_result(polling_interval_sec=_RESULT_POLL_S):
        turn = DBOS.run_step(None, _next_turn, queue, account)
        for handle in [start(part, turn + place) for place, part in enumerate(parts)]:
            handle.get_result(polling_interval_sec=_RESULT_POLL_S)
        turn += len(parts) - 1  # The job goes on in its last part's turn.
    _wake_soon(_jobs_queue(queue))


def _next_turn(queue: str, account: str) -> int:
    """The priority of an account's next task: after its own, or else ahead of all that wait.

    Each account's tasks are numbered in a row and DBOS takes the lowest, so accounts take turns.
    Its partitions would not do: it serves them at random, so a job can be passed over many times.
    """
    tasks = listed(queue_name=queue, status=ACTIVE)
    turns = [(task.priority or 1, task) for task in tasks]
    running = [turn for turn, task in turns if task.status == "PENDING"]
    current = max(running, default=min((turn for turn, _ in turns), default=1))
    return max([current, *(turn + 1 for turn, task in turns if task.authenticated_user == account)])


def _is_not_a_cancellation(record: logging.LogRecord) -> bool:
    """DBOS logs each one as an error."""
    error = record.exc_info and record.exc_info[1]
    return not isinstance(error, dbos_error.DBOSAwaitedWorkflowCancelledError)


def _jobs_queue(queue: str) -> str:
    return f"{queue}-jobs"


def _wake(queue: str) -> None:
    """Spare the wait for this worker's next poll."""
    with suppress(dbos_error.DBOSException):  # It does not listen to that queue, or is stopping.
        DBOS.wake_queue(queue)


def _wake_soon(queue: str) -> None:
    """Once the calling workflow has ended, and so made room."""
    threading.Timer(0.05, _wake, [queue]).start()
