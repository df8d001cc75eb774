"""What becomes of one run of a job when things go wrong around it."""

import errno
import sqlite3
import time

import pytest
import sqlalchemy as sa

from popout.jobs import service
from popout.jobs.attempts import AttemptOver
from popout.storage.tables.jobs import FileRole, Job, JobStatus, Queue, Worker
from popout.worker import execution, heartbeat
from tests.backend.analyses.conftest import begun
from tests.backend.fixtures import on_sqlite


@pytest.fixture
def job_id(storage, admin):
    with storage.transaction() as db:
        return service.enqueue(db, "test", Queue.STATISTICS, {}, owner_id=admin.id).id


@pytest.fixture
def run(storage, job_id, monkeypatch):
    def run(work):
        monkeypatch.setitem(execution.KINDS, "test", work)
        execution.execute(storage, job_id)
        with storage.session() as db:
            return db.get_one(Job, job_id)

    return run


def store_result(attempt, content):
    with attempt.storage.transaction() as db:
        attempt.finish(db, {})
        service.add_files(db, attempt.job.id, FileRole.OUTPUT, {content.decode(): content})


def test_a_worker_that_was_only_asleep_cannot_store_a_second_result(storage, job_id, db):
    asleep = begun(storage, job_id)
    with asleep.writing() as (own, job):
        service.start_again(own, job, "Interrupted")
    successor = begun(storage, job_id)
    with pytest.raises(AttemptOver):
        store_result(asleep, b"early")
    store_result(successor, b"only")
    with pytest.raises(AttemptOver):
        store_result(asleep, b"late")
    assert service.file_names(db, job_id, FileRole.OUTPUT) == ["only"]


def test_of_two_workers_with_one_attempt_the_first_to_finish_stores_the_result(storage, job_id, db):
    first, second = begun(storage, job_id), begun(storage, job_id)
    store_result(first, b"only")
    with pytest.raises(AttemptOver):
        store_result(second, b"late")
    assert service.file_names(db, job_id, FileRole.OUTPUT) == ["only"]


def test_a_result_whose_commit_was_not_acknowledged_is_not_made_again(run):
    runs = []

    def work(attempt):
        runs.append(store_result(attempt, b"only"))
        raise sa.exc.OperationalError("COMMIT", None, sqlite3.OperationalError())

    assert (run(work).status, len(runs)) == (JobStatus.DONE, 1)


@on_sqlite
def test_a_result_that_the_database_has_no_room_for_fails_with_that_reason(run):
    def work(attempt):
        with attempt.storage.transaction() as db:
            pages = db.scalar(sa.text("PRAGMA page_count"))
            db.execute(sa.text(f"PRAGMA max_page_count = {pages + 10}"))
            attempt.finish(db, {})
            service.add_files(db, attempt.job.id, FileRole.OUTPUT, {"large": bytes(10**6)})

    job = run(work)
    assert (job.status, job.outcome) == (JobStatus.FAILED, None)
    assert "may be full (OperationalError: SQLITE_FULL)" in job.message


@on_sqlite
@pytest.mark.parametrize(
    ("error", "reason"),
    [
        (MemoryError(), "The worker ran out of memory."),
        (OSError(errno.ENOSPC, "No space left on device"), "The worker's disk is full."),
        (KeyError("x"), "Popout failed unexpectedly (KeyError: 'x')."),
    ],
)
def test_a_job_that_fails_says_why(run, error, reason):
    def work(_):
        raise error

    job = run(work)
    assert (job.status, job.message) == (JobStatus.FAILED, reason)


@on_sqlite
def test_after_an_outage_other_workers_get_time_to_show_that_they_are_alive(
    storage, db, monkeypatch
):
    clock = [time.monotonic()]
    monkeypatch.setattr(heartbeat, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    ours, theirs = (heartbeat.Heartbeat(storage, [Queue.MODELS], 200) for _ in range(2))

    def is_lost_after(seconds, *, beating=True):
        clock[0] += seconds
        if beating:
            ours.beat()
        return ours.has_lost(theirs.id)

    assert [is_lost_after(0), is_lost_after(60)] == [False, True]
    assert [is_lost_after(1000, beating=False), is_lost_after(1)] == [False, False]
    assert is_lost_after(60)
    theirs.beat()
    assert not is_lost_after(1)
    assert len(db.scalars(sa.select(Worker)).all()) == 2


@on_sqlite
def test_the_dashboard_says_when_no_worker_is_listening(client, storage):
    client.post("/api/v1/studies", json={"name": "Empty", "paradigm": "search"})
    assert "No worker" in client.get("/studies/1/analyses").text
    heartbeat.Heartbeat(storage, list(Queue), 20).beat()
    assert "No worker" not in client.get("/studies/1/analyses").text
