import pytest
import sqlalchemy as sa

from popout.accounts import invitations
from popout.cli import main
from popout.storage.base import now
from popout.storage.tables.accounts import Credential, Invitation
from tests.backend.fixtures import on_sqlite
from tests.backend.samples import BROWSER, PASSWORD, message

EMAIL = "new@example.org"
JOINING = {"name": "New", "email": EMAIL, "password": PASSWORD}


def whoami(client, token):
    return client.get("/api/v1/account", headers={"Authorization": f"Bearer {token}"})


def invite(client):
    return client.post("/api/v1/invitations", json={"email": "New@Example.org"})


def test_an_invitation_makes_one_ordinary_account_for_its_email(client, anonymous):
    link = invite(client).json()["link"]
    other = anonymous.post(link, data=JOINING | {"email": "other@example.org"}, headers=BROWSER)
    assert f"This invitation is for {EMAIL}" in other.text
    anonymous.post(link, data=JOINING, headers=BROWSER)
    account = anonymous.get("/api/v1/account").json()
    assert (account["email"], account["is_admin"]) == (EMAIL, False)
    assert anonymous.get(link).status_code == 404
    assert "already has an account" in message(invite(client), 409)


def test_an_invitation_ends_when_replaced_revoked_or_expired(client, anonymous, db):
    replaced, revoked = (invite(client).json()["link"] for _ in range(2))
    assert [anonymous.get(link).status_code for link in (replaced, revoked)] == [404, 200]
    (pending,) = client.get("/api/v1/invitations").json()["items"]
    client.delete(f"/api/v1/invitations/{pending['id']}")
    assert anonymous.get(revoked).status_code == 404
    expired = invite(client).json()["link"]
    db.execute(sa.update(Invitation).values(expires_at=now()))
    db.commit()
    assert anonymous.get(expired).status_code == 404


def test_a_token_is_shown_once_and_revoked_only_by_its_holder(client, make_account, db):
    (_, mine), (_, theirs) = make_account("me"), make_account("them")
    created = client.post("/api/v1/tokens", json={"name": "Notebook"}, headers=mine).json()
    token, url = created["token"], f"/api/v1/tokens/{created['id']}"
    assert whoami(client, token).json()["name"] == "me"
    assert token not in client.get("/api/v1/tokens", headers=mine).text
    assert token not in repr(db.execute(sa.select(Credential.__table__)).all())
    assert "Notebook" not in client.get("/api/v1/tokens", headers=theirs).text
    assert client.delete(url, headers=theirs).status_code == 404
    assert client.delete(url, headers=mine).status_code == 204
    assert whoami(client, token).status_code == 401


def test_deactivating_an_account_revokes_its_tokens_and_is_logged(client, admin, make_account):
    account, headers = make_account("leaver")
    for is_active in (False, True):
        client.patch(f"/api/v1/accounts/{account.id}", json={"is_active": is_active})
        assert client.get("/api/v1/account", headers=headers).status_code == 401
    own = client.patch(f"/api/v1/accounts/{admin.id}", json={"is_admin": False})
    assert "your own rights" in message(own, 409)
    log = client.get("/api/v1/audit", params={"action": "account"}).json()["items"]
    assert [(entry["email"], entry["details"]["is_active"]) for entry in log] == [
        (admin.email, True),
        (admin.email, False),
    ]


@pytest.mark.parametrize("right", ["is_active", "is_admin"])
def test_a_former_administrator_cannot_come_back_through_their_links(
    client, admin, make_account, right
):
    leaver, theirs = make_account("leaver")
    url = f"/api/v1/accounts/{leaver.id}"
    client.patch(url, json={"is_admin": True})
    made = [
        client.post("/api/v1/invitations", json={"email": "a@example.org"}, headers=theirs),
        client.post(f"/api/v1/accounts/{admin.id}/reset-link", headers=theirs),
        client.post("/api/v1/invitations", json={"email": "b@example.org"}),
    ]
    links = [response.json()["link"] for response in made]
    assert [client.get(link).status_code for link in links] == [200, 200, 200]
    client.patch(url, json={right: False})
    assert [client.get(link).status_code for link in links] == [404, 404, 200]


@pytest.fixture
def run(settings, monkeypatch, capsys):
    monkeypatch.setenv("POPOUT_DATABASE_URL", settings.database_url or "")

    def run(*words, status=0):
        assert main([*words, "--data-dir", str(settings.data_dir)]) == status
        printed = capsys.readouterr()
        return (printed.err if status else printed.out).strip()

    return run


def test_the_command_line_gives_a_token_before_any_account_exists(run, anonymous, db):
    assert whoami(anonymous, run("token", "create")).json()["is_admin"]
    assert whoami(anonymous, run("token", "create")).json()["id"] == 1
    assert invitations.needs_setup(db)


@on_sqlite
def test_the_command_line_invites_and_resets(run, anonymous):
    here = ("--public-url", "http://testserver")
    assert "no active account" in run("account", "reset-password", EMAIL, status=1)
    anonymous.post(run("account", "invite", EMAIL, *here), data=JOINING, headers=BROWSER)
    assert not whoami(anonymous, run("token", "create", "--email", EMAIL)).json()["is_admin"]
    assert (
        "Choose a new password"
        in anonymous.get(run("account", "reset-password", EMAIL, *here)).text
    )


@on_sqlite
def test_an_account_has_a_bounded_number_of_tokens(client, monkeypatch):
    monkeypatch.setattr("popout.accounts.service.MAX_TOKENS", 2)
    assert client.post("/api/v1/tokens", json={"name": "Second"}).status_code == 201
    assert "2 API tokens" in message(client.post("/api/v1/tokens", json={"name": "Third"}), 413)
