import pytest

from popout.storage.tables.jobs import Job
from popout.worker.execution import execute
from tests.backend.samples import BROWSER, create_study, message


@pytest.fixture
def stimuli(client, study):
    return f"/api/v1/stimulus-sets/{client.get(study).json()['stimulus_set_id']}"


@pytest.fixture
def features(client, stimuli):
    names = [item["name"] for item in client.get(f"{stimuli}/items").json()["items"]]
    return lambda power: (
        "item,x\n" + "".join(f"{name},{n**power}\n" for n, name in enumerate(names))
    )


def add(client, stimuli, text, name="V4"):
    data = {"name": name, "kind": "features"}
    return client.post(f"{stimuli}/tables", data=data, files={"file": ("v4.csv", text)})


def refusal(client, study, model, others=()):
    wanted = {"name": "search", "other_study_ids": others, "options": {"models": [model]}}
    return message(client.post(f"{study}/analyses", json=wanted), 422)


def test_a_table_is_a_model_and_replacing_it_makes_the_result_stale(
    client, storage, study, stimuli, features, ask
):
    table = add(client, stimuli, features(1)).json()
    assert (table["model"], table["item_count"]) == ("features:V4", 6)
    assert client.get(f"{stimuli}/tables/{table['id']}").text == features(1)
    job_id, address = ask(study, models=["features:V4"], given=["column:part_2"], splits=2)
    execute(storage, job_id)
    found = client.get(address).json()
    assert (found["stale"], found["queue"]) == (False, "statistics")
    assert found["result"]["summary"]["errors"] == []
    rows = client.get(f"{address}/tables/distances").json()["items"]
    x = {name: int(n) for name, n in (line.split(",") for line in features(1).split()[1:])}
    gaps = [abs(x[row["item_a"]] - x[row["item_b"]]) for row in rows]
    assert [row["features:V4 features"] for row in rows] == gaps != []

    assert add(client, stimuli, features(1)).json()["id"] == table["id"]
    assert "already has" in message(add(client, stimuli, features(2)), 409)
    waiting, _ = ask(study, models=["features:V4"], splits=2)
    assert client.delete(f"{stimuli}/tables/{table['id']}").status_code == 204
    execute(storage, waiting)
    with storage.session() as db:
        assert "no longer among" in db.get_one(Job, waiting).outcome["summary"]["errors"][0]
    add(client, stimuli, features(2))
    assert client.get(address).json()["stale"]


def test_a_table_that_no_analysis_could_use_is_not_kept(client, stimuli):
    assert "has no item" in message(add(client, stimuli, "item,x\ndog,1\n"), 422)
    assert "v4.csv, row 2" in message(add(client, stimuli, "item,x\ndog,big\n"), 422)
    assert client.get(f"{stimuli}/tables").json() == []


def test_only_a_table_of_the_studys_own_set_can_be_named(
    client, study, stimuli, features, tmp_path
):
    add(client, stimuli, features(1))
    (tmp_path / "own.csv").write_text(features(1))
    assert "It has features:V4" in refusal(client, study, f"features:{tmp_path / 'own.csv'}")
    assert "column:part_1" in refusal(client, study, "column:colour")
    other = create_study(client)["id"]
    assert "has no" in refusal(client, f"/api/v1/studies/{other}", "features:V4")
    assert "use several" in refusal(client, study, "features:V4", [other])
    bare = create_study(client, stimulus_set_id=None)["id"]
    assert "there is none" in refusal(client, f"/api/v1/studies/{bare}", "features:V4")


def test_the_form_offers_the_models_and_keeps_what_was_ticked_and_typed(
    client, study, stimuli, features
):
    data, file = {"name": "V4", "kind": "features"}, {"file": ("v4.csv", features(1))}
    client.post(f"{stimuli.removeprefix('/api/v1')}/add-table", data=data, files=file)
    form = f"{study.removeprefix('/api/v1')}/analyses/new/search"
    page = client.get(form, headers=BROWSER).text
    assert 'value="features:V4"' in page
    assert "Downloads about 554 MB" in page
    assert page.count('value="ensemble"') == 1
    assert "ensemble" not in client.get(form.replace("search", "structure"), headers=BROWSER).text
    chosen = {"options.models": ["features:V4", "pixels", "hog\r\nno/name"]}
    again = client.post(form, data=chosen, headers=BROWSER).text
    assert 'value="hog" checked' in again
    assert ">no/name</textarea>" in again
    client.post(form, data={"options.models": ["features:V4", "hog\r\n"]}, headers=BROWSER)
    (queued,) = client.get(f"{study}/analyses").json()["items"]
    assert queued["options"]["models"] == ["features:V4", "hog"]
