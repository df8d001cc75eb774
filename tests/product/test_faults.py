"""Trials being saved while a real server, its database or its disk fails."""

import json
import socket
from contextlib import ExitStack

import psutil
import pytest
import sqlalchemy as sa

from popout.settings import Settings
from popout.storage.tables.trials import Trial
from tests.backend.crowd import Crowd
from tests.backend.databases import PostgresServer, execute, free_port
from tests.backend.fixtures import on_postgres, on_sqlite
from tests.backend.participants import Participant, make_study  # noqa: F401
from tests.backend.processes import Running, eventually, kill_postgres


@pytest.fixture(scope="module")
def durable_postgres(postgres):
    with PostgresServer(durable=True) as server:
        yield server


@pytest.fixture
def settings(dialect, request, tmp_path):
    if dialect == "sqlite":
        return Settings(data_dir=tmp_path)
    return Settings(database_url=request.getfixturevalue("durable_postgres").create_database())


@pytest.fixture
def study(make_study):  # noqa: F811
    return make_study(items=40)


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def start_server(settings, port):
    with ExitStack() as stack:

        def start():
            command = Running("serve", "--no-worker", "--port", port, settings=settings)
            stack.enter_context(command).says("Popout is at")
            return command

        yield start


def hang_up(port, participant, trial, *, unsent_bytes):
    """Send a trial, or most of one, and close the connection without reading an answer."""
    body = json.dumps({"trials": [trial]})
    request = (
        f"POST /api/v1/session/trials HTTP/1.1\r\nHost: x\r\nContent-Length: {len(body)}\r\n"
        f"Authorization: Bearer {participant.token}\r\n\r\n{body}"
    )
    with socket.create_connection(("127.0.0.1", port)) as connection:
        connection.sendall(request[: len(request) - unsent_bytes].encode())
        if not unsent_bytes:
            connection.recv(1, socket.MSG_PEEK)


@on_postgres
def test_no_trial_is_lost_or_doubled_on_postgresql(
    settings, storage, study, port, start_server, durable_postgres
):
    server = start_server()
    with Crowd(f"http://127.0.0.1:{port}", study) as crowd:
        server.kill()
        server = start_server()
        crowd.goes_on()
        assert set(crowd.failures) == {None}

        kill_postgres(durable_postgres)
        eventually(lambda: 503 in crowd.failures)
        assert crowd.http.get("/healthz").status_code == 200
        assert crowd.http.get("/readyz").status_code == 503
        durable_postgres.start()
        crowd.goes_on()
        assert crowd.http.get("/readyz").status_code == 200

        for _ in range(3):
            execute(
                settings.database_url,
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                " WHERE datname = current_database() AND pid <> pg_backend_pid()",
            )
            crowd.goes_on()
    crowd.check_stored(storage)
    assert set(crowd.failures) == {None, 503}
    assert "The database is unavailable" in server.output
    assert not any(one.token in server.output for one in crowd.people)


@on_sqlite
@pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="it needs Linux's prlimit")
def test_no_trial_is_lost_or_doubled_on_sqlite(storage, study, port, start_server, tmp_path):
    server = start_server()
    with Crowd(f"http://127.0.0.1:{port}", study) as crowd:
        server.kill()
        server = start_server()
        crowd.goes_on()

        # As on a full disk, the system refuses the server's writes.
        process = psutil.Process(server.process.pid)
        usual = process.rlimit(psutil.RLIMIT_FSIZE)
        process.rlimit(psutil.RLIMIT_FSIZE, (1000, usual[1]))
        eventually(lambda: crowd.failures.count(503) > 8)
        assert crowd.http.get("/readyz").status_code == 503
        process.rlimit(psutil.RLIMIT_FSIZE, usual)
        crowd.goes_on()
        assert crowd.http.get("/readyz").status_code == 200

        flaky = Participant(crowd.http, study)
        cut_short, unanswered = flaky.record(0, rt_ms=301.0), flaky.record(1, rt_ms=302.0)
        hang_up(port, flaky, cut_short, unsent_bytes=20)
        hang_up(port, flaky, unanswered, unsent_bytes=0)
        theirs = sa.select(Trial.rt_ms).where(Trial.rt_ms < 400).order_by(Trial.seq)
        with storage.session() as db:
            assert db.scalars(theirs).all() == [302]
            flaky.send(cut_short, unanswered)
            assert db.scalars(theirs).all() == [301, 302]
    crowd.check_stored(storage)
    assert set(crowd.failures) == {None, 503}
    with storage.session() as db:
        assert db.scalar(sa.text("PRAGMA integrity_check")) == "ok"
