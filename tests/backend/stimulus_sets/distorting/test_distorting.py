import pytest

from popout.stimulus_sets.store import load_set
from popout.worker.execution import execute
from popout_stimuli.distortions import DistortionOptions, distorted_files
from popout_stimuli.two_part import TwoPartOptions, two_part_set

LEVELS = {"contrast": [1, 0.2], "noise": [0, 0.1], "size_px": 32}


@pytest.fixture
def shapes():
    every = two_part_set(TwoPartOptions(size_px=32))
    return every.select(every.names[:5])


def test_the_worker_makes_the_files_that_the_command_would(client, storage, make_set, shapes):
    address = f"/api/v1/stimulus-sets/{make_set(shapes).id}/distortions"
    job, again = (client.post(address, json={"options": LEVELS}).json() for _ in range(2))
    assert again["id"] == job["id"]
    execute(storage, job["id"])
    made = load_set(
        storage, client.get(f"/api/v1/distortions/{job['id']}").json()["stimulus_set_id"]
    )
    expected = dict(distorted_files(shapes, DistortionOptions(**LEVELS)))
    assert {name: made.read(name) for name in made.names} == expected
    last = made.items.iloc[-1][["part_2", "contrast", "noise", "factors"]]
    assert last.tolist() == ["star", "0.2", "0.1", "contrast noise"]


def test_the_form_keeps_what_it_refuses_and_leads_to_the_set(client, storage, make_set, shapes):
    page = f"/stimulus-sets/{make_set(shapes).id}/distort"
    form = {"name": "Faint", "options.contrast": "1\n30", "options.size_px": "32"}
    refused = client.post(page, data=form)
    assert (refused.status_code, "1\n30" in refused.text) == (422, True)
    job = client.post(page, data=form | {"options.contrast": "1\n0.3"}, follow_redirects=False)
    execute(storage, int(job.headers["location"].rpartition("/")[2]))
    assert "See the images" in client.get(job.headers["location"]).text


def test_a_set_that_is_deleted_meanwhile_fails_the_job(client, storage, make_set, shapes):
    address = f"/api/v1/stimulus-sets/{make_set(shapes).id}"
    job = client.post(f"{address}/distortions", json={"options": LEVELS}).json()
    client.delete(address)
    execute(storage, job["id"])
    assert "no stimulus set" in client.get(f"/api/v1/distortions/{job['id']}").json()["message"]
