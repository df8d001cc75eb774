import json

import pytest
import sqlalchemy as sa
import trimesh

from popout.jobs import service as jobs
from popout.jobs.attempts import Attempt
from popout.stimulus_sets.rendering import job as render_job
from popout.storage.tables.jobs import Job
from popout.storage.tables.stimulus_sets import StoredImage
from popout.worker.execution import execute
from popout_stimuli.render.studio import Studio
from tests.backend.fixtures import on_sqlite
from tests.backend.samples import zipped

BOX = trimesh.creation.box().export(file_type="stl")


def requested(client, files):
    views = {"axes": ["yaw"], "angles": [0, 30], "size_px": 32, "quality": "draft"}
    response = client.post(
        "/api/v1/renders",
        data={"settings": json.dumps({"name": "Blocks", "options": views})},
        files={"meshes": ("meshes.zip", zipped(files))},
    )
    assert response.status_code == 202, response.text
    return response.json()["id"]


def finished(client, storage, job_id):
    execute(storage, job_id)
    return client.get(f"/api/v1/renders/{job_id}").json()


def rendered(client, storage, files):
    return finished(client, storage, requested(client, files))


def items_of(client, job):
    return client.get(f"/api/v1/stimulus-sets/{job['stimulus_set_id']}/items").json()["items"]


def test_uploaded_meshes_become_a_stimulus_set_and_a_broken_one_is_named(client, storage):
    job = rendered(client, storage, {"crate/box.stl": BOX, "ball/broken.glb": b"not a mesh"})
    assert job["status"] == "done"
    assert [error.partition(":")[0] for error in job["errors"]] == ["ball/broken.glb"]
    items = items_of(client, job)
    facts = [(item["attributes"]["category"], item["attributes"]["angle"]) for item in items]
    assert facts == [("crate", "0"), ("crate", "30")]
    assert "See the images" in client.get(f"/renders/{job['id']}").text


def test_a_render_with_nothing_usable_fails_with_the_reason(client, storage):
    job = rendered(client, storage, {"ball/a.glb": b"not a mesh", "cube/b.glb": b"nor this"})
    assert job["status"] == "failed"
    assert job["message"].startswith("ball/a.glb")
    assert client.get("/api/v1/stimulus-sets").json()["items"] == []


def test_settings_that_are_not_json_are_refused(client):
    response = client.post("/api/v1/renders", data={"settings": "{"})
    assert response.status_code == 422


@on_sqlite
def test_too_many_images_are_refused_at_once(client):
    settings = json.dumps({"options": {"angles": list(range(360))}})
    response = client.post("/api/v1/renders", data={"settings": settings})
    assert "189,728 images; the limit is 50,000" in response.json()["error"]["message"]
    meshes = zipped({f"crate/{number}.stl": BOX for number in range(47)})
    response = client.post(
        "/api/v1/renders", data={"settings": settings}, files={"meshes": ("m.zip", meshes)}
    )
    assert "50,666 images" in response.json()["error"]["message"]
    assert client.get("/api/v1/renders").json()["items"] == []


@on_sqlite
@pytest.mark.parametrize("path", ["crate/box.stl", "my meshes/crate/box.STL"])
def test_a_zip_of_one_category_keeps_its_folder(client, storage, path):
    items = items_of(client, rendered(client, storage, {path: BOX}))
    assert {item["attributes"]["category"] for item in items} == {"crate"}


@pytest.mark.parametrize(("images_kept", "left_to_render"), [(True, 1), (False, 4)])
def test_an_interrupted_render_carries_on(
    client, storage, monkeypatch, images_kept, left_to_render
):
    cone = trimesh.creation.cone(1, 2).export(file_type="stl")
    files = {"crate/box.stl": BOX, "hat/cone.stl": cone}
    job_id, shots, photograph = requested(client, files), [], Studio.photograph
    monkeypatch.setattr(Studio, "photograph", lambda *each: shots.append(1) or photograph(*each))
    monkeypatch.setattr(render_job, "MOST_VIEWS_IN_A_CHUNK", 1)

    def lose_the_worker_at_the_last_image(attempt, fraction, message):
        if fraction == 1:
            with storage.transaction() as db:
                jobs.requeue(db.get(Job, job_id), "")
            raise SystemExit

    with monkeypatch.context() as patch:
        patch.setattr(Attempt, "progress", lose_the_worker_at_the_last_image)
        with pytest.raises(SystemExit):
            execute(storage, job_id)
        assert client.get(f"/api/v1/renders/{job_id}").json()["status"] == "queued"
    if not images_kept:
        with storage.transaction() as db:
            db.execute(sa.delete(StoredImage))
    shots.clear()
    resumed = items_of(client, finished(client, storage, job_id))
    assert len(shots) == left_to_render
    whole = items_of(client, rendered(client, storage, files))
    assert [item["digest"] for item in resumed] == [item["digest"] for item in whole]
