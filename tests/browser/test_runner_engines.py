"""The engines other than Chromium's: Firefox's, and Safari's."""

from pathlib import Path

import pytest

from tests.browser import firefox, webkit
from tests.browser.conftest import require
from tests.browser.lab import BLUE, category_of, item_of, squares
from tests.browser.participant import Participant
from tests.browser.sharpness import worst_difference

ENGINES = {"Firefox": firefox, "WebKit": webkit}
EYE = Path(__file__).with_name("eye.js").read_text(encoding="utf-8")
WATCH = f"(blue) => {{ {EYE}; window.seen = nextImage(blue) }}"
KEEP_WRITING = """async () => {
  const { openDatabase, Store } = await import("/static/runner/store.js");
  const store = await Store.claim(await openDatabase(), "someone", () => {});
  const write = () => store.remember({}).then(write, () => {});
  for (let count = 0; count < 3; count++) write();
}"""


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def person(engine, tmp_path_factory):
    require(ENGINES[engine].find(), engine)
    with ENGINES[engine].tab(tmp_path_factory.mktemp(engine)) as tab:
        yield Participant(tab)


def test_search_outlasts_a_reload_and_a_lost_connection(lab, engine, person):
    settings = {"fixation_ms": 100, "max_attempts": 20, "display": {"fullscreen": True}}
    study = lab.study("search", squares(3), **settings)
    person.begin(lab.link(study))
    seen = [person.search()]
    person.proceed()
    person.begin(lab.link(study))
    lab.kill()
    try:
        while person.proceed(["array", "saving"]) == "array":
            seen.append(person.search())
        _, left = lab.trials(study)
        # Leaving the page also ends full screen, and the page may still see that.
        assert set(left["spoiled"].split()) & {"interrupted", "resized", "left_fullscreen"}
    finally:
        lab.start()
    person.until("complete")
    answered = [trial for trial in lab.trials(study) if trial["response"]]
    assert [(t["target"], t["distractor"], t["response"], t["correct"]) for t in answered] == [
        (array.target, array.distractor, array.side, True) for array in seen
    ]
    assert lab.sessions(study)[0]["status"] == "complete"
    environment = lab.runs(study)[0]["environment"]
    assert engine in environment["user_agent"]
    assert environment["device_pixel_ratio"] == ENGINES[engine].PIXEL_RATIO
    if engine == "WebKit":
        assert {trial["timing"]["renderer"] for trial in answered} == {"main"}


def test_recognition_runs(lab, person):
    study = lab.study("recognition", squares(4), image_ms=300, fixation_ms=100)
    person.begin(lab.link(study))
    seen = []
    while person.proceed() == "centre":
        person.page.evaluate(WATCH, BLUE)
        person.click(".centre")
        colour = person.page.evaluate("() => seen")
        seen.append(colour and item_of(*colour[:2]))
        person.choose(category_of(seen[-1]) if colour else "moss")
    pairs = [(item, trial) for item, trial in zip(seen, lab.trials(study), strict=True) if item]
    assert pairs
    for item, trial in pairs:
        assert (trial["item"], trial["response"]) == (item, category_of(item))
        assert [phase["name"] for phase in trial["timing"]["phases"]][1:3] == ["image", "mask"]
        assert trial["rt_ms"] > 450
    # With no GPU, and other tests running, frames are often late.
    reasons = [trial["spoiled"] for trial in lab.trials(study)]
    assert set(reasons) <= {"", "dropped_frames"}
    earned = "complete" if reasons.count("") >= 2 else "screened_out"
    assert lab.sessions(study)[0]["status"] == earned


@pytest.mark.parametrize("paradigm", ["search", "recognition"])
def test_the_screen_shows_what_pillow_would_make(lab, person, paradigm):
    assert worst_difference(lab, person, paradigm) <= 3


def test_a_page_that_was_left_while_it_stored_a_trial_does_not_hold_up_the_next(lab, person):
    left, next_one = (lab.study("search", squares(2)) for _ in range(2))
    person.page.goto(lab.link(left))
    person.until("consent")
    person.page.evaluate(KEEP_WRITING)
    person.page.goto(lab.link(next_one))
    assert person.after() == "consent"
