"""Every form on every page, found by visiting them all, so that a new one cannot be forgotten."""

import sqlite3
from contextlib import closing
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from popout.accounts import credentials
from popout.accounts.access import SIGN_IN_COOKIE
from popout.accounts.passwords import hash_password
from popout.app import create_app
from popout.dashboard.routers import ROUTERS
from popout.settings import Settings
from popout.storage.tables import METADATA
from popout.storage.tables.accounts import Account, CredentialKind
from popout.web.once import PageRoute
from tests.backend.dashboard.filling import OpenForm, alerts, parsed
from tests.backend.everything import populate, routes
from tests.backend.fixtures import add_account
from tests.backend.samples import BROWSER, PASSWORD, create_study, shape

TYPED = {
    "name": "Typed",
    "email": "colleague@example.org",
    "reason": "Asleep",
    "password": PASSWORD,
    "current_password": PASSWORD,
    "new_password": PASSWORD,
}
TRIALS = "participant,target,distractor,rt_s\nnew,000,001,1.5"
# By the end of a form's address: what it needs besides.
MORE = {
    "/two-part": {"options.size_px": "32"},
    "/distort": {"options.noise": "0.1"},
    "/sign-in": {"email": "admin@example.org"},
}
FILES = {
    "/stimulus-sets/new": [("files", (f"{n}.png", shape(n))) for n in range(2)],
    "/add-table": {"file": ("sizes.csv", "item_a,item_b,distance\n000,001,1")},
    "/import": {"files": ("trials.csv", TRIALS)},
    "/from-file": {"file": ("study.yaml", "name: From a file\nparadigm: search")},
}
OPEN_TO_ALL = ("/sign-in", "/sign-out", "/join/", "/reset/")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("forms")
    app = create_app(Settings(data_dir=folder, database_url=None))
    with TestClient(app, follow_redirects=False) as client:
        storage = app.state.storage
        admin, as_admin = add_account(storage, "admin", is_admin=True)
        colleague, _ = add_account(storage, "colleague")
        client.headers.update(as_admin)
        everything = populate(client, storage, colleague.id)
        addresses = [
            everything.url(path)
            for method, path in routes(app)
            if method == "GET" and not path.startswith("/api/") and "{layout}" not in path
        ] + other_states(client, colleague)
        del client.headers["Authorization"]
        with storage.transaction() as db:
            db.get_one(Account, admin.id).password_hash = hash_password(PASSWORD)
            _, cookie = credentials.issue(db, db.get_one(Account, admin.id), CredentialKind.SIGN_IN)
        client.cookies = {SIGN_IN_COOKIE: cookie}
        forms = [
            OpenForm(client, address, element)
            for address in addresses
            if "html"
            in (page := client.get(address, headers=BROWSER)).headers.get("content-type", "")
            for element in parsed(page).select("form[method=post]")
        ]
        with (
            closing(sqlite3.connect(folder / "popout.db")) as live,
            closing(sqlite3.connect(":memory:")) as kept,
        ):
            live.backup(kept)
            yield SimpleNamespace(
                client=client, storage=storage, cookie=cookie, undo=lambda: kept.backup(live),
                forms=list({form.action: form for form in forms}.values()),
            )  # fmt: skip


def other_states(client, colleague):
    """Pages whose forms the one open study does not show."""
    draft, archived = create_study(client), create_study(client, status="archived")
    naming = create_study(client, paradigm="recognition", stimulus_set_id=None)
    here = f"/studies/{draft['id']}"
    staged = client.post(f"/api/v1{here}/imports", files={"files": ("trials.csv", TRIALS)}).json()
    queued = client.post(f"/api/v1{here}/analyses", json={"name": "search"}).json()
    invitation = client.post("/api/v1/invitations", json={"email": "new@example.org"}).json()
    reset = client.post(f"/api/v1/accounts/{colleague.id}/reset-link").json()
    kinds = [
        link["href"]
        for study in (draft, naming)
        for link in parsed(client.get(f"/studies/{study['id']}/analyses")).select(
            "a[href*='/new/']"
        )
    ]
    return [
        *(here + tab for tab in ("", "/settings", "/settings/about")),
        f"{here}/import/{staged['id']}",
        f"{here}/analyses/{queued['id']}",
        f"/studies/{archived['id']}",
        f"/studies/{naming['id']}/settings",
        *kinds,
        *(made["link"].removeprefix("http://testserver") for made in (invitation, reset)),
    ]


def usable(server):
    """Without those of the frozen study that are drawn disabled."""
    return [form for form in server.forms if not form.element.select("fieldset[disabled]")]


def send(server, form, chosen=None, is_signed_in=True):
    server.client.cookies = {SIGN_IN_COOKIE: server.cookie} if is_signed_in else {}
    typed = {
        name: TYPED[name] for name, held in form.values().items() if name in TYPED and held == [""]
    }
    if form.action.endswith("/invitations"):
        typed["email"] = "another@example.org"
    end = next((end for end in MORE | FILES if form.action.endswith(end)), None)
    return form.send(typed | MORE.get(end, {}) | (chosen or {}), files=FILES.get(end))


def contents(server):
    with server.storage.session() as db:
        return {t.name: db.execute(sa.select(t)).all() for t in METADATA.sorted_tables}


def test_every_route_that_takes_a_form_knows_a_repeat():
    posts = [route for router in ROUTERS for route in router.routes if "POST" in route.methods]
    assert [route.path for route in posts if not isinstance(route, PageRoute)] == []


def test_a_form_sent_twice_does_its_work_once_and_gets_the_same_answer(server):
    refused = {}
    for form in usable(server):
        server.undo()
        first = send(server, form)
        if first.status_code >= 400:
            refused[form.action] = alerts(first)
            continue
        stored, second = contents(server), send(server, form)
        assert contents(server) == stored, form.action
        if "popout_refusal" not in first.cookies:
            assert (second.headers, second.content) == (first.headers, first.content), form.action
        assert not any(b"popout_" in row.answer for row in stored["submissions"])
    assert refused == {}
    assert len(usable(server)) > 40


def test_every_choice_of_every_menu_is_understood(server):
    tried = 0
    for form in usable(server):
        for menu in form.element.select("select"):
            for option in menu.select("option:not([selected])"):
                server.undo()
                answer = send(server, form, {menu["name"]: option["value"]})
                at_fault = [field["name"] for field in parsed(answer).select("[aria-invalid]")]
                # A choice may call for another field, as a sample does for its size.
                assert answer.status_code in (303, 422), (form.action, option, alerts(answer))
                assert menu["name"] not in at_fault, (form.action, option, alerts(answer))
                assert "popout_refusal" not in answer.cookies, (form.action, option)
                tried += 1
    assert tried > 50


def test_after_the_sign_in_has_ended_the_browser_stays_where_it_can_send_the_form_again(server):
    server.undo()
    before = contents(server)
    for form in usable(server):
        if not form.action.startswith(OPEN_TO_ALL):
            answer = send(server, form, is_signed_in=False)
            assert (answer.status_code, "data-resume" in answer.text) == (401, True), form.action
    assert contents(server) == before


def test_another_sites_form_is_not_offered_for_sending_again(server):
    server.client.cookies = {}
    answer = server.client.post("/studies/1/delete", headers=BROWSER | {"Origin": "null"})
    assert answer.headers["location"] == "/sign-in?next=%2F"
