"""The completion code takes the work, and a session has one outcome."""

import pytest
import sqlalchemy as sa

from popout.storage.tables.sessions import StudySession
from popout.storage.tables.trials import Trial
from popout.trials.query import study_trials
from tests.backend.fixtures import on_sqlite
from tests.backend.participants import PROLIFIC, TIMING, Participant, from_prolific

SPOILED = {"spoiled": ["interrupted"], "response": None, "rt_ms": None}


def counts(client, study):
    return client.get(f"/api/v1/studies/{study.id}/methods").json()["counts"]


@on_sqlite
def test_refused_uploads_finish_no_slot_and_make_no_participant(anonymous, client, make_study):
    study = make_study()
    person = Participant(anonymous, study)
    person.send(*range(6), *({"slot": slot, "attempt": 5} for slot in range(6)))
    assert person.post("close", counts={}).json()["remaining"] == 6
    progress = client.get(f"/api/v1/studies/{study.id}/progress").json()
    assert (progress["states"], progress["empty"]) == ({}, 1)
    assert counts(client, study)["started"] == 0
    person.post("withdraw")
    assert counts(client, study)["started"] == 0


def test_a_page_whose_record_was_refused_is_told_what_to_write_off(anonymous, make_study):
    person = Participant(anonymous, make_study("recognition"))
    person.send(person.record(0, response="unicorn"), person.record(1), person.record(2))
    assert person.close() == {"status": "active", "missing": 0, "remaining": 1, "exit": None}
    again = person.reload()
    assert again.run["refused"] == [{"slot": 0, "attempt": 1}]
    again.send(again.record(0, **SPOILED))
    assert again.reload().run["refused"] == []
    assert again.close()["status"] == "complete"


@on_sqlite
@pytest.mark.parametrize(
    ("spoiled", "code"),
    [(range(3), "DONE"), (range(4), "OUT"), (range(6, 9), "DONE"), (range(6, 10), "OUT")],
)
def test_spoiling_over_half_of_the_practice_or_the_test_screens_out(
    anonymous, client, make_study, db, spoiled, code
):
    study = make_study("recognition", 12, practice_blocks=1, recruiting=PROLIFIC)
    person = Participant(anonymous, study, params=from_prolific("ann"))
    person.send(*(person.record(n, **(SPOILED if n in spoiled else {})) for n in range(12)))
    assert person.close()["exit"]["code"] == code
    usable = (counts(client, study)["complete"], len(study_trials(db, study).frame))
    assert usable == ((1, 12) if code == "DONE" else (0, 0))


@on_sqlite
def test_leaving_ends_the_session_and_frees_its_place(anonymous, make_study):
    study = make_study(recruiting=PROLIFIC | {"max_participants": 1})
    ann = Participant(anonymous, study, params=from_prolific("ann"))
    assert ann.post("leave").json()["code"] == "DEVICE"
    closed = ann.finish()
    assert (closed["status"], closed["exit"]["code"]) == ("unsuitable", "DEVICE")
    bob = Participant(anonymous, study, params=from_prolific("bob"))
    assert bob.finish()["exit"]["code"] == "DONE"
    assert [bob.post(route).json()["code"] for route in ("leave", "withdraw")] == ["DONE"] * 2


def restore(storage):
    """Returns a function that takes the sessions and their trials back to how they are now."""
    tables = StudySession.__table__, Trial.__table__
    with storage.session() as db:
        sessions, trials = (db.execute(sa.select(table)).mappings().all() for table in tables)

    def go_back():
        with storage.transaction() as db:
            db.execute(sa.delete(Trial))
            db.execute(sa.insert(Trial), trials)
            db.execute(sa.update(StudySession), sessions)
            db.execute(sa.text("DELETE FROM session_runs WHERE run > 1"))

    return go_back


def test_a_run_that_began_after_the_backup_keeps_its_trials(anonymous, make_study, storage, db):
    person = Participant(anonymous, make_study()).begin()
    go_back = restore(storage)
    again = person.reload()
    go_back()
    receipt = again.send(*(again.record(slot) for slot in range(1, 6)))
    assert receipt == {"refused": [], "newest_run": 2, "status": "active"}
    assert again.reload().run["run"] == 3
    assert again.close()["status"] == "complete"
    assert db.scalar(sa.select(sa.func.count(Trial.seq))) == 6


@on_sqlite
def test_trials_lost_with_a_restore_can_be_run_again(anonymous, make_study, storage):
    person = Participant(anonymous, make_study()).begin()
    go_back = restore(storage)
    person.send(person.record(1), person.record(2))
    go_back()
    person.send(*(person.record(slot) for slot in range(3, 6)))
    assert person.close() == {"status": "active", "missing": 2, "remaining": 2, "exit": None}
    again = person.reload()
    again.send(again.record(1), again.record(2))
    assert again.post("close", counts={1: 6, 2: 2}).json()["status"] == "complete"


@on_sqlite
def test_only_the_first_browser_can_leave_and_work_that_is_done_still_counts(anonymous, make_study):
    study = make_study(recruiting=PROLIFIC)
    first, second = (Participant(anonymous, study, params=from_prolific("ann")) for _ in range(2))
    assert second.post("leave").status_code == 403
    second.send(*map(second.record, range(6)))
    assert first.post("leave").json()["code"] == "DONE"


@on_sqlite
def test_letting_the_trials_time_out_screens_out(anonymous, make_study):
    study = make_study("recognition", recruiting=PROLIFIC)
    person = Participant(anonymous, study, params=from_prolific("ann"))
    assert person.finish(response=None, rt_ms=None)["exit"]["code"] == "OUT"


@on_sqlite
def test_a_record_from_an_impossible_screen_is_refused(anonymous, make_study):
    person = Participant(anonymous, make_study())
    (refused,) = person.send(person.record(0, timing=TIMING | {"refresh_hz": 1e308}))["refused"]
    assert "refresh_hz" in refused["reason"]
