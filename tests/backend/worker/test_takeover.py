"""Real workers, which are killed, stopped, and left without a database."""

from datetime import timedelta

import pytest
import sqlalchemy as sa

from popout.storage.base import now
from popout.storage.tables.jobs import FileRole, Job, JobFile, JobStatus, Worker
from tests.backend.fixtures import on_postgres, on_sqlite
from tests.backend.processes import eventually, kill_postgres
from tests.backend.worker.conftest import ended


@on_postgres
def test_a_job_outlives_its_worker_and_then_its_database(
    client, storage, study, ask, start_worker, runs, postgres, tmp_path
):
    started = [start_worker()]
    job_id, address = ask(study, models=["quick", "gated"], splits=2, resamples=50)
    (first,) = eventually(lambda: runs("gated"))
    started.append(start_worker())  # only now, or the two would have shared the models
    workers = {worker.process.pid: worker for worker in started}
    for worker in workers.values():
        worker.says("is listening")

    workers.pop(first).kill()
    ((second, survivor),) = workers.items()
    eventually(lambda: runs("gated") == [first, second], timeout_s=60)  # at default settings

    kill_postgres(postgres)
    try:
        (tmp_path / "open").touch()
        survivor.says(f"Job {job_id} lost the database")
    finally:
        postgres.start()
    job = eventually(lambda: ended(storage, job_id))
    assert (job.status, job.crashes) == (JobStatus.DONE, 1)
    assert runs("quick") == [first]
    quick, gated = client.get(address).json()["result"]["summary"]["models"]
    assert quick["r"] == gated["r"] != 0
    assert client.get(f"{address}/files/report.html").status_code == 200
    with storage.session() as db:
        assert set(db.scalars(sa.select(JobFile.role))) == {FileRole.OUTPUT}


@on_sqlite
@pytest.mark.not_on_windows("a process cannot be asked to stop")
def test_a_job_that_kills_each_worker_fails_and_the_next_job_runs(
    storage, study, ask, start_worker, runs
):
    poison, _ = ask(study, models=["quick", "fatal"])
    workers = [start_worker() for _ in range(4)]
    for worker in workers:
        worker.says("is listening")

    def ended_with_no_wait_for_the_dead():
        dead = [w.says(r"Worker (\w+) is")[1] for w in workers if w.process.poll() is not None]
        with storage.transaction() as db:
            earlier = now() - timedelta(minutes=1)
            db.execute(sa.update(Worker).where(Worker.id.in_(dead)).values(seen_at=earlier))
        return ended(storage, poison)

    job = eventually(ended_with_no_wait_for_the_dead)
    assert job.status is JobStatus.FAILED
    assert "The worker died 3 times while running this" in job.message
    assert (len(runs("quick")), len(set(runs("fatal")))) == (1, 3)

    # The last worker's GPU, which is simulated, has room for one image, and then for none.
    cramped, _ = ask(study, models=["full", "tight", "roomy"], splits=2, resamples=50)
    summary = eventually(lambda: ended(storage, cramped)).outcome["summary"]
    tight, roomy = summary["models"]
    assert (tight["model"], tight["r"]) == ("tight", pytest.approx(roomy["r"]))
    assert ["could not be run: CUDA out of memory" in each for each in summary["errors"]] == [True]

    # A worker that is asked to stop hands its job back, with no mark against it.
    waiting, _ = ask(study, models=["gated"])
    (last,) = eventually(lambda: runs("gated"))
    assert next(worker for worker in workers if worker.process.pid == last).stop() == 0
    with storage.session() as db:
        job = db.get_one(Job, waiting)
        assert (job.status, job.crashes) == (JobStatus.QUEUED, 0)
        assert (
            db.scalar(sa.select(Worker).where(Worker.seen_at > now() - timedelta(seconds=30)))
            is None
        )
