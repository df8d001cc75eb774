import pytest
import sqlalchemy as sa

from popout.sessions.simulation import simulate_participants
from popout.storage.tables.sessions import SessionStatus, StudySession
from popout.storage.tables.trials import Trial
from tests.backend.fixtures import on_sqlite
from tests.backend.samples import BROWSER, create_study, message, shape, shapes, take_part, upload


@pytest.fixture
def study(client):
    return create_study(client, settings={"practice_trials": 3})


@pytest.fixture
def url(study):
    return f"/api/v1/studies/{study['id']}"


def test_a_study_starts_from_its_preset_and_yields_a_link(client, anonymous):
    changes = {"pairs": {"sample_size": 5}, "trials_per_pair": 4}
    study = create_study(client, preset="quick", settings=changes, status="open")
    assert study["settings"]["pairs"]["choose"] == "sample"
    design = client.get(f"/api/v1/studies/{study['id']}/design").json()
    assert (design["units"], design["trials"]) == (5, 5 * 4 + study["settings"]["practice_trials"])
    assert anonymous.get(study["link"]).status_code == 200


def test_a_change_touches_only_what_it_names(client, study, url):
    client.patch(url, json={"settings": {"display": {"distance_cm": 80}}})
    client.patch(url, json={"recruiting": {"consent": {"version": "2"}}})
    changed = client.patch(url, json={"settings": {"display": {"fullscreen": False}}}).json()
    study["settings"]["display"] |= {"distance_cm": 80, "fullscreen": False}
    study["recruiting"]["consent"]["version"] = "2"
    assert changed.pop("revision") != study.pop("revision")
    assert changed == study


def test_a_refused_change_stores_none_of_itself(client, study, url):
    for settings, words in [
        ({"rows": 0}, "settings.rows: This should be at least 1, not 0"),
        ({"pairs": {"per_participant": 2**70}}, "cannot be stored"),
        ({"row": 4}, "settings.row: There is no such field"),
        ({"pairs": {"choose": "sample", "sample_size": 7}}, "4 items make 6 pairs"),
        ({"pairs": {"choose": "list", "listed": [["000", "0001.png"]]}}, "Listed pair 1"),
    ]:
        assert words in message(client.patch(url, json={"name": "New", "settings": settings}), 422)
    assert client.get(url).json() == study


@on_sqlite
def test_a_study_opens_only_if_it_can_run(client):
    empty = create_study(client, stimulus_set_id=None)
    refusal = client.patch(f"/api/v1/studies/{empty['id']}", json={"status": "open"})
    assert "no stimulus set" in message(refusal, 409)
    url = f"/api/v1/studies/{create_study(client, status='open')['id']}"
    lone = upload(client, shapes(1)).json()["id"]
    assert "no pair" in message(client.patch(url, json={"stimulus_set_id": lone}), 422)
    assert "no stimulus set" in message(client.patch(url, json={"stimulus_set_id": None}), 409)


def test_statuses_follow_their_order_and_archiving_hides_a_study(client, url):
    def become(status):
        return client.patch(url, json={"status": status})

    assert "only open or archived" in message(become("paused"), 409)
    for status in ("open", "paused", "open", "closed", "archived"):
        assert become(status).json()["status"] == status
    assert "Restore it" in message(client.patch(url, json={"name": "New"}), 409)
    assert client.get("/api/v1/studies").json()["items"] == []
    assert len(client.get("/api/v1/studies?status=archived").json()["items"]) == 1
    assert become("closed").status_code == 200


def test_only_a_real_session_freezes_what_defines_the_data(client, storage, study, url):
    simulate_participants(storage, study["id"], 1)
    assert not client.patch(url, json={"settings": {"min_rt_ms": 100}}).json()["frozen"]
    take_part(storage, study, 1)
    other_set = upload(client, shapes(5)).json()["id"]
    for change in ({"settings": {"min_rt_ms": 200}}, {"stimulus_set_id": other_set}):
        assert "frozen" in message(client.patch(url, json=change), 409)
    harmless = {
        "name": "New",
        "recruiting": {"max_participants": 9},
        "settings": {"min_rt_ms": 100},
    }
    original = client.patch(url, json=harmless).json()
    copy = client.post(f"{url}/duplicate").json()
    differing = {key for key in copy if copy[key] != original[key]}
    assert differing == {"id", "name", "link", "frozen", "created_at", "revision"}


def test_deleting_needs_archiving_erases_the_trials_and_is_logged(client, storage, db, study, url):
    take_part(storage, study, 1)
    assert "Archive it first" in message(client.delete(url), 409)
    client.patch(url, json={"status": "archived"})
    assert client.delete(url).status_code == 204
    assert db.scalar(sa.select(sa.func.count()).select_from(Trial)) == 0
    entry = client.get("/api/v1/audit").json()["items"][0]
    assert (entry["action"], entry["details"]) == ("study.delete", {"name": "Shapes"})
    assert create_study(client)["id"] != study["id"]


def test_members_get_their_role_and_a_study_keeps_an_owner(client, admin, make_account, url):
    account, theirs = make_account("colleague")
    assert client.get("/api/v1/studies", headers=theirs).json()["items"] == []
    assert "needs an owner" in message(client.delete(f"{url}/members/{admin.id}"), 409)
    client.post(f"{url}/members", json={"email": account.email})
    seen = client.get(url, headers=theirs).json()
    assert (seen["role"], seen["link"], seen["recruiting"]) == ("analyst", None, None)
    client.post(f"{url}/members", json={"email": account.email, "role": "owner"})
    assert client.delete(f"{url}/members/{admin.id}", headers=theirs).status_code == 204
    demoted = client.post(f"{url}/members", json={"email": account.email, "role": "editor"})
    assert "needs an owner" in message(demoted, 409)


def test_the_methods_give_the_real_settings_and_counts(client, storage, db, study, url):
    client.patch(url, json={"settings": {"timeout_ms": 7500, "rows": 3, "left_key": "KeyA"}})
    assert "[Nobody has taken part yet.]" in client.get(f"{url}/methods").json()["text"]
    *kept, excluded, screened = take_part(storage, study, 4)
    simulate_participants(storage, study["id"], 1)
    db.get(StudySession, excluded).excluded_reason = "Guessing"
    db.get(StudySession, screened).status = SessionStatus.SCREENED_OUT
    db.commit()
    main = sa.select(Trial.correct).where(Trial.session_id.in_(kept), Trial.phase == "main")
    correct = db.scalars(main).all()
    text = client.get(f"{url}/methods").json()["text"]
    for words in [
        "4 participants began the oddball search task, of whom 2 completed it and were kept.",
        "Of the rest, 1 was screened out and 1 was excluded by the experimenters.",
        "[Not counted here: 1 simulated participant.]",
        "4 images, from which 6 pairs were used",
        "a 3 × 4 array (21° across) of one target among 11 identical distractors",
        "A (left) and M (right)",
        "or for 7.5 s",
        f"{len(correct)} trials after practice, of which {sum(correct) / len(correct):.1%} were",
    ]:
        assert words in text


@on_sqlite
def test_the_methods_of_recognition_give_the_trials_that_the_set_allows(client):
    files = {f"{n}.png": shape(n) for n in range(8)}
    table = "item,category\n" + "".join(f"{n},{'<cat>' if n % 2 else 'dog'}\n" for n in range(8))
    study = create_study(
        client,
        files | {"items.csv": table.encode()},
        paradigm="recognition",
        settings={"practice_blocks": 0, "mask_ms": 0},
    )
    text = client.get(f"/api/v1/studies/{study['id']}/methods").json()["text"]
    assert "2 categories (<cat>, dog)" in text
    assert "the same 8 test images" in text
    assert "noise mask" not in text
    assert "<cat>" not in client.get(f"/studies/{study['id']}", headers=BROWSER).text


@on_sqlite
def test_a_presets_sample_size_goes_with_its_sample(client):
    wanted = {"name": "All", "paradigm": "search", "preset": "quick"}
    made = client.post("/api/v1/studies", json=wanted | {"settings": {"pairs": {"choose": "all"}}})
    assert made.json()["settings"]["pairs"]["sample_size"] is None
