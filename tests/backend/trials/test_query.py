import numpy as np
import pandas as pd
import pytest

from popout import read_trials
from popout.sessions.simulation import simulate_participants
from popout.storage.tables.studies import Study
from popout.trials.exports import attempts
from popout.trials.query import fingerprint, study_trials
from popout_analysis.analysis import Dataset, Steps
from popout_analysis.recognition.analysis import ANALYSIS as RECOGNITION
from popout_analysis.search.measurement import measure
from popout_stimuli.tables import NamedBytes, csv_bytes
from tests.backend.fixtures import on_sqlite
from tests.backend.participants import Participant, greys
from tests.backend.trials.imports.studies import upload


@pytest.fixture
def mixed(anonymous, client, make_study, storage):
    """A study with a participant, an excluded one, a preview and two simulated ones."""
    study = make_study(baseline_trials=2, practice_trials=1)
    kept = Participant(anonymous, study)
    kept.send(
        kept.record(3, spoiled=["lost_focus"]), kept.record(3, attempt=2, response=None, rt_ms=None)
    )
    kept.finish(attempt=3)
    Participant(anonymous, study).finish(rt_ms=2000.0)
    url = f"/api/v1/studies/{study.id}"
    client.put(f"{url}/sessions/2/exclusion", json={"reason": "Asleep"}).raise_for_status()
    link = client.post(f"{url}/links", json={"purpose": "preview"}).json()[0]["url"]
    Participant(anonymous, study, key=link.partition("#key=")[2]).finish()
    simulate_participants(storage, study.id, 2)
    return study


def test_analyses_get_real_participants_only_with_a_count_of_what_is_left_out(mixed, db):
    table = study_trials(db, mixed)
    assert table.left_out == {"excluded participant": 9, "motor baseline": 2}
    assert table.frame["participant"].nunique() == 1
    flags = table.frame[["practice", "spoiled", "correct", "simulated"]].sum().to_dict()
    assert flags == {"practice": 1, "spoiled": 1, "correct": 8, "simulated": 0}
    np.testing.assert_array_equal(table.frame["rt_s"], [0.8, np.nan] + [0.8] * 7)
    simulated, everyone = (study_trials(db, mixed, who).frame for who in ("simulated", "all"))
    assert simulated["simulated"].all()
    assert (simulated["participant"].nunique(), everyone["participant"].nunique()) == (2, 3)


def test_an_export_has_the_timing_and_reads_back_to_the_server_s_numbers(mixed, db, tmp_path):
    flat = pd.concat(attempts.iter_trials(db, mixed, "all"))
    assert set(attempts.describe_columns(db, mixed)) < set(flat)
    first = flat.iloc[0]
    assert first[["array_ms", "refresh_hz", "spoiled_by"]].tolist() == [800.1, 60, "lost_focus"]
    (path := tmp_path / "trials.csv").write_bytes(csv_bytes(flat))
    ours, theirs = study_trials(db, mixed, "all").frame, read_trials([path], "search").frame
    pd.testing.assert_frame_equal(measure(ours).table(), measure(theirs).table())


def test_the_fingerprint_changes_with_the_analysed_trials_and_with_nothing_else(
    anonymous, client, make_study, storage, db
):
    study = make_study()
    assert study_trials(db, study).frame.empty
    prints = [fingerprint(db, study.id)]
    person = Participant(anonymous, study)
    simulate_participants(storage, study.id, 1)
    prints.append(fingerprint(db, study.id))
    person.send(person.record(0))
    prints.append(fingerprint(db, study.id))
    exclusion = f"/api/v1/studies/{study.id}/sessions/1/exclusion"
    client.put(exclusion, json={"reason": "Asleep"})
    prints.append(fingerprint(db, study.id))
    client.delete(exclusion)
    prints.append(fingerprint(db, study.id))
    assert [prints.index(one) for one in prints] == [0, 0, 2, 3, 2]


@on_sqlite
def test_recognition_trials_carry_their_category_and_no_answer_is_blank(anonymous, make_study, db):
    study = make_study("recognition")
    person = Participant(anonymous, study)
    person.send(
        person.record(0), person.record(1, right=False), person.record(2, response=None, rt_ms=None)
    )
    frame = study_trials(db, study).frame.astype(str)
    assert frame["category"].tolist() == [item.partition("/")[0] for item in frame["item"]]
    assert (frame["response"] == frame["category"]).tolist() == [True, False, False]
    assert (frame["response"].iloc[2], set(frame["kind"])) == ("", {"human"})


@on_sqlite
def test_imported_trials_join_the_collected_ones(anonymous, client, make_study, db):
    study = make_study()
    Participant(anonymous, study).finish()
    before = fingerprint(db, study.id)
    text = "participant,target,distractor,rt_s\n007,cat/0.png,dog/1.png,1.5\n"
    upload(client, f"/api/v1/studies/{study.id}", text).raise_for_status()
    frame = study_trials(db, study).frame
    assert frame.groupby("participant")["rt_s"].agg(list).tolist() == [[1.5], [0.8] * 6]
    assert fingerprint(db, study.id) != before


@on_sqlite
def test_simulated_searchers_are_seeded_and_slower_on_closer_greys(make_study, storage, db):
    first, second = make_study(items=8), make_study(items=8)
    for study in (first, second):
        simulate_participants(storage, study.id, 6, seed=3)
    one, other = (study_trials(db, study, "simulated").frame for study in (first, second))
    pd.testing.assert_series_equal(one["rt_s"], other["rt_s"])
    pairs = measure(one).table()
    a, b = (pairs[name].str.extract(r"(\d+)")[0].astype(int) for name in ("item_a", "item_b"))
    assert len(pairs) == 28
    assert np.corrcoef(abs(a - b), pairs["dissimilarity"])[0, 1] > 0.85


@on_sqlite
def test_a_rotation_study_analyses_to_the_accuracy_that_monitoring_shows(
    client, make_set, storage, db
):
    stimuli = greys(36)
    views = {
        "object": [f"o{n % 12}" for n in range(36)],
        "angle": np.repeat(["0", "90", "180"], 12),
    }
    items = pd.DataFrame({"item": stimuli.names, "axis": "yaw", **views})
    wanted = {"name": "Turned", "paradigm": "recognition", "preset": "quick"}
    wanted["stimulus_set_id"] = make_set(stimuli.with_items(items)).id
    study_id = client.post("/api/v1/studies", json=wanted).json()["id"]
    simulate_participants(storage, study_id, 3)
    frame = study_trials(db, db.get(Study, study_id), "simulated").frame
    facts = frame[list(items)].astype(str).drop_duplicates()
    assert len(facts) == len(facts.merge(items)) == 36
    observers = RECOGNITION.run(Dataset(trials=frame), RECOGNITION.options(), Steps()).summary[
        "observers"
    ]
    sessions = client.get(f"/api/v1/studies/{study_id}/sessions?kind=simulated").json()["items"]
    assert {one["name"]: one["accuracy"] for one in observers} == pytest.approx(
        {one["participant"]: one["accuracy"] for one in sessions}
    )


@on_sqlite
def test_the_studys_own_fastest_answer_holds_on_the_server_and_in_its_export(
    anonymous, client, make_study, db
):
    study = make_study(min_rt_ms=400)
    for rt_ms in (300, 400):
        Participant(anonymous, study).finish(rt_ms=rt_ms)
    export = NamedBytes("t.csv", client.get(f"/api/v1/studies/{study.id}/exports/trials").content)
    for table in (study_trials(db, study), read_trials(export, "search")):
        assert measure(table.frame).table()["dissimilarity"].tolist() == pytest.approx([2.5] * 3)
