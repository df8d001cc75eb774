import io
from datetime import timedelta

import pandas as pd
import pytest
import sqlalchemy as sa

from popout.monitoring import listings, reliability
from popout.monitoring.sessions import is_likely_guessing
from popout.sessions.simulation import simulate_participants
from popout.sessions.totals import SessionTotals
from popout.storage.tables.jobs import Job
from popout.storage.tables.studies import Status
from popout.worker.execution import execute
from tests.backend.fixtures import on_sqlite
from tests.backend.participants import TIMING, Participant
from tests.backend.trials.imports.studies import upload


def test_progress_adds_up_accuracy_time_timing_gaps_and_coverage(anonymous, client, make_study):
    study = make_study(pairs={"quota": 2})
    Participant(anonymous, study).finish(rt_ms=1000.0)
    person = Participant(anonymous, study)
    _lost = person.record(1)
    person.send(
        person.record(0, spoiled=["dropped_frames"], timing=TIMING | {"dropped_frames": 2}),
        person.record(0, attempt=2, response=None, rt_ms=None),
        person.record(0, attempt=3, rt_ms=1700.0),
    )
    url = f"/api/v1/studies/{study.id}"
    assert client.get(f"{url}/progress").json() == {
        "states": {"complete": 1, "active": 1}, "empty": 0, "excluded": 0, "likely_guessing": 0,
        "trials": 9, "imported_trials": 0, "accuracy": 7 / 8, "mean_rt_s": pytest.approx(1.1),
        "unanswered": 1, "too_fast": 0, "spoiled": 1, "dropped_frame_trials": 1, "overlaps": 0,
        "missing": 1, "refused": 0, "struggling_computers": 0,
        "coverage": {
            "unit": "pair", "units": 3, "quota": 2, "below_quota": 2,
            "units_by_participants": {"1": 2, "2": 1},
            "cells": [],
        },
    }  # fmt: skip
    sessions = client.get(f"{url}/sessions").json()["items"]
    assert [(one["done"], one["planned"]) for one in sessions] == [(6, 6), (1, 6)]
    assert "1 missing" in client.get(f"/studies/{study.id}/sessions").text


@on_sqlite
def test_a_struggling_computer_is_shown_in_the_dashboard_the_api_and_the_exports(
    anonymous, client, make_study
):
    study = make_study()
    phases = [phase | {"frames": 1000} for phase in TIMING["phases"]]
    for missed, spoiled in [(21, []), (20, []), (500, ["lost_focus"])]:
        person, timing = Participant(anonymous, study), TIMING | {"phases": phases}
        person.send(
            person.record(0, timing=timing | {"dropped_frames": 20}),
            person.record(1, timing=timing | {"dropped_frames": missed}, spoiled=spoiled),
        )
    url = f"/api/v1/studies/{study.id}"
    sessions = sorted(client.get(f"{url}/sessions").json()["items"], key=lambda one: one["id"])
    assert [(one["missed_frame_share"], one["struggling_computer"]) for one in sessions] == [
        (41 / 4000, True), (40 / 4000, False), (20 / 2000, False),
    ]  # fmt: skip
    assert client.get(f"{url}/progress").json()["struggling_computers"] == 1
    page = client.get(f"/studies/{study.id}/sessions").text
    assert page.count("Struggling computer") == 1
    own_page = client.get(f"/studies/{study.id}/sessions/{sessions[0]['id']}").text
    assert "<dt>Frames missed</dt><dd>1.0%</dd>" in own_page
    assert "1 session ran on a struggling computer" in page
    for export, rows in [("participants", 1), ("exports/trials", 2)]:
        table = pd.read_csv(io.BytesIO(client.get(f"{url}/{export}").content))
        marked = table[table["struggling_computer"]]
        assert marked["participant"].tolist() == [sessions[0]["participant"]] * rows


@pytest.mark.parametrize(
    ("tally", "chance", "flagged"),
    [
        (SessionTotals(sound=100, correct=55), 0.5, True),
        (SessionTotals(sound=100, correct=55), 1 / 16, False),
        (SessionTotals(sound=100, correct=90), 0.5, False),
        (SessionTotals(sound=100, correct=90, too_fast=20), 0.5, True),
        (SessionTotals(sound=10, correct=5), 0.5, False),
    ],
)
def test_guessing_is_judged_against_chance_once_there_are_enough_trials(tally, chance, flagged):
    assert is_likely_guessing(tally, chance) == flagged


@on_sqlite
def test_an_exclusion_needs_a_reason_is_audited_and_can_be_undone(anonymous, client, make_study):
    study, other = make_study(), make_study()
    Participant(anonymous, study).finish()
    page, api = f"/studies/{study.id}/sessions/1", f"/api/v1/studies/{study.id}"

    def coverage():
        return client.get(f"{api}/progress").json()["coverage"]["units_by_participants"]

    assert client.post(f"{page}/exclude", data={"reason": " "}).status_code == 422
    assert "&lt;asleep&gt;" in client.post(f"{page}/exclude", data={"reason": "<asleep>"}).text
    assert coverage() == {"0": 3}
    client.post(f"{page}/include")
    assert coverage() == {"1": 3}
    assert "This participant withdrew" in client.post(f"{page}/withdraw").text
    actions = [entry["action"] for entry in client.get(f"{api}/audit").json()["items"]]
    assert actions == ["session.withdraw", "session.include", "session.exclude"]
    assert client.get(f"/api/v1/studies/{other.id}/sessions/1").status_code == 404


@on_sqlite
def test_recruiters_ids_reach_only_editors_who_ask(anonymous, client, make_study, make_account):
    study = make_study(recruiting={"entry": "laboratory"})
    Participant(anonymous, study, laboratory_id="=secret").finish()
    _, analyst = make_account("analyst", study_id=study.id, role="analyst")
    url = f"/studies/{study.id}"
    for path in (f"{url}/sessions/1", f"/api/v1{url}/sessions/1"):
        assert "=secret" in client.get(path).text
        assert "secret" not in anonymous.get(path, headers=analyst).raise_for_status().text
    table = f"/api/v1{url}/participants"
    assert "secret" not in client.get(table).raise_for_status().text
    assert "'=secret" in client.get(f"{table}?recruiter_ids=true").text
    assert anonymous.get(f"{table}?recruiter_ids=true", headers=analyst).status_code == 403


def test_pages_of_trials_give_each_once_in_order(anonymous, client, make_study):
    study = make_study()
    for _ in range(2):
        person = Participant(anonymous, study)
        person.send(person.record(0, right=False), person.record(1))
        person = person.reload()
        person.send(person.record(2))
    url, found, cursor = f"/api/v1/studies/{study.id}/trials", [], "0"
    while cursor:
        page = client.get(url, params={"limit": 2, "cursor": cursor}).json()
        found += [(one["session_id"], one["run"], one["seq"]) for one in page["items"]]
        cursor = page["next_cursor"]
    assert found == [(n, *key) for n in (1, 2) for key in [(1, 0), (1, 1), (2, 0)]]
    wrong = client.get(url, params={"correct": False}).json()["items"]
    assert [one["details"]["timing"] for one in wrong] == [TIMING] * 2


def test_a_rare_filter_gives_short_pages_that_miss_nothing(
    anonymous, client, make_study, monkeypatch
):
    monkeypatch.setattr(listings, "MAX_SEARCHED_TRIALS", 2)
    study = make_study()
    for right in (True, False, True, False):
        person = Participant(anonymous, study)
        person.send(person.record(0, right=right), person.record(1))
    url, pages, cursor = f"/api/v1/studies/{study.id}/trials", [], "0"
    while cursor:
        page = client.get(url, params={"correct": False, "cursor": cursor}).json()
        pages.append([one["session_id"] for one in page["items"]])
        cursor = page["next_cursor"]
    assert pages == [[], [2], [], [4]]


@on_sqlite
def test_a_simulation_of_earlier_settings_is_neither_listed_nor_counted(
    client, make_study, storage
):
    study = make_study()
    simulate_participants(storage, study.id, 1)
    url = f"/api/v1/studies/{study.id}"

    def seen():
        counts = client.get(f"{url}/methods").json()["counts"]
        trials = client.get(f"{url}/trials?kind=simulated").json()["items"]
        return counts["simulated_participants"], bool(trials)

    assert seen() == (1, True)
    client.patch(url, json={"settings": {"fixation_ms": 300}}).raise_for_status()
    assert seen() == (0, False)


@on_sqlite
def test_trials_that_cannot_be_pooled_leave_the_sessions_tab_working(anonymous, client, make_study):
    study = make_study(status=Status.DRAFT)
    ratings = "item_a,item_b,dissimilarity\ncat/0.png,dog/1.png,1.5\n"
    upload(client, f"/api/v1/studies/{study.id}", ratings).raise_for_status()
    client.patch(f"/api/v1/studies/{study.id}", json={"status": "open"}).raise_for_status()
    Participant(anonymous, study).finish()
    page = client.get(f"/studies/{study.id}/sessions").raise_for_status().text
    assert "P001" in page
    assert "cannot be pooled" in page


def test_the_worker_estimates_a_large_study_s_reliability_once_and_gets_the_same(
    client, make_study, storage, db, monkeypatch
):
    study = make_study(items=6)
    simulate_participants(storage, study.id, 6)
    url = f"/api/v1/studies/{study.id}/reliability?participants=simulated"
    page = f"/studies/{study.id}/sessions"
    at_once = client.get(url).json()

    def jobs():
        return db.scalars(sa.select(Job.id)).all()

    monkeypatch.setattr(reliability, "AT_ONCE_TRIALS", 0)
    assert "waits to be asked for" in client.get(page).text
    assert jobs() == []
    waiting = client.get(url).json()
    assert (waiting["pending"], waiting["corrected_r"]) == (True, None)
    assert "No worker" in client.get(f"{page}/reliability?participants=simulated").text
    assert jobs() == [1]
    execute(storage, 1)
    assert client.get(url).json() == at_once
    assert f"<strong>{at_once['corrected_r']:.2f}</strong>" in client.get(page).text

    simulate_participants(storage, study.id, 1)
    assert client.get(url).json() == at_once | {"stale": True}
    monkeypatch.setattr(reliability, "REST", timedelta(0))
    assert client.get(url).json() == at_once | {"stale": True, "pending": True}
    execute(storage, 2)
    newer = client.get(url).json()
    assert (newer["participants"], newer["stale"], newer["pending"]) == (7, False, False)
    assert jobs() == [2]
    assert client.get(f"/api/v1/studies/{study.id}/analyses").json()["items"] == []


@on_sqlite
def test_reliability_follows_new_participants_and_says_how_many_more(client, make_study, storage):
    study = make_study(items=6)
    url = f"/api/v1/studies/{study.id}/reliability?participants=simulated&target=0.99"
    assert client.get(url).json()["reason"] == "there are no trials"
    simulate_participants(storage, study.id, 6)
    found = client.get(url).json()
    r, people = found["corrected_r"], 6 + found["more_participants"]

    def prophecy(people):
        return people / 6 * r / (1 + (people / 6 - 1) * r)

    assert prophecy(people - 1) < 0.99 <= prophecy(people)
    assert f"<strong>{r:.2f}</strong>" in client.get(f"/studies/{study.id}/sessions").text
