"""The whole product behind PgBouncer, where each transaction may get another connection."""

import os
import shutil
from contextlib import closing

import httpx
import pytest

from popout.operations.backup import back_up
from popout.operations.restore import restore
from popout.settings import Settings
from popout.storage.database import Storage
from popout.storage.tables.studies import Study
from tests.backend.databases import pooled
from tests.backend.fixtures import add_account
from tests.backend.participants import Participant
from tests.backend.processes import Running, eventually
from tests.backend.samples import create_study


@pytest.fixture
def settings(postgres, tmp_path):
    """They name a database with no tables."""
    if shutil.which("pgbouncer") is None:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("PgBouncer is not installed")
    with pooled(postgres.create_database()) as url:
        yield Settings(data_dir=tmp_path, database_url=url)


def test_it_migrates_saves_analyses_exports_and_restores(settings, postgres, tmp_path):
    with (
        Running("serve", "--port", 0, "--no-worker", settings=settings) as server,
        Running("worker", "--queue", "statistics", settings=settings) as worker,
        closing(Storage(settings.database)) as storage,
    ):
        url = server.says(r"Popout is at (\S+)")[1]
        worker.says("is listening")
        headers = add_account(storage, "admin", is_admin=True)[1]
        with httpx.Client(base_url=url, headers=headers, timeout=120) as client:
            create_study(client, settings={"practice_trials": 0}, status="open")
            with storage.session() as db:
                study = db.get_one(Study, 1)
            for _ in range(8):  # psycopg would prepare a statement at its fifth use
                assert Participant(client, study).finish()["status"] == "complete"
                assert client.get("/readyz").status_code == 200
            wanted = {"name": "search", "options": {"splits": 2, "resamples": 50}}
            client.post("/api/v1/studies/1/analyses", json=wanted).raise_for_status()
            eventually(lambda: client.get("/api/v1/studies/1/analyses/1").json()["finished_at"])
            assert client.get("/api/v1/studies/1/analyses/1").json()["status"] == "done"
            exported = client.get("/api/v1/studies/1/exports/trials").text.splitlines()
        assert "prepared statement" not in server.output + worker.output
        assert "Prepared" not in server.output + worker.output
    manifest = back_up(settings, tmp_path / "popout.zip")
    assert manifest.tables["trials"].rows == len(exported) - 1 > 0
    beside = settings.database.set(database=postgres.create_database().rpartition("/")[2])
    target = Settings(database_url=beside.render_as_string(hide_password=False))
    assert restore(target, tmp_path / "popout.zip").replaced
