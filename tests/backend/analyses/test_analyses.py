import io
import re

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa
from PIL import Image

from popout import erasure
from popout.analyses import thumbnails
from popout.analyses.erasing import erase_results_of_import, erase_results_of_study
from popout.analyses.steps import StoredSteps
from popout.jobs import service as jobs
from popout.jobs.attempts import AttemptOver
from popout.sessions.simulation import simulate_participants
from popout.storage.base import now
from popout.storage.tables.imports import Import
from popout.storage.tables.jobs import FileRole, Job, JobFile
from popout.worker.execution import execute
from popout_stimuli.images import encode_png
from popout_stimuli.sets import StimulusSet
from tests.backend.analyses.conftest import begun
from tests.backend.fixtures import on_sqlite
from tests.backend.trials.imports.studies import TRIALS, new_study, upload


def id_of(address):
    return int(address.rpartition("/")[2])


def test_a_result_is_stored_with_its_tables_and_files_and_goes_stale(
    client, storage, study, analysed
):
    address = analysed(study)
    analysis = client.get(address).json()
    summary = analysis["result"]["summary"]
    assert (analysis["status"], analysis["progress"], analysis["stale"]) == ("done", 1, False)
    assert (summary["participants"], summary["pairs"], summary["simulated"]) == (5, 15, True)
    assert client.get(f"{address}/files/pairs.pdf").content.startswith(b"%PDF")
    assert "Simulated data" in client.get(f"{address}/files/report.html").text

    order = {"sort": "dissimilarity", "descending": True, "limit": 10}
    first = client.get(f"{address}/tables/pairs", params=order).json()
    rest = client.get(f"{address}/tables/pairs", params=order | {"cursor": first["next_cursor"]})
    whole = pd.read_csv(io.BytesIO(client.get(f"{address}/tables/pairs/download").content))
    paged = [row["dissimilarity"] for row in first["items"] + rest.json()["items"]]
    assert paged == pytest.approx(sorted(whole["dissimilarity"], reverse=True))
    assert rest.json()["next_cursor"] is None

    page = client.get(address.removeprefix("/api/v1") + "/tables/pairs").text
    pictures = re.findall(r'class="thumb" src="([^"]+)" [^>]*>([^<]+)<', page)
    assert len(pictures) == 30
    set_id = client.get(study).json()["stimulus_set_id"]
    items = f"/api/v1/stimulus-sets/{set_id}/items"
    gallery = {one["name"]: one["id"] for one in client.get(items).json()["items"]}
    assert all(source == f"{items}/{gallery[item]}/thumbnail" for source, item in pictures)
    simulate_participants(storage, id_of(study), 1)
    assert client.get(address).json()["stale"]
    assert "This result is stale" in client.get(address.removeprefix("/api/v1")).text


def test_simulated_participants_are_not_analysed_unless_asked_for(client, storage, study):
    asked = client.post(f"{study}/analyses", json={"name": "search"}).json()
    execute(storage, asked["id"])
    analysis = client.get(f"{study}/analyses/{asked['id']}").json()
    assert analysis["status"] == "failed"
    assert analysis["message"] == '"Shapes" has no trials of real participants to analyse.'


@on_sqlite
@pytest.mark.parametrize(
    ("wanted", "reason"),
    [
        ({"name": "search", "options": {"outliers": "some"}}, "outliers"),
        ({"name": "search", "options": {"outlier": "mad"}}, "outlier"),
        ({"name": "search", "options": {"models": ["resnet18@/etc/weights"]}}, "not a model name"),
        ({"name": "recognition"}, "is a search study"),
    ],
)
def test_a_bad_request_is_refused_before_it_is_queued(client, study, wanted, reason):
    response = client.post(f"{study}/analyses", json=wanted)
    assert response.status_code == 422
    assert reason in response.json()["error"]["message"]
    assert client.get(f"{study}/analyses").json()["items"] == []


def test_a_cancelled_run_stops_and_stores_nothing(client, storage, study, ask):
    job_id, address = ask(study)
    attempt = begun(storage, job_id)
    assert client.post(f"{address}/cancel").json()["status"] == "cancelled"
    with pytest.raises(AttemptOver):
        attempt.progress(0.5, "Half way")
    with pytest.raises(AttemptOver), storage.transaction() as db:
        attempt.finish(db, {})
    assert client.post(f"{address}/cancel").status_code == 409


def test_a_step_is_computed_once_for_the_same_inputs_and_again_for_others(storage, study, ask):
    attempt = begun(storage, ask(study)[0])
    value = {"layers": {"fc7": np.array([1.5, np.nan])}, "count": np.int64(2), "why": ["a"]}
    StoredSteps(attempt, "these trials").run("vgg16", lambda: value)
    kept = StoredSteps(attempt, "these trials").run("vgg16", pytest.fail)
    np.testing.assert_equal(kept, value)
    assert StoredSteps(attempt, "more trials").run("vgg16", lambda: {"new": 1}) == {"new": 1}


def test_erasing_removes_results_and_restarts_what_is_running(
    client, storage, study, analysed, ask
):
    done = analysed(study, participants="all")
    running_id, running = ask(study)
    attempt = begun(storage, running_id)
    StoredSteps(attempt, "").run("step", lambda: {"rows": 1})
    with storage.transaction() as db:
        later = Import(id=1, study_id=id_of(study), trials=1, preview={}, created_at=now())
        erase_results_of_import(db, later)
    assert client.get(done).json()["status"] == "done"  # it is older than those trials

    with storage.transaction() as db:
        erase_results_of_study(db, id_of(study))
        assert db.scalar(sa.select(sa.func.count()).select_from(JobFile)) == 0
    assert client.get(done).json()["result"] is None
    assert client.get(f"{done}/files/report.html").status_code == 409
    assert client.get(running).json()["status"] == "queued"
    with pytest.raises(AttemptOver), storage.transaction() as db:
        attempt.finish(db, {})


@on_sqlite
def test_studies_share_an_item_only_where_they_share_its_image(
    client, make_set, make_account, analysed
):
    def imported_study(name, colour_of_c):
        colours = {"a.png": "red", "b.png": "green", "c.png": colour_of_c}
        files = {item: encode_png(Image.new("RGB", (4, 4), c)) for item, c in colours.items()}
        stored = make_set(StimulusSet.from_files(files))
        wanted = {"name": name, "paradigm": "search", "stimulus_set_id": stored.id}
        study = f"/api/v1/studies/{client.post('/api/v1/studies', json=wanted).json()['id']}"
        trials = "participant,target,distractor,rt_s\np1,a.png,b.png,1\np1,a.png,c.png,2\n"
        client.post(f"{study}/imports", data={"commit": "true"}, files={"files": ("t.csv", trials)})
        return study

    first, second = imported_study("First", "blue"), imported_study("Second", "white")
    address = analysed(first, participants="real", others=[id_of(second)])
    assert client.get(address).json()["result"]["summary"]["participants"] == 2
    pairs = client.get(f"{address}/tables/pairs").json()["items"]
    assert {frozenset([pair["item_a"], pair["item_b"]]) - {"a.png"} for pair in pairs} == {
        frozenset([name]) for name in ["b.png", "c.png", "Second/c.png"]
    }

    _, of_first_only = make_account("analyst", study_id=id_of(first), role="analyst")
    assert client.get(address, headers=of_first_only).status_code == 404
    assert (
        client.get(f"{first}/analyses", headers=of_first_only).json()["items"][0]["result"] is None
    )
    client.patch(second, json={"status": "archived"})
    client.delete(second)
    assert client.get(address).json()["status"] == "erased"


@on_sqlite
def test_an_image_that_an_analysis_made_is_kept_as_a_thumbnail(study, ask, db):
    job = db.get(Job, ask(study)[0])
    made = StimulusSet.from_files({"new.png": encode_png(Image.new("RGB", (9, 9), "red"))})
    jobs.add_files(db, job.id, FileRole.OUTPUT, thumbnails.stored_form(db, job, made))
    found = thumbnails.addresses(db, job, ["new.png", "unknown.png"])
    assert list(found) == ["new.png"]
    assert found["new.png"].startswith("data:image/png;base64,")


@on_sqlite
def test_a_failure_does_not_name_a_study_to_someone_outside_it(
    client, study, analysed, make_account
):
    address = analysed(study, others=[id_of(new_study(client, name="Confidential"))])
    assert "Confidential" in client.get(address).json()["message"]
    _, analyst = make_account("analyst", study_id=id_of(study), role="analyst")
    for listing in (f"{study}/analyses", f"/studies/{id_of(study)}/analyses"):
        assert "Confidential" not in client.get(listing, headers=analyst).raise_for_status().text


def test_no_result_keeps_the_trials_of_a_study_that_was_deleted_while_it_ran(
    client, storage, study, ask, monkeypatch
):
    upload(client, study, TRIALS).raise_for_status()
    other = new_study(client)
    upload(client, other, TRIALS).raise_for_status()
    job_id, address = ask(other, participants="real", others=[id_of(study)])
    waiting_id, waiting = ask(other, participants="real", others=[id_of(study)])

    def worker_gets_its_turn(db):
        db.commit()
        execute(storage, job_id)

    monkeypatch.setattr(erasure, "commit_and_make_way", worker_gets_its_turn)
    client.patch(study, json={"status": "archived"})
    assert client.delete(study).status_code == 204
    assert client.get(address).json()["status"] == "erased"
    execute(storage, waiting_id)
    assert "has been deleted" in client.get(waiting).json()["message"]


@on_sqlite
def test_the_list_shows_each_models_r_and_that_one_failed(client, study, analysed):
    models = ["pixels", "coarse-footprint", "resnet0"]
    address = analysed(study, models=models, splits=2, resamples=50)
    page = client.get(f"/studies/{id_of(study)}/analyses").text
    rows = client.get(address).json()["result"]["summary"]["models"]
    listed = dict(re.findall(r">([\w-]+):</span> r = ([-.\d]+)<", page))
    assert listed == {row["model"]: f"{row['r']:z.2f}" for row in rows} != {}
    assert "Done, with errors" in page
    assert "badge good" not in page
    assert "There is no model" in page


def test_a_double_click_makes_one_analysis_and_a_late_cancel_stays_on_its_page(client, study, ask):
    job_id, address = ask(study)
    page = address.removeprefix("/api/v1")
    headers = {"Accept": "text/html", "Referer": f"http://testserver{page}"}
    for _ in range(2):
        assert client.post(f"{page}/cancel", headers=headers).raise_for_status().url.path == page
    first, second = (client.post(f"{page}/again", data={"once": "key"}).url.path for _ in range(2))
    assert first == second != page
    listed = client.get(f"{study}/analyses").json()["items"]
    assert [one["id"] for one in listed] == [id_of(first), job_id]
