"""Shared computers, consent, withdrawing, and records that the server does not hold."""

import json
import re
from urllib.parse import urlencode

import httpx
import sqlalchemy as sa

from popout.storage.tables.sessions import SessionRecord, StudySession
from popout.storage.tables.trials import Trial
from tests.backend.participants import PROLIFIC, arrive, from_prolific, let_time_pass
from tests.browser.lab import squares
from tests.browser.participant import Participant

FLASH = {"image_ms": 200, "mask_ms": 0}


def change(lab, study, **recruiting):
    url = f"{lab.url}/api/v1/studies/{study.id}"
    body = {"recruiting": recruiting}
    httpx.patch(url, json=body, headers=lab.headers, trust_env=False, timeout=60).raise_for_status()


def press(person, button):
    with person.page.expect_navigation():
        person.click("main button", button)
    return person.after()


def type_id(person, laboratory_id):
    person.page.get_by_label("Participant ID").fill(laboratory_id)
    return person.leave("laboratory")


def can_erase(page):
    page.get_by_text("Withdraw from the study", exact=True).click()
    offered = page.get_by_text("Withdraw and erase").is_visible()
    page.get_by_text("Keep my answers").click()
    return offered


def test_a_laboratory_s_computer_gives_nobody_another_s_session(lab, page, person):
    study = lab.study("search", squares(2), recruiting={"entry": "laboratory"})
    page.goto(lab.link(study))
    type_id(person, "S01")
    person.proceed()
    person.search()
    page.reload()
    assert type_id(person, "s01") == "resume"
    assert can_erase(page)
    assert press(person, "This is not me") == "laboratory"

    change(lab, study, entry="open")
    page.reload()
    assert type_id(person, "S01") == "resume"
    assert not can_erase(page)
    change(lab, study, entry="laboratory")
    person.finish()
    press(person, "Next participant")
    assert "s01" not in json.dumps(page.context.storage_state(indexed_db=True)).lower()
    assert type_id(person, "S01") == "already_taken_part"
    assert page.is_hidden("#withdraw")
    assert [session["status"] for session in lab.sessions(study)] == ["complete"]


def test_an_open_link_outlasts_a_change_of_entry_and_can_start_anew(lab, page, person):
    study = lab.study("search", squares(2))
    person.begin(lab.link(study))
    change(lab, study, entry="laboratory")
    page.reload()
    assert person.after() == "resume"
    change(lab, study, entry="open")
    person.click("main button", "This is not me")
    person.until("anew")
    assert press(person, "Start anew") == "consent"
    person.finish()
    assert press(person, "Next participant") == "consent"
    assert [session["status"] for session in lab.sessions(study)] == ["active", "complete"]


def test_edited_consent_is_asked_again_and_a_double_click_skips_no_question(lab, page, person):
    recruiting = {"consent": {"text": "First"}, "questions": [{"name": "age", "prompt": "Age"}]}
    study = lab.study("search", squares(2), recruiting=recruiting)
    page.goto(lab.link(study))
    person.until("consent")
    change(lab, study, consent={"text": "Second"})
    person.leave("consent")
    page.mouse.move(*person.locate("main button"))
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    assert page.evaluate("() => document.body.dataset.screen") == "questions"
    assert person.leave("questions") == "consent"
    assert "changed this form" in page.inner_text("main")
    assert (page.inner_text(".consent"), lab.sessions(study)) == ("Second", [])
    person.leave(person.leave("consent"))
    with lab.storage.session() as db:
        assert db.get_one(SessionRecord, lab.sessions(study)[0]["id"]).consent_text == "Second"


def test_a_withdrawal_made_offline_outlasts_the_page_and_its_dialog_stops_the_keys(
    lab, context, page, person
):
    study = lab.study("search", squares(2))
    person.begin(lab.link(study))
    person.search()
    page.reload()
    person.proceed(["search.main"])
    page.get_by_text("Withdraw from the study", exact=True).click()
    page.keyboard.type("zm")
    assert (page.locator("kbd.pressed").count(), person.after()) == (0, "search.main")
    context.set_offline(True)
    page.get_by_text("Withdraw and erase").click()
    person.until("withdrawing")
    page.close()
    context.set_offline(False)
    assert lab.trials(study) != []
    person = Participant(context.new_page())
    person.page.goto(lab.link(study))
    assert (person.after(), lab.trials(study)) == ("withdrawn", [])


def test_a_pause_during_fixation_uses_up_no_image(lab, page, person):
    study = lab.study("recognition", squares(4), **FLASH, fixation_ms=10_000)
    person.begin(lab.link(study))
    for _ in range(2):
        person.click(".centre")
        person.until("fixation")
        page.keyboard.press("Escape")
        person.until("paused")
        assert person.proceed() == "centre"
    page.reload()
    assert (person.after(), lab.trials(study)) == ("setup", [])


def test_a_page_whose_record_is_refused_finishes_and_shows_no_image_twice(lab, page, person):
    def garble(route):
        body = route.request.post_data_json
        body["trials"][0]["response"] = "unicorn"
        route.continue_(post_data=json.dumps(body))

    study = lab.study("recognition", squares(8), **FLASH)
    page.route("**/session/trials", garble, times=1)
    person.begin(lab.link(study))
    with page.expect_navigation(timeout=120_000):
        for _ in range(8):
            person.proceed()
            person.recognise()
    assert person.after("saving") == "complete"
    assert [(t["slot"], t["spoiled"]) for t in lab.trials(study) if t["run"] == 2] == [
        (0, "refused")
    ]


def test_a_page_sends_again_what_a_restore_has_lost(lab, person):
    study = lab.study("search", squares(3))
    person.begin(lab.link(study))
    (backup,) = lab.sessions(study)
    seen = [(person.search(), person.proceed())[0] for _ in range(2)]
    lab.wait_for_trials(study, 2)
    with lab.storage.transaction() as db:
        db.execute(sa.delete(Trial).filter_by(session_id=backup["id"]))
        db.execute(sa.update(StudySession), [backup])
    seen += person.finish()
    assert [trial["target"] for trial in lab.trials(study)] == [array.target for array in seen]
    assert lab.sessions(study)[0]["status"] == "complete"


def test_a_laboratory_s_computer_forgets_whoever_left_once_the_next_has_agreed(lab, page, person):
    study = lab.study("search", squares(2), recruiting={"entry": "laboratory"})
    for name in ("bob", "carol"):
        page.goto(lab.link(study))
        type_id(person, name)
        person.proceed()
    assert [trial["spoiled"] for trial in lab.wait_for_trials(study, 1)] == ["interrupted"]
    assert "bob" not in json.dumps(page.context.storage_state(indexed_db=True))
    page.reload()
    assert type_id(person, "bob") == "already_taken_part"


def test_declining_after_agreeing_elsewhere_says_so_and_stops_nothing(lab, page, person):
    study = lab.study("search", squares(2), recruiting=PROLIFIC)
    params = from_prolific("ann")
    page.goto(f"{lab.link(study)}?{urlencode(params)}")
    person.until("consent")
    with httpx.Client(base_url=lab.url, trust_env=False, timeout=60) as http:
        arrive(http, study, params=params).raise_for_status()
    person.click("main button", "I do not agree")
    assert (person.after("consent"), lab.runs(study)) == ("agreed_elsewhere", [])


def test_a_laboratory_s_participant_is_told_when_to_come_back_and_does(lab, page, person):
    recruiting = {"entry": "laboratory", "visits": {"count": 2}}
    study = lab.study("search", squares(2), block_trials=1, recruiting=recruiting)
    page.goto(lab.link(study))
    type_id(person, "S01")
    assert "over 2 visits that are at least 24 h apart" in page.inner_text("main")
    person.proceed()
    person.search()
    person.until("waiting")
    press(person, "Next participant")
    type_id(person, "S02")
    person.leave("consent")
    page.reload()
    assert type_id(person, "S01") == "waiting"
    assert re.search(r"can begin from \w+day, .* \d+:\d\d", page.inner_text("main"))
    let_time_pass(lab.storage, 24 * 60)
    page.reload()
    assert type_id(person, "S01") == "resume"
    assert len(person.finish()) == 1
    assert [session["status"] for session in lab.sessions(study)] == ["complete", "active"]
