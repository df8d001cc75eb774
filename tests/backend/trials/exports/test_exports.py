import csv
import io
import json
import os
import re
import subprocess
import sysconfig
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sqlalchemy as sa

from popout import analyze, read_trials
from popout.cli import main
from popout.sessions.simulation import simulate_participants
from popout.storage.tables.accounts import AuditEntry
from popout.storage.tables.recruiting import Recruit
from popout.storage.tables.studies import Study
from popout.trials.exports import frames, source
from popout.trials.query import study_trials
from popout.worker.execution import execute
from popout_stimuli.render import RotationOptions, builtin_objects, item_table
from popout_stimuli.sets import StimulusSet
from popout_stimuli.tables import NamedBytes
from popout_stimuli.two_part import TwoPartOptions, two_part_set
from tests.backend.fixtures import on_sqlite
from tests.backend.samples import shape
from tests.backend.trials.imports.studies import HEADER, TRIALS, new_study, number, upload

EVERYONE = {"participants": "all"}


@pytest.fixture(scope="module")
def shapes():
    drawn = two_part_set(TwoPartOptions(size_px=64))
    files = {f"shape_{n}.png": drawn.read(name) for n, name in enumerate(drawn.names[:24])}
    items = pd.DataFrame({"item": list(files), "category": ["dog", "cat", "owl"] * 8})
    return StimulusSet.from_files(files, items=items)


@pytest.fixture
def collected(client, storage, make_set, shapes):
    """Makes a study with five simulated participants, one of them excluded, and an import."""

    def make(paradigm):
        study = new_study(client, paradigm, preset="quick", stimulus_set_id=make_set(shapes).id)
        sessions = simulate_participants(storage, number(study), 5)
        client.put(f"{study}/sessions/{sessions[1]}/exclusion", json={"reason": "Asleep"})
        own = {
            "search": HEADER + "=1+1,shape_0.png,shape_1.png,0.5\n",
            "recognition": "observer,item,category,response\n=1+1,shape_0.png,dog,dog\n",
        }
        assert upload(client, study, own[paradigm]).status_code == 201
        return study, sessions

    return make


def unzipped(client, study, layout, folder):
    response = client.get(f"{study}/exports/{layout}", params=EVERYONE)
    assert response.status_code == 200, response.text
    zipfile.ZipFile(io.BytesIO(response.content)).extractall(folder)
    return folder


def rows(frame):
    return sorted(frame[sorted(frame)].astype("str").fillna("").to_numpy().tolist())


@pytest.mark.parametrize("paradigm", ["search", "recognition"])
def test_every_export_reads_back_as_the_trials_that_the_server_analyses(
    paradigm, client, collected, db, tmp_path
):
    study, _ = collected(paradigm)
    analysed = study_trials(db, db.get(Study, number(study)), "all").frame
    sources = [unzipped(client, study, one, tmp_path / one) for one in ("tidy", "bids", "psych-ds")]
    for suffix in ("csv", "jsonl", "parquet"):
        response = client.get(f"{study}/exports/trials", params={"format": suffix, **EVERYONE})
        sources.append(NamedBytes(f"trials.{suffix}", response.content))
    for one in sources:
        table = read_trials(one, paradigm)
        counted = [frame[~frame["practice"]] for frame in (table.frame, analysed)]
        assert rows(counted[0]) == rows(counted[1])
        assert table.left_out["excluded participant"] > 0
        assert not table.warnings


@on_sqlite
def test_an_export_analysed_on_the_command_line_gives_the_servers_numbers(
    client, collected, storage, settings, tmp_path
):
    study, _ = collected("search")
    job = client.post(f"{study}/analyses", json={"name": "search", **EVERYONE}).json()["id"]
    execute(storage, job)
    theirs = client.get(f"{study}/analyses/{job}").json()["result"]["summary"]

    export = ["export", str(number(study)), "--participants", "all", "--out", f"{tmp_path}/t.csv"]
    assert main([*export, "--data-dir", str(settings.data_dir)]) == 0
    assert main(["analyze", "search", f"{tmp_path}/t.csv", "--out", f"{tmp_path}/out"]) == 0
    ours = json.loads((tmp_path / "out/summary.json").read_text())
    assert ours["participants"] == 5
    for key in ("participants", "pairs", "trials", "reliability", "asymmetry"):
        assert ours[key] == theirs[key]


@on_sqlite
def test_the_bids_validator_finds_no_error(client, collected, tmp_path):
    folder = unzipped(client, collected("recognition")[0], "bids", tmp_path / "bids")
    validator = Path(sysconfig.get_path("scripts"), "bids-validator-deno")
    environment = {**os.environ, "DENO_DIR": str(tmp_path / "deno"), "DENO_NO_UPDATE_CHECK": "1"}
    run = subprocess.run([validator, folder, "--json"], capture_output=True, env=environment)
    report = json.loads(run.stdout)
    assert [one for one in report["issues"]["issues"] if one["severity"] == "error"] == []
    assert (len(report["summary"]["subjects"]), report["summary"]["dataTypes"]) == (6, ["beh"])


@on_sqlite
def test_psych_ds_follows_the_rules_of_its_schema_and_no_cell_is_a_formula(
    client, collected, tmp_path
):
    """The rules at the level of errors in version 1.5.1 of the Psych-DS schema."""
    folder = unzipped(client, collected("search")[0], "psych-ds", tmp_path / "ds")
    about = json.loads((folder / "dataset_description.json").read_text())
    assert (about["@context"], about["@type"]) == ("https://schema.org/", "Dataset")
    assert (about["name"], "simulated data" in about["description"]) == ("Pilot", True)
    [file] = (folder / "data").iterdir()
    assert re.fullmatch(r"(study|task|subject|session)-[a-zA-Z0-9]+_data\.csv", file.name)
    header, *body = csv.reader(io.StringIO(file.read_text()), strict=True)
    assert header == [variable["name"] for variable in about["variableMeasured"]]
    assert all(one["description"] != one["name"] for one in about["variableMeasured"])
    assert {len(row) for row in body} == {len(set(header))}
    assert body[-1][0] == "'=1+1"


@on_sqlite
def test_rsatoolbox_loads_the_dissimilarities(client):
    from rsatoolbox.rdm import load_rdm  # seconds that collecting the tests need not wait

    study = new_study(client)
    upload(client, study, HEADER + "p,a,é,0.5\nq,a,é,1.5\np,é,c,0.25\n")

    def load(**options):
        content = client.get(f"{study}/exports/rsatoolbox", params=options).content
        return load_rdm(io.BytesIO(content), "hdf5")

    group, each = load(), load(each_participant=True)
    assert list(group.pattern_descriptors["item"]) == ["a", "c", "é"]
    np.testing.assert_allclose(group.get_matrices()[0], [[0, np.nan, 1], [np.nan, 0, 4], [1, 4, 0]])
    assert list(each.rdm_descriptors["participant"]) == ["p", "q"]
    np.testing.assert_allclose(each.dissimilarities, [[np.nan, 2, 4], [np.nan, 1 / 1.5, np.nan]])


@on_sqlite
def test_model_vs_human_files_keep_items_apart_and_mark_people(client, tmp_path):
    study = new_study(client, "recognition")
    header = "observer,kind,item,category,response,practice\n"
    trials = "ann,human,a_1.png,dog,,0\nann,human,a-1.png,cat,cat,0\nann,human,b_1.png,cat,cat,1\n"
    upload(client, study, header + trials + "subject_net,model,a_1.png,dog,dog,0\n")
    frame = read_trials(
        unzipped(client, study, "model-vs-human", tmp_path / "m"), "recognition"
    ).frame
    assert frame[["observer", "kind", "item", "response"]].to_numpy().tolist() == [
        ["model-subject_net", "model", "a-1.png", "dog"],
        ["subject-01", "human", "a-1.png", ""],
        ["subject-01", "human", "1-a-1.png", "cat"],
    ]
    assert client.get(f"{study}/exports/rsatoolbox").status_code == 422


@on_sqlite
def test_recruiters_ids_are_out_by_default_and_never_for_analysts(
    client, collected, db, make_account
):
    study, sessions = collected("search")
    known = {"entry": "prolific", "person": "p", "proofs": [], "details": {}}
    db.add(Recruit(session_id=sessions[0], study_id=number(study), recruiter_id="PID42", **known))
    db.commit()
    url, asking = f"{study}/exports/trials", {"recruiter_ids": True, **EVERYONE}
    _, analyst = make_account("analyst", study_id=number(study), role="analyst")
    assert "PID42" not in client.get(url, params=EVERYONE).text
    assert "PID42" in client.get(url, params=asking).text
    assert client.get(url, params=asking, headers=analyst).status_code == 403
    logged = db.scalars(sa.select(AuditEntry.details).where(AuditEntry.action == "trials.export"))
    assert [entry["recruiter_ids"] for entry in logged] == [False, True]


@on_sqlite
def test_simulated_trials_stay_out_and_a_study_refuses_its_own_export(client, collected):
    study, _ = collected("search")
    assert len(client.get(f"{study}/exports/trials").text.splitlines()) == 2
    own = client.get(f"{study}/exports/trials", params=EVERYONE).content
    assert "took part in this study" in upload(client, study, own).text


@on_sqlite
def test_refused_exports_give_their_turn_back(client):
    study = new_study(client)
    for _ in range(7):
        assert client.get(f"{study}/exports/tidy").status_code == 409
    upload(client, study, TRIALS)
    assert client.get(f"{study}/exports/tidy").status_code == 200


@pytest.mark.parametrize("table_format", ["csv", "jsonl", "parquet"])
def test_a_table_is_sent_before_its_later_chunks_are_made(table_format):
    made = []

    def chunks():
        for name in "abc":
            made.append(name)
            yield pd.DataFrame({"name": pd.Categorical([name]), "value": [1 / 3]})

    stream = frames.encode(chunks(), table_format)
    first = next(stream)
    assert (bool(first), made) == (True, ["a"])
    read = {
        "csv": pd.read_csv,
        "jsonl": lambda file: pd.read_json(file, lines=True, precise_float=True),
        "parquet": pd.read_parquet,
    }
    whole = read[table_format](io.BytesIO(first + b"".join(stream)))
    assert whole.to_dict("list") == {"name": ["a", "b", "c"], "value": [1 / 3] * 3}


@on_sqlite
def test_a_persons_file_has_their_trials_from_every_chunk(client, tmp_path, monkeypatch):
    study = new_study(client, "recognition")
    rows = "".join(f"{who},{n}.png,dog,dog\n" for n, who in enumerate("bababbcb"))
    with monkeypatch.context() as patch:
        patch.setattr(source, "_CHUNK_ROWS", 2)
        upload(client, study, "observer,item,category,response\n" + rows)
        bids, toolbox = (
            unzipped(client, study, n, tmp_path / n) for n in ("bids", "model-vs-human")
        )
    people = [pd.read_csv(file, sep="\t") for file in sorted(bids.rglob("*_beh.tsv"))]
    assert ["".join(one["item"].str[0]) for one in people] == ["02457", "13", "6"]
    first = pd.read_csv(toolbox / "popout/popout_subject-01_session_1.csv")
    assert list(first["trial"]) == [1, 2, 3, 4, 5]
    assert first["imagename"].iloc[-1] == "0005_pop_s01_NaN_dog_00_7.png"


def test_json_lines_keep_each_type_and_every_digit():
    columns = {
        'a "name"': ["x\n,é", None],
        "category": pd.Categorical(["dog", None]),
        "number": [0.1 + 0.2, np.nan],
        "count": pd.array([2**60, None], "Int64"),
        "flag": pd.array([True, None], "boolean"),
        "list": [[1, "b"], None],
    }
    lines = b"".join(frames.encode(pd.DataFrame(columns), "jsonl")).splitlines()
    first = {name: values[0] for name, values in columns.items()}
    assert list(map(json.loads, lines)) == [first, dict.fromkeys(columns)]


@on_sqlite
def test_every_export_of_a_rendered_study_gives_the_servers_numbers(
    client, make_set, storage, tmp_path
):
    views = RotationOptions(axes=("pitch", "yaw"), angles=(0, 45, 90))
    items = item_table(builtin_objects(variants=2), views).groupby("category").head(10).head(40)
    files = {name: shape(n) for n, name in enumerate(items["item"])}
    stored = make_set(StimulusSet.from_files(files, items=items))
    wanted = {"settings": {"practice_blocks": 0}, "stimulus_set_id": stored.id}
    study = new_study(client, "recognition", **wanted)
    simulate_participants(storage, number(study), 4)
    # Imported trials say nothing of their views, which the server finds in the item table.
    answers = items["category"].where(np.arange(len(items)) % 3 > 0, "")
    own = items[["item", "category"]].assign(observer="ann", response=answers)
    upload(client, study, own.to_csv(index=False)).raise_for_status()
    asked = {"name": "recognition", "options": {"resamples": 100}, **EVERYONE}
    job = client.post(f"{study}/analyses", json=asked).json()["id"]
    execute(storage, job)
    theirs = client.get(f"{study}/analyses/{job}").json()["result"]["summary"]
    assert theirs["human_kappa"] is not None

    layouts = ("tidy", "bids", "psych-ds", "model-vs-human")
    sources = [unzipped(client, study, one, tmp_path / one) for one in layouts]
    for suffix in ("csv", "jsonl", "parquet"):
        response = client.get(f"{study}/exports/trials", params={"format": suffix, **EVERYONE})
        sources.append(NamedBytes(f"trials.{suffix}", response.content))
    for one in sources:
        ours = analyze("recognition", one, resamples=100).summary
        assert ours["human_kappa"] == pytest.approx(theirs["human_kappa"]), one
        accuracies = [sorted(o["accuracy"] for o in each["observers"]) for each in (ours, theirs)]
        assert accuracies[0] == pytest.approx(accuracies[1])


@on_sqlite
def test_real_data_is_not_called_simulated_because_everyone_was_asked_for(client, tmp_path):
    study = new_study(client)
    upload(client, study, TRIALS)
    response = client.get(f"{study}/exports/tidy", params=EVERYONE)
    assert "simulated" not in response.headers["content-disposition"]
    assert "simulated" not in (unzipped(client, study, "tidy", tmp_path) / "README.md").read_text()


@on_sqlite
def test_model_vs_human_refuses_a_category_that_is_its_word_for_no_answer(client):
    study = new_study(client, "recognition")
    upload(client, study, "observer,item,category,response\np,1.png,na,na\n")
    assert "cannot be a category" in client.get(f"{study}/exports/model-vs-human").text
