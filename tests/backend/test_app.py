import asyncio
import logging
import subprocess
import sys
from pathlib import Path

import httpx
import sqlalchemy as sa
from fastapi.testclient import TestClient

import popout_frontend
from popout.accounts import audit
from popout.storage.tables.accounts import Account
from popout.storage.tables.studies import Member, Role
from popout.web.dependencies import Database
from tests.backend.fixtures import on_sqlite
from tests.backend.samples import BROWSER, message


def test_health_and_readiness_need_no_sign_in(anonymous, storage):
    assert anonymous.get("/healthz").json() == anonymous.get("/readyz").json() == {"status": "ok"}
    change = sa.text("UPDATE alembic_version SET version_num = :to")
    with storage.engine.connect() as connection:
        revision = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
        connection.execute(change, {"to": "9999"})
        connection.commit()
        response = anonymous.get("/readyz")
        connection.execute(change, {"to": revision})
        connection.commit()
    assert "revision" in message(response, 503)


def test_a_commit_that_fails_is_never_answered_as_a_success(app, db):
    @app.post("/api/doomed")
    def doomed(db: Database):
        db.add(Account(email="a@example.org", name="a"))
        db.add(Member(study_id=99, account_id=99, role=Role.OWNER))

    with TestClient(app) as client:
        assert client.post("/api/doomed").status_code == 409
    assert db.scalars(sa.select(Account)).all() == []


def test_two_hundred_requests_at_once_do_not_hang_on_the_pool(app, client):
    async def crowd():
        transport = httpx.ASGITransport(app)
        async with httpx.AsyncClient(transport=transport, headers=dict(client.headers)) as many:
            asked = (many.get("http://testserver/api/v1/tokens") for _ in range(200))
            return [response.status_code for response in await asyncio.gather(*asked)]

    assert client.portal.call(crowd) == [200] * 200


def test_paging_visits_every_row_once_even_as_rows_are_added(client):
    def create(name):
        client.post("/api/v1/studies", json={"name": name, "paradigm": "search"})

    for name in "abcde":
        create(name)
    seen, query = [], {"limit": 2}
    while "cursor" not in query or query["cursor"]:
        page = client.get("/api/v1/studies", params=query).json()
        seen += [study["name"] for study in page["items"]]
        query["cursor"] = page["next_cursor"]
        create("newer")
    assert seen == list("edcba")
    assert client.get("/api/v1/studies", params={"cursor": "9" * 18}).status_code == 200


@on_sqlite
def test_every_error_has_one_shape(app, client):
    @app.get("/api/broken")
    def broken():
        raise RuntimeError("a secret detail")

    @app.get("/api/query")
    def query(db: Database):
        db.execute(sa.text("SELECT :secret"))

    @app.get("/api/huge")
    def huge(db: Database):
        audit.record(db, None, "number.store", number=2**70)

    client._transport.raise_server_exceptions = False
    as_json = {"Content-Type": "application/json"}
    for response, code in [
        (client.get("/api/v1/nothing"), "not_found"),
        (client.get("/api/v1/studies/7"), "not_found"),
        (client.get(f"/api/v1/studies/{2**70}"), "invalid"),
        (client.put("/api/v1/account"), "method_not_allowed"),
        (client.get("/api/v1/account", headers={"Authorization": "Bearer x"}), "not_signed_in"),
        (client.post("/api/v1/tokens", content="{", headers=as_json), "invalid"),
        (client.post("/api/v1/tokens", content='{"\\ud800": 1}', headers=as_json), "invalid"),
        (client.post("/api/v1/tokens", content="[" * 1900, headers=as_json), "invalid"),
        (client.post("/api/v1/tokens", content=b'"\xff"', headers=as_json), "bad_request"),
        (client.get("/api/huge"), "invalid"),
        (client.get("/api/query"), "server_error"),
        (client.get("/api/broken"), "server_error"),
    ]:
        error = response.json()["error"]
        assert (error["code"], set(error)) == (code, {"code", "message", "fields"})
        assert "secret" not in error["message"]
    fields = client.post("/api/v1/tokens", json={"nam": "x"}).json()["error"]["fields"]
    assert fields == {"name": "This is required", "nam": "There is no such field"}


@on_sqlite
def test_a_browser_gets_pages_under_a_strict_policy(client):
    response = client.get("/studies/7", headers=BROWSER)
    assert response.status_code == 404
    assert "<h1>Not found</h1>" in response.text
    policy = response.headers["content-security-policy"]
    assert "default-src 'self'" in policy
    assert "frame-ancestors 'none'" in policy
    assert "unsafe" not in policy
    assert response.headers["cache-control"] == "no-store"


@on_sqlite
def test_static_files_have_their_types_whatever_the_system_says(anonymous, monkeypatch):
    monkeypatch.setattr("starlette.responses.guess_type", lambda _: ("text/plain", None))
    static = Path(popout_frontend.__file__).with_name("static")
    served = {
        (
            file.suffix,
            anonymous.get(f"/static/{file.relative_to(static).as_posix()}")
            .headers["content-type"]
            .partition(";")[0],
        )
        for file in static.rglob("*.*")
        if file.suffix != ".ts"
    }
    assert served == {(".js", "text/javascript"), (".css", "text/css"), (".svg", "image/svg+xml")}


def test_a_database_that_cannot_be_written_to_is_not_ready(anonymous, app):
    storage = app.state.storage
    full = "PRAGMA max_page_count = 1" if storage.is_sqlite else "SET TRANSACTION READ ONLY"

    def fill(connection):
        connection.connection.cursor().execute(full)

    sa.event.listen(storage.engine, "begin", fill)
    assert "unavailable or full" in message(anonymous.get("/readyz"), 503)
    assert anonymous.get("/healthz").status_code == 200


@on_sqlite
def test_the_log_names_the_route_and_never_the_address(anonymous, caplog):
    with caplog.at_level(logging.DEBUG, "popout"):
        anonymous.get("/join/hunter2?PROLIFIC_PID=hunter2")
        anonymous.get("/hunter2")
        anonymous.get("/api/v1/studies")
    lines = [record.getMessage() for record in caplog.records if record.name.startswith("popout")]
    assert lines[0].startswith("GET /join/{secret} 404")
    assert lines[2].startswith("GET /api/v1/studies 401")
    assert "hunter2" not in "".join(lines)


def test_the_web_process_loads_no_heavy_library():
    script = "import sys, popout.app as w; w.create_app().openapi(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "popout.api.analyses" in loaded
    assert not {"torch", "timm", "mitsuba", "sklearn", "matplotlib", "numba"} & set(loaded)
