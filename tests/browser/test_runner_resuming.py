"""Reloads, second tabs, crashes and bad connections."""

import psutil

from tests.browser import chromium
from tests.browser.lab import squares
from tests.browser.participant import Participant

PROLIFIC = {"entry": "prolific", "prolific": {"completed_code": "WELLDONE"}}
FROM_PROLIFIC = "?PROLIFIC_PID=p1&STUDY_ID=s1&SESSION_ID=x1"
UPLOADS = "**/session/trials"


def test_reload_back_and_closing_resume_one_session_and_never_repeat_an_image(lab, context, person):
    study = lab.study("recognition", squares(8), image_ms=17, mask_ms=0)
    person.begin(lab.link(study))
    person.recognise()
    person.proceed()
    person.glimpse()
    person.page.reload()
    person.proceed()
    person.recognise()
    person.proceed()
    person.page.goto(f"{lab.url}/healthz")
    person.page.go_back()
    person.proceed()
    person.recognise()
    person.proceed()
    person.page.close()
    person = Participant(context.new_page())
    person.begin(lab.link(study))
    assert len(person.finish()) == 4
    trials = lab.trials(study)
    assert [session["status"] for session in lab.sessions(study)] == ["complete"]
    assert [(t["run"], t["slot"]) for t in trials] == list(
        zip([1, 1, 2, 3, 4, 4, 4, 4], range(8), strict=True)
    )
    assert [t["slot"] for t in trials if t["spoiled"] == "interrupted"] == [1]


def test_a_second_tab_takes_over_and_the_older_one_stops(lab, context, person):
    study = lab.study("search", squares(2))
    person.begin(lab.link(study))
    newer = Participant(context.new_page())
    newer.begin(lab.link(study))
    person.until("replaced")
    person.page.keyboard.press("z")
    newer.finish()
    first, *later = lab.trials(study)
    assert (first["run"], first["spoiled"]) == (1, "interrupted")
    assert {(trial["run"], trial["overlap"]) for trial in later} == {(2, False)}


def test_a_page_stops_when_its_session_has_moved_to_another_browser(lab, browser, person):
    study = lab.study("search", squares(3), recruiting=PROLIFIC)
    person.begin(lab.link(study) + FROM_PROLIFIC)
    with browser.new_context() as elsewhere:
        newer = Participant(elsewhere.new_page())
        newer.begin(lab.link(study) + FROM_PROLIFIC)
        person.search()
        person.until("replaced")
        newer.finish()
    assert [session["status"] for session in lab.sessions(study)] == ["complete"]
    assert sum(trial["overlap"] for trial in lab.trials(study)) == 1


def test_trials_not_yet_uploaded_survive_a_killed_browser(lab, playwright, tmp_path):
    study = lab.study("search", squares(3))
    options = {"executable_path": chromium.find(), "args": chromium.FLAGS}
    doomed = playwright.chromium.launch_persistent_context(tmp_path, **options)
    person = Participant(doomed.pages[0])
    person.begin(lab.link(study))
    doomed.set_offline(True)
    answered = [(person.search(), person.proceed())[0].target for _ in range(3)]
    processes = doomed.browser.new_browser_cdp_session().send("SystemInfo.getProcessInfo")
    (pid,) = (process["id"] for process in processes["processInfo"] if process["type"] == "browser")
    with doomed.expect_event("close"):
        psutil.Process(pid).kill()
    assert lab.trials(study) == []
    with playwright.chromium.launch_persistent_context(tmp_path, **options) as reopened:
        person = Participant(reopened.pages[0])
        person.begin(lab.link(study))
        person.finish()
    assert [t["target"] for t in lab.trials(study) if t["run"] == 1 and t["response"]] == answered
    assert [session["status"] for session in lab.sessions(study)] == ["complete"]


def test_a_block_runs_with_the_network_cut_and_the_code_waits_for_the_upload(lab, page, person):
    study = lab.study("search", squares(3), recruiting=PROLIFIC)
    person.begin(lab.link(study) + FROM_PROLIFIC)
    page.context.set_offline(True)
    while person.proceed(["array", "saving"]) == "array":
        person.search()
    page.get_by_text("The server is out of reach").wait_for()
    assert lab.trials(study) == []
    assert "WELLDONE" not in page.content()
    page.context.set_offline(False)
    person.until("complete")
    assert len(lab.trials(study)) >= 6
    assert page.inner_text("output") == "WELLDONE"
    assert page.get_by_role("link").get_attribute("href").endswith("complete?cc=WELLDONE")


def test_an_upload_that_a_proxy_refuses_blocks_no_other_and_withholds_the_code(lab, page, person):
    def proxy(route):
        sent = [trial["seq"] for trial in route.request.post_data_json["trials"]]
        route.fulfill(status=403, body="Blocked") if 1 in sent else route.continue_()

    study = lab.study("search", squares(3), recruiting=PROLIFIC)
    page.route(UPLOADS, proxy)
    person.begin(lab.link(study) + FROM_PROLIFIC)
    while person.proceed(["array", "incomplete"]) == "array":
        person.search()
    assert [trial["seq"] for trial in lab.trials(study)][:5] == [0, 2, 3, 4, 5]
    assert "WELLDONE" not in page.content()
    page.unroute(UPLOADS)
    with page.expect_navigation():
        person.click("main button")
    assert person.after("saving") == "complete"
    assert [trial["seq"] for trial in lab.trials(study)][:3] == [0, 1, 2]


def test_a_lost_reply_to_starting_makes_one_session(lab, page, person):
    study = lab.study("search", squares(2))
    page.route("**/sessions", lambda route: (route.fetch(), route.abort()), times=1)
    person.begin(lab.link(study))
    assert len(lab.sessions(study)) == 1


def test_a_missing_image_is_a_clear_error(lab, page, person):
    page.route("**/images", lambda route: route.fulfill(status=404))
    page.goto(lab.link(lab.study("search", squares(2))))
    person.proceed(["missing_image"])
    assert page.inner_text("h1") == "A picture could not be loaded"


def test_a_shared_computer_keeps_people_apart_and_delivers_what_one_left(lab, page, person):
    def sign_in(laboratory_id):
        page.goto(lab.link(study))
        page.get_by_label("Participant ID").fill(laboratory_id)
        return person.leave("laboratory")

    study = lab.study("search", squares(2), recruiting={"entry": "laboratory"})
    sign_in("A1")
    person.proceed()
    page.route(UPLOADS, lambda route: route.abort())
    left_behind = person.search()
    person.proceed()
    page.goto("about:blank")
    page.unroute(UPLOADS)
    assert sign_in("B2") == "consent"
    person.proceed()
    answered, interrupted = lab.wait_for_trials(study, 2)
    assert (answered["target"], interrupted["spoiled"]) == (left_behind.target, "interrupted")
    assert sign_in("A1") == "already_taken_part"
    assert len(lab.sessions(study)) == 2
