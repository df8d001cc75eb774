import pytest
import sqlalchemy as sa

from popout.storage.tables.recruiting import LinkKey
from tests.backend.samples import BROWSER, create_study

MEMBERS = "/api/v1/studies/1/members"


@pytest.fixture
def owner(client, make_account):
    """A client of an owner who is no administrator."""
    client.headers.update(make_account("owner")[1])
    client.post("/api/v1/studies", json={"name": "Mine", "paradigm": "search"})
    return client


def listed(client):
    return [(each["name"], each["role"]) for each in client.get(MEMBERS).json()["items"]]


def test_adding_a_stranger_tells_nothing_of_their_account_until_they_open_the_study(
    owner, make_account
):
    account, theirs = make_account("stranger")
    for number, email in enumerate([account.email, "nobody@example.org"], 1):
        assert owner.post(MEMBERS, json={"email": email}).json() == {
            "account_id": None, "name": None, "email": email, "role": "analyst",
            "invitation_id": number,
        }  # fmt: skip
    assert owner.delete(f"{MEMBERS}/{account.id}").status_code == 404
    owner.post(MEMBERS, json={"email": account.email, "role": "editor"})
    assert len(owner.get("/api/v1/studies", headers=theirs).json()["items"]) == 1
    assert listed(owner) == [("owner", "owner"), (None, "editor"), (None, "analyst")]
    assert owner.get("/studies/1/members", headers=BROWSER).text.count(">Invited<") == 2
    assert owner.get("/api/v1/studies/1", headers=theirs).json()["role"] == "editor"
    assert listed(owner) == [("owner", "owner"), ("stranger", "editor"), (None, "analyst")]
    assert owner.post(MEMBERS, json={"email": account.email}).json()["account_id"] == account.id


def test_an_invitation_waits_for_its_account_and_can_be_revoked(owner, make_account):
    for name in ("later", "revoked"):
        owner.post(MEMBERS, json={"email": f"{name}@example.org"})
    assert owner.delete(f"{MEMBERS}/invitations/2").status_code == 204
    assert owner.get(MEMBERS, headers=make_account("later")[1]).status_code == 200
    assert owner.get(MEMBERS, headers=make_account("revoked")[1]).status_code == 404


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("DELETE", "/studies/1/members/2", None),
        ("POST", "/studies/1/members", {"email": "editor@example.org", "role": "analyst"}),
        ("PATCH", "/accounts/2", {"is_active": False}),
    ],
)
def test_links_end_for_good_with_their_makers_rights(client, make_account, db, method, path, body):
    create_study(client)
    _, theirs = make_account("editor", study_id=1, role="editor")
    for headers in (theirs, {}):
        client.post("/api/v1/studies/1/links", json={}, headers=headers).raise_for_status()
    client.request(method, f"/api/v1{path}", json=body).raise_for_status()
    assert db.scalars(sa.select(LinkKey.id).filter_by(revoked_at=None)).all() == [2]
