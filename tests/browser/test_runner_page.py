"""The screens around the trials, and the page itself."""

import re
from importlib.resources import files
from pathlib import Path

import httpx
import pytest
import sqlalchemy as sa

from popout.sessions.links import make_links
from popout.storage.tables.recruiting import Purpose
from popout.storage.tables.sessions import SessionRecord
from popout.studies.texts import default_texts
from tests.browser.chromium import LAB_HOST
from tests.browser.conftest import require
from tests.browser.lab import CATEGORIES, category_of, squares
from tests.browser.test_dashboard_accessibility import AXE, SERIOUS

FRONTEND = Path(str(files("popout_frontend")))
MARKUP = "<img src=x onerror=alert(1)></script>"
COUNT_BITMAPS = """
delete HTMLCanvasElement.prototype.transferControlToOffscreen;
const decode = createImageBitmap, made = [];
window.mostOpen = 0;
window.createImageBitmap = async (...given) => {
  made.push(await decode(...given));
  mostOpen = Math.max(mostOpen, made.filter((bitmap) => bitmap.width).length);
  return made.at(-1);
};
"""


@pytest.mark.parametrize("paradigm", ["search", "recognition"])
def test_the_page_loads_under_35_kb_and_calls_no_third_party(lab, page, person, paradigm):
    asked = set()
    page.context.on("request", lambda request: asked.add(request.url))
    person.begin(lab.link(lab.study(paradigm, squares(4))))
    assert all(url.startswith(lab.url) for url in asked)
    with httpx.Client(trust_env=False) as client:
        loaded = {Path(url).name: client.get(url) for url in asked if "/static/" in url}
    assert {"worker.js", "runner.css", f"{paradigm}.js"} <= loaded.keys()
    assert sum(file.num_bytes_downloaded for file in loaded.values()) < 35_000


def test_a_study_s_own_words_are_shown_as_text_and_its_answers_are_stored(lab, page, person):
    recruiting = {
        "consent": {"version": "v7", "text": f"First.\n\n{MARKUP}"},
        "questions": [
            {"name": "age", "prompt": "Age", "kind": "number", "required": True},
            {"name": "hand", "prompt": MARKUP, "kind": "choice", "choices": ["left", "right"]},
            {"name": "notes", "prompt": "Notes"},
        ],
        "debrief": MARKUP,
        "texts": {"button.agree": "Ich stimme zu", "complete.title": "Danke"},
    }
    study = lab.study("search", squares(2), recruiting=recruiting)
    page.goto(lab.link(study))
    person.until("consent")
    assert page.locator(".consent p").all_inner_texts() == ["First.", MARKUP]
    person.click("main button", "Ich stimme zu")
    person.until("questions")
    person.click("main button")
    assert person.after() == "questions"
    page.get_by_label("Age").fill("31")
    page.get_by_label(MARKUP).select_option("left")
    person.leave("questions")
    person.finish()
    assert page.inner_text("h1") == "Danke"
    assert MARKUP in page.inner_text("main")
    (session,) = lab.sessions(study)
    with lab.storage.session() as db:
        answers = db.scalar(sa.select(SessionRecord.answers).filter_by(session_id=session["id"]))
    assert (session["consent_version"], answers) == (
        "v7",
        {"age": "31", "hand": "left", "notes": ""},
    )


def test_every_word_on_the_way_can_be_translated(lab, page, person):
    names = default_texts()
    texts = dict.fromkeys([*names, *(f"category.{name}" for name in CATEGORIES)], "文")
    recruiting = {"texts": texts, "consent": {"text": "文"}}
    page.goto(lab.link(lab.study("recognition", squares(4), recruiting=recruiting)))
    screen = person.after()
    while screen != "centre":
        assert not re.search("[A-Za-z]", page.text_content("body"))
        screen = person.leave(screen)


def test_declining_stores_nothing_and_gives_the_recruiter_s_code(lab, page, person):
    codes = {"completed_code": "YES", "no_consent_code": "NOTHANKS"}
    study = lab.study("search", squares(2), recruiting={"entry": "prolific", "prolific": codes})
    page.goto(lab.link(study) + "?PROLIFIC_PID=p1")
    person.until("consent")
    person.click("main button", "I do not agree")
    person.until("declined")
    assert page.inner_text("output") == "NOTHANKS"
    assert lab.sessions(study) == []


def test_a_link_that_the_server_refuses_is_explained(lab, page, person):
    study = lab.study("search", squares(2), recruiting={"entry": "single_use"})
    page.goto(lab.link(study) + "#key=mistyped")
    assert person.after() == "bad_link"


@pytest.mark.parametrize("finished", [False, True])
def test_withdrawing_erases_the_trials_here_and_on_the_server(lab, page, person, finished):
    study = lab.study("search", squares(2))
    person.begin(lab.link(study))
    person.search()
    lab.wait_for_trials(study, 1)
    if finished:
        person.finish()
    else:
        page.route("**/session/trials", lambda route: route.abort())
        person.proceed()
        page.keyboard.press("Escape")
        person.until("paused")
    page.get_by_text("Withdraw from the study", exact=True).click()
    page.get_by_text("Withdraw and erase").click()
    person.until("withdrawn")
    assert lab.trials(study) == []
    (database,) = page.context.storage_state(indexed_db=True)["origins"][0]["indexedDB"]
    assert [store["records"] for store in database["stores"] if store["name"] == "trials"] == [[]]
    page.reload()
    assert person.after() == "withdrawn"


def test_a_preview_says_so(lab, page, person):
    study = lab.study("search", squares(2))
    with lab.storage.transaction() as db:
        (link,) = make_links(db, lab.admin, study, lab.url, Purpose.PREVIEW)
    person.begin(link.url)
    person.finish()
    assert page.is_visible("#preview")
    assert [session["kind"] for session in lab.sessions(study)] == ["preview"]


def test_failing_practice_ends_the_session(lab, page, person):
    settings = {"practice_blocks": 1, "block_trials": 4, "image_ms": 500, "practice_criterion": 1}
    study = lab.study("recognition", squares(8), **settings)
    page.goto(lab.link(study))
    while person.proceed() == "centre":
        item = person.glimpse()
        person.choose("sea" if item and category_of(item) == "moss" else "moss")
    assert person.after() == "screened_out"
    assert {trial["phase"] for trial in lab.trials(study)} == {"practice"}


@pytest.mark.parametrize(("host", "isolated"), [("127.0.0.1", True), (LAB_HOST, False)])
def test_the_worker_s_times_are_on_the_page_s_clock_over_plain_http_too(
    lab, page, person, host, isolated
):
    study = lab.study("search", squares(2))
    person.begin(lab.link(study).replace("127.0.0.1", host))
    assert page.evaluate("() => [isSecureContext, crossOriginIsolated]") == [isolated] * 2
    person.see_array()
    before = page.evaluate("() => performance.now()")
    person.search()
    between = page.evaluate("() => performance.now()")
    person.proceed()
    person.search()
    after = page.evaluate("() => performance.now()")
    person.finish()
    first, second, *_ = lab.trials(study)
    assert before < first["timing"]["phases"][0]["frame_time_ms"] + first["rt_ms"] < between
    assert before < second["timing"]["phases"][0]["draw_time_ms"] < after
    assert (first["timing"]["clock_resolution_ms"] < 0.09) == isolated
    assert lab.runs(study)[0]["environment"]["cross_origin_isolated"] == isolated
    assert lab.sessions(study)[0]["status"] == "complete"


def test_the_screens_have_no_serious_accessibility_fault(lab, page, person):
    page.add_init_script(path=require(AXE.is_file() and AXE, "axe-core (from `npm ci`)"))
    recruiting = {"questions": [{"name": "age", "prompt": "Age"}]}
    display = {"calibration": "card_and_blind_spot"}
    page.goto(lab.link(lab.study("search", squares(2), recruiting=recruiting, display=display)))
    faults, screen = {}, person.after()
    while screen != "array":
        faults[screen] = page.evaluate(SERIOUS)
        if screen in ("card", "ruler"):
            page.locator("main input").fill("400" if screen == "card" else "45")
        screen = person.leave(screen)
    screens = ["consent", "questions", "setup", "card", "blind_spot", "ruler", "search.main"]
    assert faults == {screen: [] for screen in screens}


def test_the_main_thread_draws_where_a_worker_cannot_and_holds_few_images(lab, page, person):
    study = lab.study("search", squares(4))
    page.add_init_script(COUNT_BITMAPS)
    person.begin(lab.link(study))
    person.finish()
    assert {(t["timing"]["renderer"], t["correct"]) for t in lab.trials(study)} == {("main", True)}
    assert 2 <= page.evaluate("() => mostOpen") <= 4


def test_a_frame_that_stalls_after_it_was_drawn_spoils_its_trial(lab, page, person):
    page.add_init_script("delete HTMLCanvasElement.prototype.transferControlToOffscreen")
    study = lab.study("recognition", squares(4), image_ms=500, mask_ms=0)
    person.begin(lab.link(study))
    page.evaluate("""() => new MutationObserver(() => {
      const end = performance.now() + 60;
      while (document.body.dataset.phase === "image" && performance.now() < end);
    }).observe(document.body, { attributes: true })""")
    person.recognise()
    (trial,) = lab.wait_for_trials(study, 1)
    image = trial["timing"]["phases"][0]
    assert image["draw_time_ms"] - image["frame_time_ms"] > 59
    assert trial["spoiled"] == "dropped_frames"


def test_a_worker_on_a_timer_of_its_own_is_not_used(lab, page, person):
    def as_in_webkit(route):
        timer = "let tick = 0; self.requestAnimationFrame = (f) => setTimeout(f, 0, tick += 15);"
        worker = (FRONTEND / "static/runner/worker.js").read_text()
        route.fulfill(response=route.fetch(), body=timer + worker)

    study = lab.study("search", squares(2))
    page.context.route("**/worker.js", as_in_webkit)
    person.begin(lab.link(study))
    person.finish()
    assert {trial["timing"]["renderer"] for trial in lab.trials(study)} == {"main"}
