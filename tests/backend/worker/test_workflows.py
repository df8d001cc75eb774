"""Real workers, which share one job and take accounts in turn."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from popout.sessions.simulation import simulate_participants
from popout.storage.tables.jobs import JobStatus
from tests.backend.fixtures import on_postgres, on_sqlite
from tests.backend.processes import eventually
from tests.backend.worker.conftest import ended

QUICK = {"splits": 2, "resamples": 50}


@on_postgres
def test_two_workers_share_a_job_and_see_the_same_trials_while_more_arrive(
    client, storage, study, ask, analysed, start_worker, runs, tmp_path
):
    alone = client.get(analysed(study, models=["pixels"], **QUICK)).json()["result"]["summary"]
    statistics, _ = ask(study)
    job_id, address = ask(study, models=["a1", "a2"], **QUICK)
    first = start_worker("--queue", "models")
    first.says("is listening")
    eventually(lambda: runs("a1"), 30)
    simulate_participants(storage, 1, 1)
    second = start_worker("--queue", "models")
    eventually(lambda: runs("a2"))
    for gate in ("open-a1", "open-a2"):
        (tmp_path / gate).touch()
    eventually(lambda: ended(storage, job_id))

    analysis = client.get(address).json()
    summary = analysis["result"]["summary"]
    assert (runs("a1"), runs("a2")) == ([first.process.pid], [second.process.pid])
    assert (summary["participants"], analysis["stale"]) == (5, True)
    assert summary["provenance"]["trials_sha256"] == alone["provenance"]["trials_sha256"]
    assert [row["r"] for row in summary["models"]] == pytest.approx([alone["models"][0]["r"]] * 2)
    assert client.get(f"{study}/analyses/{statistics}").json()["status"] == "queued"


@on_sqlite
def test_accounts_take_turns_and_a_cancelled_jobs_parts_are_dropped(
    client, settings, storage, study, ask, make_account, start_worker, runs, tmp_path
):
    queues = Path(settings.database.database).with_suffix(".queues.db")

    def query(sql):
        with closing(sqlite3.connect(queues, timeout=30)) as connection:
            return connection.execute(sql).fetchall()

    def tasks_are(status, count):
        found = f"SELECT 1 FROM workflow_status WHERE name = 'task' AND status = '{status}'"
        eventually(lambda: len(query(found)) == count)

    def finish(model, and_then):
        before = {name: runs(name) for name in ("a1", "a2", "a3", "a4", "b1", "b2")}
        (tmp_path / f"open-{model}").touch()
        assert eventually(lambda: [n for n in before if runs(n) != before[n]]) == [and_then]

    worker = start_worker()
    _, long = ask(study, models=["a1", "a2", "a3", "a4"], **QUICK)
    eventually(lambda: runs("a1"))
    finish("a1", and_then="a2")

    _, colleague = make_account("colleague", study_id=1, role="editor")
    wanted = {"name": "search", "participants": "simulated", "options": {"models": ["b1"], **QUICK}}
    short = client.post(f"{study}/analyses", json=wanted, headers=colleague).json()["id"]
    tasks_are("ENQUEUED", 3)
    finish("a2", and_then="b1")
    finish("b1", and_then="a3")
    assert ended(storage, short).status is JobStatus.DONE

    client.post(f"{long}/cancel").raise_for_status()
    tasks_are("CANCELLED", 2)
    (tmp_path / "open-a3").touch()
    last, _ = ask(study, models=["quick"], **QUICK)
    assert eventually(lambda: ended(storage, last)).status is JobStatus.DONE
    assert not runs("a4")
    assert '"level": "error"' not in worker.output
