"""What the dashboard's forms do. The browser's tests cover the way through them."""

import pytest
from bs4 import BeautifulSoup

from tests.backend.fixtures import on_sqlite
from tests.backend.samples import BROWSER, create_study, shape, take_part

pytestmark = on_sqlite


@pytest.fixture
def post(client):
    def post(path, data=None, status=200, **request):
        response = client.post(path, data=data, headers=BROWSER, **request)
        assert response.status_code == status, response.text
        return BeautifulSoup(response.text, "html.parser")

    return post


def alert(page):
    return page.select_one("[role=alert]").text


def test_a_refused_form_keeps_what_was_typed_and_marks_the_field(client, post):
    study = create_study(client)
    page = post("/studies/1/settings", {"rows": "0", "timeout_ms": "4321"}, 422)
    assert [field["name"] for field in page.select("[aria-invalid]")] == ["rows"]
    assert page.select_one("#field-timeout_ms")["value"] == "4321"
    assert "could overlap" in alert(post("/studies/1/settings", {"item_deg": "9"}, 422))
    assert client.get("/api/v1/studies/1").json() == study


def test_listed_pairs_come_from_a_file_and_stay_until_another_choice_is_made(client, post):
    def pairs():
        return client.get("/api/v1/studies/1").json()["settings"]["pairs"]["listed"]

    create_study(client)
    url, listing = "/studies/1/settings", {"pairs.choose": "list"}
    wrong = {"pairs.listed": ("p.csv", "item_a,item_b\n000,0009\n")}
    assert '"0009" is not in the stimulus set' in alert(post(url, listing, 422, files=wrong))
    post(url, listing, files={"pairs.listed": ("p.csv", "item_a;item_b\n000;001\n002;003\n")})
    assert "2 rows now" in post(url, listing | {"trials_per_pair": "4"}).text
    assert pairs() == [["000", "001"], ["002", "003"]]
    post(url, {"pairs.choose": "all"})
    assert pairs() == []


def test_a_frozen_study_shows_its_settings_locked_and_can_still_be_renamed(client, storage, post):
    take_part(storage, create_study(client), 1)
    page = post("/studies/1/settings", {"rows": "3"}, 409)
    assert "frozen" in alert(page)
    assert page.select("fieldset[disabled] #field-rows")
    assert post("/studies/1/settings/about", {"name": "Renamed"}).h1.text == "Renamed"
    assert client.get("/api/v1/studies/1").json()["stimulus_set_id"] == 1


def test_a_study_is_drawn_exported_imported_archived_and_deleted(client, post):
    assert (
        len(post("/stimulus-sets/two-part", {"options.size_px": "32"}).select(".gallery li")) == 49
    )
    new = {"name": "First", "experiment": "search/paper", "stimulus_set_id": "1"}
    assert "1,176" in post("/studies/new", new).text  # 49 x 48 / 2 pairs
    file = {"file": ("s.yaml", client.get("/api/v1/studies/1/settings-file").content)}
    assert "1,176" in post("/studies/from-file", {"stimulus_set_id": "1"}, files=file).text
    assert post("/studies/2/duplicate").h1.text == "First (copy)"
    assert "Delete for good" in post("/studies/1/status", {"status": "archived"}).text
    assert len(post("/studies/1/delete").select("tbody tr")) == 2


def test_a_study_that_cannot_run_says_why_and_offers_no_way_to_open(client):
    create_study(client, paradigm="recognition")
    page = client.get("/studies/1").text
    assert "It cannot run with these settings" in page
    assert "Open to participants" not in page


def test_a_bad_image_is_named_on_the_upload_form(post):
    files = [("files", ("good.png", shape(0))), ("files", ("bad.png", b"text"))]
    page = post("/stimulus-sets/new", {"name": "Mine"}, 422, files=files)
    assert "bad.png is corrupt" in alert(page)
    assert page.select_one("#field-name")["value"] == "Mine"


def test_an_administrator_manages_people_members_and_tokens(client, post, make_account):
    create_study(client)
    account, theirs = make_account("colleague")
    link = post("/accounts/invitations", {"email": "new@example.org"}).select_one(".copyable input")
    assert client.get(link["value"]).status_code == 200
    assert "no active account" in alert(
        post("/studies/1/members", {"email": "new@example.org"}, 404)
    )
    post("/studies/1/members", {"email": account.email, "role": "editor"})
    assert client.get("/api/v1/studies/1", headers=theirs).json()["role"] == "editor"
    post(f"/studies/1/members/{account.id}/remove")
    assert client.get("/api/v1/studies/1", headers=theirs).status_code == 404
    post(f"/accounts/{account.id}", {"is_admin": "True"})
    assert client.get("/api/v1/accounts", headers=theirs).status_code == 200

    token = post("/account/tokens", {"name": "Script"}).select_one(".copyable input")["value"]
    bearer = {"Authorization": f"Bearer {token}"}
    assert client.get("/api/v1/account", headers=bearer).status_code == 200
    post("/account/tokens/3/revoke")
    assert client.get("/api/v1/account", headers=bearer).status_code == 401


def test_the_reference_has_every_operation_and_nothing_from_another_site(client):
    page = BeautifulSoup(client.get("/docs").text, "html.parser")
    paths = client.get("/openapi.json").json()["paths"].values()
    anchors = {element["id"] for element in page.select("[id]")}
    assert {operation["operationId"] for path in paths for operation in path.values()} <= anchors
    targets = {element.get("href") or element["src"] for element in page.select("[href], [src]")}
    assert {target[0] for target in targets} == {"/", "#"}
    assert {target[1:] for target in targets if target[0] == "#"} <= anchors
