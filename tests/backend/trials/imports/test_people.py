"""Imported participants: who they are, and what an exclusion reaches."""

import io

import pandas as pd
import pytest
import sqlalchemy as sa
from fastapi.testclient import TestClient

from popout.app import create_app
from popout.operations.backup import back_up
from popout.operations.restore import restore
from popout.settings import Settings
from popout.storage.tables.imports import Import
from popout.worker.execution import execute
from tests.backend.fixtures import on_sqlite
from tests.backend.trials.imports.studies import new_study, upload

HEADER = "participant,experiment,target,distractor,rt_s,correct\n"
FIRST = HEADER + "s1,A,a,b,0.5,1\ns1,A,b,a,3,0\ns2,A,a,b,2,1\ns1,B,a,b,4,1\n"
LATER = HEADER + "s1,A,a,c,1.5,1\n"


@pytest.fixture
def study(client):
    address = new_study(client)
    upload(client, address, FIRST).raise_for_status()
    upload(client, address, LATER, "later.csv").raise_for_status()
    return address


def listed(client, study):
    people = client.get(f"{study}/imports/participants").json()["items"]
    return {f"{one['experiment']}/{one['participant']}": one for one in people}


def exclusion(client, study, name):
    one = listed(client, study)[name]
    return f"{study}/imports/{one['import_id']}/participants/{one['number']}/exclusion"


def exclude(client, study, name):
    client.put(exclusion(client, study, name), json={"reason": "Asleep"}).raise_for_status()


def excluded(client, study):
    return [name for name, one in listed(client, study).items() if one["excluded_reason"]]


def test_a_person_is_a_name_in_an_experiment_over_all_the_imports(client, study):
    people = listed(client, study)
    totals = {n: (p["trials"], p["accuracy"], p["mean_rt_s"]) for n, p in people.items()}
    assert totals == {"A/s1": (3, 2 / 3, 1.0), "B/s1": (1, 1, 4), "A/s2": (1, 1, 2)}
    assert client.get(f"{study}/methods").json()["counts"]["imported_participants"] == 3


@on_sqlite
def test_recognition_is_scored_and_models_are_not_listed(client):
    study = new_study(client, "recognition")
    rows = "p,human,1,cat,cat\np,human,2,dog,cat\nnet,model,1,cat,cat\n"
    upload(client, study, "observer,kind,item,category,response\n" + rows).raise_for_status()
    assert {n: one["accuracy"] for n, one in listed(client, study).items()} == {"/p": 0.5}


def test_an_exclusion_reaches_analyses_exports_and_counts_until_undone(client, storage, study):
    def analysed():
        job = client.post(f"{study}/analyses", json={"name": "search"}).json()["id"]
        execute(storage, job)
        return f"{study}/analyses/{job}"

    before = analysed()
    exclude(client, study, "A/s1")
    assert client.get(before).json()["stale"]
    (pair,) = client.get(f"{analysed()}/tables/pairs").json()["items"]
    assert pair["dissimilarity"] == pytest.approx(1 / 3)  # s2's 2 s, and the other s1's 4 s
    exported = pd.read_csv(io.BytesIO(client.get(f"{study}/exports/trials").content))
    assert exported["excluded"].tolist() == [True, True, False, False, True]
    assert (
        "2 trials from 2 observers were imported from files, after excluding 1 other observer."
        in client.get(f"{study}/methods").json()["text"]
    )
    client.delete(exclusion(client, study, "A/s1")).raise_for_status()
    assert not client.get(before).json()["stale"]


@on_sqlite
def test_the_sessions_tab_lists_them_and_excludes_one(client, study):
    here = study.removeprefix("/api/v1") + "/sessions"
    page = client.get(here).text
    assert "3 imported participants" in page
    assert "Nobody has taken part" not in page
    page = client.post(f"{here}/imported/1/2/exclude", data={"reason": "Asleep"}).text
    assert "Asleep" in page
    assert excluded(client, study) == ["A/s2"]
    assert client.post(f"{here}/imported/1/-1/include").status_code == 404
    client.post(f"{here}/imported/1/2/include")
    assert excluded(client, study) == []


@on_sqlite
def test_an_exclusion_goes_with_the_last_of_the_persons_imports(client, study):
    exclude(client, study, "A/s1")
    exclude(client, study, "A/s2")
    client.delete(f"{study}/imports/1").raise_for_status()
    upload(client, study, FIRST).raise_for_status()
    assert excluded(client, study) == ["A/s1"]


def test_a_restore_keeps_the_latest_exclusions(client, settings, study, tmp_path):
    exclude(client, study, "A/s1")
    exclude(client, study, "B/s1")
    back_up(settings, tmp_path / "before.zip")
    client.delete(exclusion(client, study, "A/s1")).raise_for_status()
    exclude(client, study, "A/s2")
    restored = Settings(data_dir=tmp_path / "restored", database_url=None)
    changes = restore(restored, tmp_path / "before.zip", replacing=settings).changes
    assert changes == {"exclusions": 1, "exclusions ended": 1}
    with TestClient(create_app(restored), headers=client.headers) as again:
        assert excluded(again, study) == ["B/s1", "A/s2"]


def test_an_import_from_before_there_were_rosters_is_listed(client, settings, storage, study):
    before = listed(client, study)
    with storage.transaction() as db:
        db.execute(sa.update(Import).values(roster=None))
    with TestClient(create_app(settings), headers=client.headers) as restarted:
        assert listed(restarted, study) == before
