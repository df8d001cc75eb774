"""Every route in the application's table, against a policy that is written down only here.

A route that no pattern names is held to the strictest rule that fits its path, so a new route
cannot be left open by being forgotten.
"""

import io
import re
import zipfile
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from popout.accounts import credentials
from popout.accounts.access import SIGN_IN_COOKIE
from popout.app import create_app
from popout.settings import Settings
from popout.storage.tables import METADATA
from popout.storage.tables.accounts import CredentialKind
from tests.backend.everything import COMPLETION_CODE, MARKUP, RECRUITER_ID, populate, routes
from tests.backend.fixtures import add_account
from tests.backend.samples import BROWSER

RANKS = ["public", "stranger", "analyst", "editor", "owner", "admin"]
STUDY = r"/studies/\{study_id\}"
POLICY = [
    (r"GET /(healthz|readyz|openapi\.json)", "public"),
    (r"\w+ /(sign-in|sign-out|(join|reset)/\{secret\}|(s|participate)/\{code\}.*)", "public"),
    (r"\w+ /session/.*", "participant"),
    (r"\w+ /(accounts|invitations|audit).*", "admin"),
    (rf"DELETE {STUDY}|POST {STUDY}/delete", "owner"),
    (rf"(POST|DELETE) {STUDY}/(members.*|sessions/.*/withdraw(al)?)", "owner"),
    (rf"GET {STUDY}/(settings-file|settings/about|(members/)?audit)", "editor"),
    (rf"GET {STUDY}/(recruiting.*|invitation|links|import.*\}}|import|analyses/new/.*)", "editor"),
    (rf"GET {STUDY}.*", "analyst"),
    (rf"\w+ {STUDY}.*", "editor"),
    (r"\w+ /stimulus-sets/.*/distort(ions)?", "editor"),
    (r"GET /stimulus-sets/.*/add-table", "admin"),
    (r"GET /stimulus-sets/\{stimulus_set_id\}.*", "analyst"),
    (r".*\{.*", "admin"),  # these sets, renders and tokens are the administrator's own
    (r".*", "stranger"),
]


def needed(method, path):
    route = f"{method} {path.removeprefix('/api/v1')}"
    return next(rank for pattern, rank in POLICY if re.fullmatch(pattern, route))


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    app = create_app(Settings(data_dir=tmp_path_factory.mktemp("access"), database_url=None))
    with TestClient(app, follow_redirects=False) as client:
        storage = app.state.storage
        admin, as_admin = add_account(storage, "admin", is_admin=True)
        stranger, as_stranger = add_account(storage, "stranger")
        client.headers.update(as_admin)
        everything = populate(client, storage, stranger.id)
        del client.headers["Authorization"]
        headers = {"public": {}, "stranger": as_stranger, "admin": as_admin}
        for role in ("analyst", "editor", "owner"):
            study_id = everything.parameters["study_id"]
            _, headers[role] = add_account(storage, role, study_id=study_id, role=role)
        with storage.transaction() as db:
            _, cookie = credentials.issue(db, db.merge(admin), CredentialKind.SIGN_IN)
        table = [route for route in routes(app) if route[0] != "HEAD"]
        yield SimpleNamespace(
            client=client, storage=storage, everything=everything, headers=headers,
            cookie=cookie, routes=[(*route, needed(*route)) for route in table],
        )  # fmt: skip


def contents(storage):
    with storage.session() as db:
        return {t.name: db.execute(sa.select(t)).all() for t in METADATA.sorted_tables}


def let_in(server, attempts):
    """The attempts that did not get a status given for them, and any table that changed."""
    before, wrong = contents(server.storage), []
    assert attempts
    for method, url, headers, statuses in attempts:
        status = server.client.request(method, url, headers=headers).status_code
        if status not in statuses:
            wrong.append(f"{method} {url}: {status}")
    after = contents(server.storage)
    return wrong + [f"{table} changed" for table in before if after[table] != before[table]]


def test_no_route_is_open_to_the_public_or_to_a_participant_unless_it_says_so(server):
    participant = {"Authorization": f"Bearer {server.everything.participant_token}"}
    attempts = [
        (method, server.everything.url(path), headers, [401])
        for method, path, rank in server.routes
        for headers in ({}, server.headers["admin"] if rank == "participant" else participant)
        if rank != "public"
    ]
    assert let_in(server, attempts) == []


@pytest.mark.parametrize("actor", ["stranger", "analyst", "editor", "owner"])
def test_an_account_is_refused_whatever_takes_more_than_its_role(server, actor):
    attempts = []
    for method, path, rank in server.routes:
        if rank in RANKS[RANKS.index(actor) + 1 :]:
            # A stranger may not even learn that the study exists.
            in_study = [404] if actor == "stranger" else [403]
            statuses = in_study if "{study_id}" in path else [403, 404]
            attempts.append((method, server.everything.url(path), server.headers[actor], statuses))
    assert let_in(server, attempts) == []


def test_ones_own_study_gives_no_way_to_anothers_contents(server):
    body = {"name": "Mine", "paradigm": "search"}
    theirs = server.headers["stranger"]
    own = server.client.post("/api/v1/studies", json=body, headers=theirs).json()["id"]
    attempts = [
        (method, server.everything.url(path, study_id=own), theirs, [404])
        for method, path, _ in server.routes
        if re.search(STUDY + r".*_id\}", path) and "/members/" not in path
    ]
    assert let_in(server, attempts) == []


@pytest.mark.parametrize("origin", [None, "null", "http://testserver.example.org"])
def test_no_change_is_taken_from_another_sites_page(server, origin):
    headers = {"Cookie": f"{SIGN_IN_COOKIE}={server.cookie}"} | (
        {"Origin": origin} if origin else {}
    )
    attempts = [
        (method, server.everything.url(path), headers, [403])
        for method, path, rank in server.routes
        if method != "GET" and rank != "participant" and "{code}" not in path
    ]
    assert let_in(server, attempts) == []


def text_of(response):
    if not response.content.startswith(b"PK"):
        return response.content.decode(errors="replace")
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        return b"".join(map(archive.read, archive.namelist())).decode(errors="replace")


def read_all(server, actor, **query):
    """Each thing that the actor may read, by its path."""
    return {
        path: server.client.get(
            server.everything.url(path), headers=server.headers[actor] | BROWSER, params=query
        )
        for method, path, rank in server.routes
        if method == "GET" and rank in RANKS[1 : RANKS.index(actor) + 1]
    }


@pytest.mark.parametrize("actor", ["analyst", "editor", "admin"])
def test_whoever_may_read_can_and_users_text_stays_text(server, actor):
    responses = read_all(server, actor)
    assert [path for path, response in responses.items() if response.status_code >= 400] == []
    pages = {p: r.text for p, r in responses.items() if "html" in r.headers.get("content-type", "")}
    assert [path for path, page in pages.items() if MARKUP in page] == []
    assert "&lt;script&gt;alert(1)" in pages["/studies/{study_id}"]


@pytest.mark.parametrize("secret", [RECRUITER_ID, COMPLETION_CODE])
def test_an_analyst_never_sees_recruiters_ids_or_codes(server, secret):
    def showing(actor, **query):
        return [p for p, r in read_all(server, actor, **query).items() if secret in text_of(r)]

    assert showing("editor")
    assert showing("analyst") == showing("analyst", recruiter_ids=True) == []
