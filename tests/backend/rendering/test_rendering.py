import io
import json
import zipfile

import trimesh

from popout.jobs.execution import execute


def rendered(client, storage, files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    views = {"axes": ["yaw"], "angles": [0, 30], "size_px": 32, "quality": "draft"}
    response = client.post(
        "/api/v1/renders",
        data={"settings": json.dumps({"name": "Blocks", "options": views})},
        files={"meshes": ("meshes.zip", packed.getvalue())},
    )
    assert response.status_code == 202, response.text
    execute(storage, response.json()["id"])
    return client.get(f"/api/v1/renders/{response.json()['id']}").json()


def test_uploaded_meshes_become_a_stimulus_set_and_a_broken_one_is_named(client, storage):
    box = trimesh.creation.box().export(file_type="stl")
    job = rendered(client, storage, {"crate/box.stl": box, "ball/broken.glb": b"not a mesh"})
    assert job["status"] == "done"
    assert [error.partition(":")[0] for error in job["errors"]] == ["ball/broken.glb"]
    items = client.get(f"/api/v1/stimulus-sets/{job['stimulus_set_id']}/items").json()["items"]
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
