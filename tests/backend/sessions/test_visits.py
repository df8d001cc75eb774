"""A person who comes several times is one participant."""

import io
from datetime import datetime, timedelta

import pandas as pd
import pytest

from popout.sessions.simulation import simulate_participants
from popout.storage.base import now
from popout.storage.tables.studies import Status
from popout.trials.query import study_trials
from tests.backend.fixtures import on_sqlite
from tests.backend.participants import (
    PROLIFIC,
    Participant,
    arrive,
    from_prolific,
    key_of,
    let_time_pass,
    refusal,
)

TWICE = {
    "visits": {"count": 2, "gap_hours": 20},
    "prolific": PROLIFIC["prolific"] | {"visit_codes": ["FIRST"]},
    "sona_credit_url": "https://sona.example/credit?credit_token=4e4",
}
IN_TWO = {"paradigm": "recognition", "items": 6, "test_blocks": 2, "block_trials": 3}


def work(page, slots):
    page.send(*map(page.record, slots))
    return page.close()


@on_sqlite
@pytest.mark.parametrize("entry", ["open", "single_use", "laboratory", "prolific", "sona"])
def test_by_every_way_in_they_wait_out_the_gap_and_keep_their_place(
    anonymous, client, make_study, storage, entry
):
    study = make_study(**IN_TWO, recruiting=TWICE | {"entry": entry, "max_participants": 1})
    url = f"/api/v1/studies/{study.id}"
    keys = [key_of(link) for link in client.post(f"{url}/links", json={"count": 2}).json()]

    def way(n):
        params = from_prolific(str(n)) | {"survey_code": str(n)}
        ids = {"params": params, "laboratory_id": str(n), "client_key": str(n) * 32}
        return ids | {"key": keys[n] if entry == "single_use" else None}

    first = Participant(anonymous, study, **way(0))
    assert len(first.slots) == 3
    later_images = "/api/v1/session/blocks/1/images"
    assert anonymous.get(later_images, headers=first.headers).status_code == 404
    closed = work(first, range(3))
    assert (closed["status"], closed["exit"]["code"]) == (
        "waiting",
        {"prolific": "FIRST"}.get(entry),
    )
    due = datetime.fromisoformat(closed["exit"]["next_visit_at"])
    assert timedelta(hours=19.9) < due - now() <= timedelta(hours=20)

    let_time_pass(storage, 19 * 60)
    early = Participant(anonymous, study, **way(0))
    assert (early.run["status"], early.run["plan"]) == ("waiting", None)
    assert early.close()["status"] == "waiting"
    assert anonymous.get(later_images, headers=first.headers).status_code == 404
    assert refusal(arrive(anonymous, study, **way(1))) == "full"
    assert "Next visit from" in client.get(f"/studies/{study.id}/sessions/1").text
    assert "1 of them between visits" in client.get(f"/studies/{study.id}/sessions").text

    let_time_pass(storage, 61)
    assert client.get(f"{url}/progress").json()["states"] == {"waiting": 1}
    second = Participant(anonymous, study, **way(0))
    assert second.close()["remaining"] == 3
    closed = work(second, range(3, 6))
    assert (closed["status"], closed["exit"]["code"]) == (
        "complete",
        {"prolific": "DONE"}.get(entry),
    )
    assert bool(closed["exit"]["url"]) == (entry in ("prolific", "sona"))
    methods = client.get(f"{url}/methods").json()
    assert "over 2 visits, at least 20 h apart" in methods["text"]
    counts = methods["counts"]
    assert (counts["started"], counts["complete"], counts["trials"]) == (1, 1, 6)


def test_their_visits_are_analysed_excluded_and_erased_together(
    anonymous, client, make_study, storage
):
    def analysed():
        with storage.session() as db:
            return study_trials(db, study).frame

    study = make_study(block_trials=2, recruiting={"visits": {"count": 2}})
    url = f"/api/v1/studies/{study.id}"
    page = Participant(anonymous, study)
    work(page, range(4))
    let_time_pass(storage, 24 * 60)
    work(page.reload(), range(4, 6))
    exported = pd.read_csv(
        io.BytesIO(client.get(f"{url}/exports/trials").raise_for_status().content)
    )
    for table in (analysed(), exported):
        assert table["participant"].nunique() == 1
        assert list(map(int, table["visit"])) == [1, 1, 1, 1, 2, 2]
    assert exported.columns.get_loc("visit") < exported.columns.get_loc("phase")
    client.put(f"{url}/sessions/1/exclusion", json={"reason": "Asleep"}).raise_for_status()
    assert analysed().empty
    page.post("withdraw").raise_for_status()
    assert client.get(f"{url}/trials").json()["items"] == []


@on_sqlite
def test_a_visit_s_code_takes_its_work_and_outlasts_a_withdrawal(anonymous, make_study):
    study = make_study(**IN_TWO, recruiting=TWICE | {"entry": "prolific", "max_participants": 1})
    ann = Participant(anonymous, study, params=from_prolific("ann"))
    assert ann.finish(response=None, rt_ms=None)["exit"]["code"] == "OUT"
    bob = Participant(anonymous, study, params=from_prolific("bob"))
    bob.finish()
    left, withdrawn = (bob.post(route).json() for route in ("leave", "withdraw"))
    assert (left["code"], withdrawn["code"], withdrawn.get("next_visit_at")) == (
        "FIRST",
        "FIRST",
        None,
    )
    assert bob.post("standing").json()["exit"]["code"] == "FIRST"
    assert refusal(arrive(anonymous, study, params=from_prolific("cat"))) == "full"


@on_sqlite
def test_previews_and_simulations_do_not_wait(anonymous, client, make_study, storage, db):
    study = make_study(**IN_TWO, recruiting=TWICE)
    link = client.post(f"/api/v1/studies/{study.id}/links", json={"purpose": "preview"}).json()[0]
    preview = Participant(anonymous, study, key=key_of(link))
    assert work(preview, range(3))["exit"]["next_visit_at"]
    assert work(preview.reload(), range(3, 6))["status"] == "complete"
    simulate_participants(storage, study.id, 2)
    assert list(study_trials(db, study, "simulated").frame["visit"]) == list("111222111222")


@on_sqlite
def test_visits_that_could_not_work_are_refused(anonymous, client, make_study):
    def change(study, **body):
        return client.patch(f"/api/v1/studies/{study.id}", json=body)

    draft = make_study(status=Status.DRAFT, recruiting=TWICE)
    assert "needs a main block" in change(draft, status="open").text
    study = make_study(**IN_TWO, recruiting=TWICE)
    assert "needs a main block" in change(study, recruiting={"visits": {"count": 3}}).text
    for codes, fault in [([], "prolific.visit_codes"), (["NO"], "code of its own")]:
        prolific = {"entry": "prolific", "prolific": {"visit_codes": codes}}
        assert fault in change(study, recruiting=prolific).text
    Participant(anonymous, study)
    assert "frozen" in change(study, recruiting={"visits": {"gap_hours": 1}}).text
