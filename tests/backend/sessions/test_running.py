import json
import re

import pytest
import sqlalchemy as sa

from popout.sessions.assignments import find_assignment
from popout.sessions.images import BlockImages
from popout.sessions.simulation import simulate_participants
from popout.storage.base import now
from popout.storage.tables import METADATA
from popout.storage.tables.jobs import Job, JobStatus
from popout.trials.query import study_trials
from tests.backend.fixtures import on_sqlite
from tests.backend.participants import PROLIFIC, Participant, arrive

FROM_PROLIFIC = {"PROLIFIC_PID": "5f0c9e", "STUDY_ID": "77aa", "SESSION_ID": "0b1d4e"}


def test_no_completion_code_until_the_plan_is_done_and_every_trial_is_held(anonymous, make_study):
    person = Participant(anonymous, make_study(recruiting=PROLIFIC), params=FROM_PROLIFIC)
    assert person.close() == {"status": "active", "missing": 0, "remaining": 6, "exit": None}
    wrong = person.record(0, right=False)
    person.send(*(person.record(slot, attempt=1 + (slot == 0)) for slot in range(6)))
    assert person.close() == {"status": "active", "missing": 1, "remaining": 0, "exit": None}
    person.send(wrong)
    back = {"code": "DONE", "url": "https://app.prolific.com/submissions/complete?cc=DONE"}
    assert person.close() == {"status": "complete", "missing": 0, "remaining": 0, "exit": back}
    assert person.reload().run["exit"] == back


@on_sqlite
def test_a_wrong_trial_must_be_repeated_but_only_up_to_the_cap(anonymous, make_study):
    person = Participant(anonymous, make_study(max_attempts=2))
    assert person.finish(right=False)["remaining"] == 6
    assert person.finish(right=False, attempt=2)["status"] == "complete"


def test_a_reload_gets_the_same_plan_and_the_trials_so_far(anonymous, make_study):
    person = Participant(anonymous, make_study())
    person.send(person.record(0), person.record(1, right=False))
    again = person.reload()
    assert (again.run["run"], again.run["plan"]) == (2, person.run["plan"])
    assert [(past["slot"], past["correct"]) for past in again.run["history"]] == [
        (0, True),
        (1, False),
    ]


@on_sqlite
def test_nothing_that_the_browser_gets_tells_a_test_answer(anonymous, make_study):
    study = make_study("recognition", 12, practice_blocks=1, mask_ms=200)
    person = Participant(anonymous, study)
    practice, test = person.blocks
    assert {trial["answer"] for trial in practice["trials"]} == {"cat", "dog", "owl"}
    assert {key for trial in test["trials"] for key in trial} == {"slot", "image", "mask"}
    assert [trial["image"] for trial in test["trials"]] == sorted(
        t["image"] for t in test["trials"]
    )
    pictures = person.download(1)
    assert (len(pictures), [one.info for one in pictures if one.info]) == (test["images"], [])
    assert pictures[test["trials"][0]["mask"]].size == (224, 224)
    assert person.send(person.record(6)) == {"refused": [], "newest_run": 1, "status": "active"}
    assert person.reload().run["history"][0]["correct"] is None
    assert (
        anonymous.get("/api/v1/session/blocks/2/images", headers=person.headers).status_code == 404
    )


@on_sqlite
@pytest.mark.parametrize(
    ("right", "status", "code"), [(2, "screened_out", "OUT"), (3, "active", None)]
)
def test_practice_below_the_criterion_screens_a_participant_out(
    anonymous, make_study, db, right, status, code
):
    study = make_study("recognition", 12, practice_blocks=1, recruiting=PROLIFIC)
    person = Participant(anonymous, study, params=FROM_PROLIFIC)
    person.send(*(person.record(slot, right=slot < right) for slot in range(6)))
    closed = person.close()
    assert (closed["status"], (closed["exit"] or {}).get("code")) == (status, code)
    assert study_trials(db, study).left_out == ({"screened out": 6} if code else {})


def test_withdrawing_erases_trials_answers_ids_and_results_and_discards_late_uploads(
    anonymous, client, make_study, storage, db
):
    study = make_study(recruiting=PROLIFIC | {"questions": [{"name": "town", "prompt": "Town?"}]})
    other = Participant(anonymous, study, params={"PROLIFIC_PID": "someone"})
    other.finish()
    person = Participant(anonymous, study, params=FROM_PROLIFIC, answers={"town": "Ambridge"})
    person.send(person.record(0, rt_ms=1234.5), person.record(1, response="Refused"))
    client.post(f"/api/v1/studies/{study.id}/analyses", json={"name": "search"}).raise_for_status()
    with storage.transaction() as own:
        done = {"status": JobStatus.DONE, "finished_at": now(), "outcome": {"rt_ms": 1234.5}}
        own.execute(sa.update(Job).values(done))

    def traces():
        tables = METADATA.sorted_tables
        whole = repr([db.execute(sa.select(table)).all() for table in tables])
        return set(re.findall(r"\b(1234\.5|Refused|Ambridge|5f0c9e|0b1d4e)\b", whole))

    assert len(traces()) == 5
    assert person.post("withdraw").json()["code"] == "NO"
    assert person.send(person.record(2, rt_ms=1234.5))["status"] == "withdrawn"
    assert not traces()
    assert len(study_trials(db, study).frame) == 6
    assert arrive(anonymous, study, params={"PROLIFIC_PID": "5f0c9e"}).status_code == 409


@on_sqlite
def test_the_page_is_isolated_and_holds_edited_texts_as_text_and_no_code(anonymous, make_study):
    texts = {"button.begin": "</script>Los"}
    study = make_study(recruiting=PROLIFIC | {"texts": texts})
    page = anonymous.get(f"/s/{study.code}")
    assert page.headers["cross-origin-opener-policy"] == "same-origin"
    assert page.headers["cross-origin-embedder-policy"] == "require-corp"
    assert "</script>Los" not in page.text
    assert "DONE" not in page.text
    info = anonymous.get(f"/api/v1/participate/{study.code}").json()
    assert (info["texts"]["button.begin"], info["texts"]["button.continue"]) == (
        "</script>Los",
        "Continue",
    )
    assert "DONE" not in json.dumps(Participant(anonymous, study, params=FROM_PROLIFIC).run)
    assert anonymous.get("/s/nothing").status_code == 404


@on_sqlite
def test_images_come_whole_from_a_cache_too_small_to_hold_them(anonymous, make_study, storage, db):
    assignment = find_assignment(db, Participant(anonymous, make_study(items=5)).token)
    assert BlockImages(storage, cache_bytes=100).bundle(assignment, 0) == BlockImages(
        storage
    ).bundle(assignment, 0)


@on_sqlite
def test_simulated_observers_finish_and_neither_freeze_nor_outlive_the_settings(
    client, make_study, storage, db
):
    study = make_study("recognition", 60, mask_ms=200)
    simulate_participants(storage, study.id, 3)
    url = f"/api/v1/studies/{study.id}"
    progress = client.get(f"{url}/progress?kind=simulated").json()
    assert (progress["states"], progress["trials"]) == ({"complete": 3}, 180)
    assert 0.75 < progress["accuracy"] < 1
    client.patch(url, json={"settings": {"block_trials": 6}}).raise_for_status()
    assert client.get(f"{url}/progress?kind=simulated").json()["trials"] == 0


@on_sqlite
def test_the_page_is_given_the_practice_verdicts_that_the_server_counts(anonymous, make_study):
    old = Participant(anonymous, make_study(practice_trials=2))
    new = old.reload()
    new.send(new.record(0))
    old.send(old.record(0, right=False))
    history = new.reload().run["history"]
    assert [(one["run"], one["correct"]) for one in history] == [(1, None), (2, True)]
