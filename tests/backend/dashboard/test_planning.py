import json
import math
import re

import pytest
from bs4 import BeautifulSoup
from statsmodels.stats.power import TTestPower

from popout.storage.tables.studies import Status
from tests.backend.fixtures import on_sqlite
from tests.backend.trials.imports.studies import new_study, number, upload

pytestmark = on_sqlite


def offered(client, study, question, **asked):
    """The card's text, and what its button would post."""
    page = client.get(f"/studies/{study.id}/plan", params=asked)
    assert page.status_code == 200, page.text
    card = BeautifulSoup(page.text, "html.parser").select_one(f"#{question}")
    return card.text, {field["name"]: field["value"] for field in card.select("input")}


def test_a_set_too_large_for_one_person_is_planned_and_applied_once(client, make_study):
    study = make_study(items=150, status=Status.DRAFT)
    page, api = f"/studies/{study.id}/plan", f"/api/v1/studies/{study.id}"
    text, choice = offered(client, study, "accuracy", minutes=20)
    _, other = offered(client, study, "reliability", minutes=40)
    assert [client.post(page, data=choice).status_code for _ in range(2)] == [200, 200]
    assert client.post(page, data=other).status_code == 409
    people, minutes = map(int, re.search(r"(\d+) participants: (\d+) minutes", text).groups())
    assert client.get(api).json()["recruiting"]["max_participants"] == people
    assert client.get(f"{api}/design").json()["minutes"] == pytest.approx(minutes, abs=1)
    assert 19 <= minutes <= 20


def test_recognition_gets_the_blocks_that_fit(client, make_study):
    study = make_study("recognition", 150, status=Status.DRAFT, block_trials=30)
    text, choice = offered(client, study, "effect", minutes=6)
    assert "90 trials each" in text
    assert json.loads(choice["settings"]) == {"test_blocks": 3}
    assert "one test block takes" in client.get(f"/studies/{study.id}/plan?minutes=1").text


def test_a_pilot_is_a_study_that_one_may_read(client, make_study, make_account):
    study, pilot = make_study(items=20, status=Status.DRAFT), new_study(client)
    rows = (
        f"p{person},a,{item},{item + person * item % 3 / 10}\n"
        for person in range(4)
        for item in range(1, 9)
    )
    upload(client, pilot, "participant,target,distractor,rt_s\n" + "".join(rows))
    page = f"/studies/{study.id}/plan?pilot={number(pilot)}"
    assert "Based on a pilot. Items 20, pairs 190, “Between people r” 1.0" in client.get(page).text
    _, theirs = make_account("colleague", study_id=study.id, role="editor")
    assert client.get(page, headers=theirs).status_code == 404


def test_a_study_that_has_opened_is_not_planned(client, make_study):
    study = make_study(items=20, status=Status.DRAFT)
    _, choice = offered(client, study, "accuracy")
    client.patch(f"/api/v1/studies/{study.id}", json={"status": "open"})
    assert client.post(f"/studies/{study.id}/plan", data=choice).status_code == 409


def test_a_study_with_factors_is_not_planned_as_if_it_had_none(client, make_study):
    factors = [{"name": "timeout_ms", "levels": ["2000", "4000"]}]
    study = make_study(items=20, status=Status.DRAFT, factors=factors)
    page = client.get(f"/studies/{study.id}/plan").text
    assert "plan one condition" in page
    assert "Apply" not in page


def test_a_factor_s_effect_is_planned_for_the_session_as_it_is(client, make_study):
    factors = [{"name": "exposure_ms", "levels": ["50", "100", "200"]}]
    settings = {"block_trials": 30, "test_blocks": 3, "practice_blocks": 0, "factors": factors}
    study = make_study("recognition", 150, status=Status.DRAFT, **settings)
    page, api = f"/studies/{study.id}/plan", f"/api/v1/studies/{study.id}"
    text, choice = offered(client, study, "effect")
    # Two levels of 30 trials, with accuracy 0.75, kappa 0.35 and an SD of 0.05 among people.
    sd = (0.05**2 + 2 * 0.75 * 0.25 * 0.65 / 30) ** 0.5
    people = math.ceil(TTestPower().solve_power(0.05 / sd, alpha=0.05, power=0.8))
    assert f"{people} participants" in text
    assert 'id="kappa"' not in client.get(page).text
    before = client.get(api).json()["settings"]
    assert client.post(page, data=choice).status_code == 200
    after = client.get(api).json()
    assert (after["settings"], after["recruiting"]["max_participants"]) == (before, people)

    between = [factors[0] | {"vary": "between_participants"}]
    other = make_study("recognition", 150, status=Status.DRAFT, **settings | {"factors": between})
    assert "plan one condition" in client.get(f"/studies/{other.id}/plan").text
