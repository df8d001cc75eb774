"""Images and item names that come with imported trials."""

import io

import pytest
from PIL import Image

from popout.cli import main
from popout.stimulus_sets.store import load_set
from popout.storage.tables.studies import Study
from popout.trials.query import fingerprint, study_trials
from popout_stimuli.sets import StimulusSet
from tests.backend.fixtures import on_sqlite
from tests.backend.participants import Participant
from tests.backend.samples import message, shape, shapes, zipped
from tests.backend.trials.imports.studies import HEADER, new_study, number, upload

pytestmark = on_sqlite
TRIALS = HEADER + "s,000,001,1\ns,001,002,2\n"


def lab(**changes):
    pictures = {f"images/{name}": content for name, content in (shapes(4) | changes).items()}
    table = "item,part\n000,a\n001,b\n002,c\n003,d\n"
    return {"trials.csv": TRIALS, "figure.png": shape(20), "items.csv": table, **pictures}


def set_of(client, storage, study):
    return load_set(storage, client.get(study).json()["stimulus_set_id"])


def test_a_zips_images_and_item_table_become_the_studys(client, storage):
    study = new_study(client)
    batch = upload(client, study, zipped(lab()), "lab.zip").json()
    assert (batch["preview"]["images"], batch["preview"]["warnings"]) == (4, [])
    stimuli = set_of(client, storage, study)
    assert stimuli.names == tuple(f"images/{name}" for name in shapes(4))
    assert (stimuli.read("images/001.png"), list(stimuli.items["part"])) == (shape(1), list("abcd"))


def test_so_do_those_of_a_folder_on_the_command_line(client, storage, settings, tmp_path):
    study = new_study(client)
    (tmp_path / "lab/images").mkdir(parents=True)
    for name, content in lab().items():
        (tmp_path / "lab" / name).write_bytes(content.encode() if ".csv" in name else content)
    where = ["--data-dir", str(settings.data_dir)]
    assert main(["import", str(number(study)), str(tmp_path / "lab"), *where]) == 0
    assert set_of(client, storage, study).read("images/002.png") == shape(2)


def test_images_that_differ_from_the_studys_are_refused_but_not_one_saved_again(client, make_set):
    study = new_study(client, stimulus_set_id=make_set(StimulusSet.from_files(shapes(4))).id)
    refusal = message(upload(client, study, zipped(lab(**{"001.png": shape(9)})), "lab.zip"), 422)
    assert '"images/001.png", but the study\'s stimulus set, "Shapes", has another' in refusal
    Image.open(io.BytesIO(shape(1))).save(again := io.BytesIO(), "PNG", compress_level=0)
    sent = zipped(lab(**{"001.png": again.getvalue()}))
    assert upload(client, study, sent, "lab.zip").json()["state"] == "stored"


def test_a_set_that_is_chosen_after_the_preview_is_checked_too(client, make_set):
    study = new_study(client)
    batch = upload(client, study, zipped(lab()), "lab.zip", commit=False).json()
    others = make_set(StimulusSet.from_files(shapes(4) | {"002.png": shape(9)}))
    client.patch(study, json={"stimulus_set_id": others.id}).raise_for_status()
    assert "002.png" in message(client.post(f"{study}/imports/{batch['id']}/commit"), 422)


@pytest.mark.parametrize(
    ("pictures", "why"), [({"001.png": b"no image"}, "001.png"), ({"x.png": shape(1)}, "x.png")]
)
def test_images_that_cannot_be_used_are_named(client, pictures, why):
    sent = zipped({"trials.csv": TRIALS, **pictures})
    (warning,) = upload(client, new_study(client), sent, "lab.zip").json()["preview"]["warnings"]
    assert warning.startswith("The images will not be used.")
    assert why in warning


def test_an_imported_name_is_the_collected_item_that_it_finds(anonymous, client, make_study, db):
    study = make_study()
    Participant(anonymous, study).finish()
    url = f"/api/v1/studies/{study.id}"
    upload(client, url, HEADER + "s,cat/0,1,1\n").raise_for_status()
    frame = study_trials(db, study).frame
    assert {*frame["target"], *frame["distractor"]} == {"cat/0.png", "dog/1.png", "owl/2.png"}
    assert "\ns,cat/0.png,dog/1.png," in client.get(f"{url}/exports/trials").text


def test_an_import_cannot_contradict_what_was_collected(anonymous, client, make_study):
    study = make_study("recognition")
    Participant(anonymous, study).finish()
    sent = upload(
        client, f"/api/v1/studies/{study.id}", "observer,item,category,response\ns,0,dog,dog\n"
    )
    assert '"cat/0.png" has the category' in message(sent, 422)


def test_results_go_stale_when_the_set_changes(client, make_set, db):
    study = new_study(client)
    upload(client, study, TRIALS)
    before = fingerprint(db, number(study))
    client.patch(study, json={"stimulus_set_id": make_set(StimulusSet.from_files(shapes())).id})
    db.refresh(db.get(Study, number(study)))
    assert fingerprint(db, number(study)) != before
