from datetime import timedelta

import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from popout.accounts import invitations, passwords, service
from popout.accounts.access import SIGN_IN_COOKIE
from popout.accounts.schemas import Joining, SignIn
from popout.app import create_app
from popout.errors import NotSignedInError, ThrottledError
from popout.storage.base import now
from popout.storage.tables.accounts import Account, Credential, PasswordAttempt
from tests.backend.fixtures import on_sqlite
from tests.backend.samples import BROWSER, PASSWORD, message

EMAIL = "first@example.org"
FIRST = {"name": "First", "email": EMAIL, "password": PASSWORD}


def setup_link(storage):
    with storage.transaction() as db:
        return invitations.setup_link(db, "")


@pytest.fixture
def first(storage):
    secret = setup_link(storage).removeprefix("/join/")
    with storage.transaction() as db:
        return invitations.accept(db, secret, Joining(**FIRST))


def sign_in(client, password=PASSWORD, email=EMAIL, **query):
    data = {"email": email, "password": password}
    return client.post("/sign-in", data=data, params=query, headers=BROWSER, follow_redirects=False)


def is_signed_in(client, cookie):
    headers = {"Cookie": f"{SIGN_IN_COOKIE}={cookie}"}
    return client.get("/api/v1/account", headers=headers).status_code == 200


def test_the_first_administrator_ends_every_setup_link(anonymous, storage, db):
    used, other = setup_link(storage), setup_link(storage)
    weak = anonymous.post(used, data=FIRST | {"password": "short"}, headers=BROWSER)
    assert weak.status_code == 422
    assert "at least 10 characters" in weak.text
    assert anonymous.post(used, data=FIRST, headers=BROWSER).url.path == "/studies"
    assert anonymous.get("/api/v1/account").json()["is_admin"]
    for link in (used, other):
        again = anonymous.post(link, data=FIRST | {"email": "second@example.org"}, headers=BROWSER)
        assert again.status_code == 404
    assert setup_link(storage) is None
    assert db.scalars(sa.select(Account.password_hash)).one().startswith("$argon2id$")


def test_a_setup_link_ends_however_the_first_administrator_came(anonymous, storage, make_account):
    link = setup_link(storage)
    make_account("promoted", is_admin=True)
    assert anonymous.post(link, data=FIRST, headers=BROWSER).status_code == 404


def test_a_sign_in_is_stored_hashed_and_expires(anonymous, first, db):
    response = sign_in(anonymous, email=" First@Example.org ")
    cookie = response.cookies[SIGN_IN_COOKIE]
    assert {"HttpOnly", "SameSite=lax"} <= set(response.headers["set-cookie"].split("; "))
    assert is_signed_in(anonymous, cookie)
    stored = db.scalars(sa.select(Credential)).one()
    assert cookie not in repr(vars(stored))
    assert timedelta(hours=11) < stored.expires_at - now() <= timedelta(hours=12)
    stored.expires_at = now()
    db.commit()
    assert not is_signed_in(anonymous, cookie)


@on_sqlite
def test_signing_out_revokes_the_cookie_on_the_server(anonymous, first):
    cookie = sign_in(anonymous).cookies[SIGN_IN_COOKIE]
    assert anonymous.post("/sign-out", headers=BROWSER).url.path == "/sign-in"
    assert not is_signed_in(anonymous, cookie)


@on_sqlite
def test_signing_in_returns_only_to_a_page_of_this_site(anonymous, first):
    asked = anonymous.get("/audit?action=x", headers=BROWSER)
    assert (asked.url.path, asked.url.params["next"]) == ("/sign-in", "/audit?action=x")
    assert sign_in(anonymous, next="/audit?action=x").headers["location"] == "/audit?action=x"
    for elsewhere in ("//example.org", "https://example.org", "/\\example.org", "/\t/example.org"):
        assert sign_in(anonymous, next=elsewhere).headers["location"] == "/studies"


@on_sqlite
def test_behind_https_the_cookie_is_secure_and_links_use_the_public_url(settings, first):
    url = "https://lab.example.org"
    with TestClient(create_app(settings.model_copy(update={"public_url": url}))) as client:
        response = client.post(
            "/sign-in",
            data={"email": EMAIL, "password": PASSWORD},
            headers={"Origin": url},
            follow_redirects=False,
        )
        assert "Secure" in response.headers["set-cookie"].split("; ")
        headers = {"Origin": url, "Cookie": response.headers["set-cookie"].partition(";")[0]}
        invited = client.post(
            "/api/v1/invitations", json={"email": "b@example.org"}, headers=headers
        )
        assert invited.json()["link"].startswith(f"{url}/join/")


def attempt(storage, address, password="wrong", email=EMAIL):
    try:
        with storage.transaction() as db:
            service.sign_in(db, SignIn(email=email, password=password), address)
    except (NotSignedInError, ThrottledError) as error:
        return type(error)
    return None


def test_guessing_is_throttled_without_locking_others_out(storage, first, db):
    assert [attempt(storage, "a") for _ in range(6)] == [NotSignedInError] * 5 + [ThrottledError]
    assert attempt(storage, "a", PASSWORD) is ThrottledError
    assert attempt(storage, "b", PASSWORD) is None
    assert attempt(storage, "a", PASSWORD) is ThrottledError
    db.execute(sa.update(PasswordAttempt).values(created_at=now() - passwords.WINDOW))
    db.commit()
    assert attempt(storage, "a", PASSWORD) is None


@on_sqlite
def test_a_classroom_that_mistypes_is_not_throttled(storage, first):
    mistakes = {attempt(storage, "school", email=f"{pupil}@example.org") for pupil in range(60)}
    assert mistakes == {NotSignedInError}
    assert {attempt(storage, "school", PASSWORD) for _ in range(10)} == {None}


@on_sqlite
def test_guesses_from_many_addresses_are_throttled_too(storage, first, monkeypatch):
    monkeypatch.setattr(passwords, "MAX_FAILURES_ACCOUNT", 3)
    assert [attempt(storage, address) for address in "abcd"][2:] == [
        NotSignedInError,
        ThrottledError,
    ]


def test_changing_the_password_ends_other_sign_ins(anonymous, first):
    elsewhere = sign_in(anonymous).cookies[SIGN_IN_COOKIE]
    sign_in(anonymous)
    change = {"current_password": "wrong", "new_password": "another long password"}
    refusal = anonymous.post("/api/v1/account/password", json=change, headers=BROWSER)
    assert "not your password" in message(refusal, 422)
    change["current_password"] = PASSWORD
    assert "Saved." in anonymous.post("/account/password", data=change, headers=BROWSER).text
    assert not is_signed_in(anonymous, elsewhere)
    assert sign_in(anonymous).status_code == 401
    assert sign_in(anonymous, "another long password").status_code == 303


def test_a_reset_link_works_once_and_revokes_everything(anonymous, first, client):
    cookie = sign_in(anonymous).cookies[SIGN_IN_COOKIE]
    token = anonymous.post("/api/v1/tokens", json={"name": "x"}, headers=BROWSER).json()["token"]
    link = client.post(f"/api/v1/accounts/{first.id}/reset-link").json()["link"]
    assert not is_signed_in(anonymous, link.rpartition("/")[2])
    new = {"new_password": "another long password"}
    assert anonymous.post(link, data=new, headers=BROWSER).url.path == "/studies"
    assert anonymous.post(link, data=new, headers=BROWSER).status_code == 404
    assert not is_signed_in(anonymous, cookie)
    assert (
        client.get("/api/v1/account", headers={"Authorization": f"Bearer {token}"}).status_code
        == 401
    )
    assert sign_in(anonymous, "another long password").status_code == 303
