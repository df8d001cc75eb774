"""Studies with factors, from their settings to their exports and results."""

import io
from datetime import timedelta

import pandas as pd
import pytest
import sqlalchemy as sa

from popout.sessions.simulation import simulate_participants
from popout.sessions.starting import create_session
from popout.storage.base import now
from popout.storage.tables.sessions import Kind, StudySession
from popout.storage.tables.studies import Study
from popout_analysis.running import analyze
from tests.backend.fixtures import on_sqlite
from tests.backend.samples import BROWSER, create_study, message, shapes, take_part, upload

SLOPES = [
    {"name": "set_size", "levels": [4, 8, 16]},
    {"name": "target_present", "levels": [True, False]},
]


def get(client, study, path, **query):
    response = client.get(f"/api/v1/studies/{study['id']}/{path}", params=query)
    assert response.status_code == 200, response.text
    return response


def exported(client, study, tmp_path):
    path = tmp_path / "trials.csv"
    path.write_bytes(get(client, study, "exports/trials", participants="all").content)
    return path


def recognition(client, count, **settings):
    files = shapes(count)
    rows = "".join(f"{name},c{number % 4}\n" for number, name in enumerate(files))
    stimuli = upload(client, files, f"item,category\n{rows}".encode()).json()["id"]
    settings = {"practice_blocks": 0, **settings}
    return create_study(
        client, paradigm="recognition", stimulus_set_id=stimuli, settings=settings, seed=1
    )


@on_sqlite
def test_an_export_alone_recovers_the_planted_threshold(client, storage, tmp_path):
    own = [{"name": "exposure_ms", "levels": [17, 33, 50, 100, 200]}]
    study = recognition(client, 100, factors=own, choice_count=2)
    simulate_participants(storage, study["id"], 20)
    summary = analyze("recognition", exported(client, study, tmp_path)).summary
    assert summary["factors"] == ["exposure_ms"]
    fit = summary["thresholds"][0]
    assert 40 < fit["low"] < 50 < fit["high"] < 62


@on_sqlite
def test_an_export_alone_recovers_the_planted_slopes(client, storage, tmp_path):
    study = create_study(client, settings={"factors": SLOPES}, seed=1)
    simulate_participants(storage, study["id"], 10)
    slopes = analyze("slopes", exported(client, study, tmp_path)).summary["slopes"]
    found = {str(one["target_present"]): one["slope_ms"] for one in slopes}
    assert found == {"1": pytest.approx(30, rel=0.1), "0": pytest.approx(60, rel=0.1)}


@on_sqlite
def test_trials_with_no_single_pair_reach_no_dissimilarity(client, storage, tmp_path):
    own = [SLOPES[1], {"name": "distractor_kinds", "levels": [1, 2]}]
    study = create_study(client, settings={"factors": own, "baseline_trials": 2}, seed=1)
    simulate_participants(storage, study["id"], 2)
    path = exported(client, study, tmp_path)
    paired = pd.read_csv(path).query(
        "phase == 'main' and correct and target_present == 1 and distractor_kinds == 1"
    )
    assert analyze("search", path).summary["trials"] == len(paired) == 2 * 6 * 2


@on_sqlite
def test_cells_are_shown_described_and_followed(client, storage):
    between = {"name": "exposure_ms", "levels": [100, "unlimited"], "vary": "between_participants"}
    study = create_study(client, shapes(3), settings={"factors": [between, SLOPES[0]]})
    design = get(client, study, "design").json()
    assert design["cells"][5] == {
        "levels": {"exposure_ms": "unlimited", "set_size": "16"},
        "trials": 6,
        "thin": True,
    }
    assert design["notes"][0].startswith(
        "Thin cells: 6 of 6 give a participant fewer than 10 trials"
    )
    take_part(storage, study, 3)
    cells = get(client, study, "progress").json()["coverage"]["cells"]
    assert [(one["participants"], one["trials"]) for one in cells] == [(2, 12)] * 3 + [(1, 6)] * 3
    page = client.get(f"/studies/{study['id']}/sessions", headers=BROWSER).text
    assert "Coverage of 6 cells" in page
    text = get(client, study, "methods").json()["text"]
    assert (
        "crossed exposure_ms (100, unlimited; between participants) and set_size (4, 8, 16; mixed "
        "within blocks), giving 6 cells, with 6 trials in each"
    ) in text


@on_sqlite
def test_a_drop_out_s_group_goes_to_the_next_person(client, storage):
    own = [SLOPES[0] | {"vary": "between_participants"}]
    study = create_study(client, settings={"factors": own})

    def arrive():
        with storage.transaction() as db:
            return create_session(db, db.get_one(Study, study["id"]), Kind.REAL).share

    assert [arrive(), arrive(), arrive()] == [0, 1, 2]
    with storage.transaction() as db:
        silent = sa.update(StudySession).where(StudySession.share == 1)
        db.execute(silent.values(last_seen_at=now() - timedelta(days=1)))
    assert arrive() == 1


def test_a_table_s_columns_survive_a_settings_file_and_come_back(client, storage, tmp_path):
    table = [
        {"item": "000", "exposure_ms": 40, "choices": "c0|c1|c2", "Room": "007", "block": "b"},
        {"item": "001", "exposure_ms": "unlimited", "foil": "c3", "Room": "", "condition": "x"},
    ]
    first = recognition(client, 4, trial_table=table, table_order="as_listed")
    file = get(client, first, "settings-file").content
    study = client.post("/api/v1/studies/from-file", files={"file": ("s.yaml", file)}).json()
    assert study["settings"] == first["settings"]
    simulate_participants(storage, study["id"], 1)
    text = io.BytesIO(exported(client, study, tmp_path).read_bytes())
    trials = pd.read_csv(text, dtype=str, keep_default_na=False)
    assert trials[
        ["exposure_ms", "foil", "room", "block_name", "condition"]
    ].to_numpy().tolist() == [
        ["40", "", "007", "b", ""],
        ["unlimited", "c3", "", "", "x"],
    ]
    assert sorted(trials.loc[0, "choices"].split("|")) == ["c0", "c1", "c2"]

    change = {"settings": {"trial_table": [*table, {"item": "missing"}]}}
    assert "row 4" in message(client.patch(f"/api/v1/studies/{study['id']}", json=change), 422)


@on_sqlite
def test_the_form_keeps_a_table_until_it_is_removed(client):
    study = create_study(client, settings={"trial_table": [{"target": "000", "distractor": "001"}]})
    for posted, rows in [({"rows": 4}, 1), ({"trial_table.remove": "on"}, 0)]:
        client.post(f"/studies/{study['id']}/settings", data=posted, headers=BROWSER)
        stored = client.get(f"/api/v1/studies/{study['id']}").json()["settings"]
        assert len(stored["trial_table"]) == rows
