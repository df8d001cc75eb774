"""What counts as an answer, and what spoils a trial."""

import pytest

from tests.browser.lab import squares
from tests.browser.participant import OTHER_SIDE

CODES = {"left": "KeyZ", "right": "KeyM"}
ALT, CONTROL, META = 1, 2, 4


def key_sender(page):
    cdp = page.context.new_cdp_session(page)

    def send(code, key, **more):
        for kind in ("rawKeyDown", "keyUp"):
            cdp.send("Input.dispatchKeyEvent", {"type": kind, "code": code, "key": key, **more})

    return send


def test_keys_go_by_position_on_any_layout(lab, page, person):
    study, send = lab.study("search", squares(3)), key_sender(page)
    page.goto(lab.link(study))
    person.proceed(["search.main"])
    send("KeyZ", "w")
    page.get_by_text("Press W for left").wait_for()
    send("KeyM", ",")
    qwertz, azerty, cyrillic, caps_lock = "ym", "w,", "яь", "ZM"
    for left, right in [qwertz, azerty, cyrillic, caps_lock, ("Process", "Process")]:
        person.proceed()
        side = person.see_array().side
        with person.ending_trial():
            send("KeyY", "z")  # the key that carries Z on QWERTZ
            send(CODES[side], left if side == "left" else right)
    person.finish()
    assert all(trial["correct"] for trial in lab.trials(study))


def test_the_instructions_name_the_keys_of_the_layout_where_the_browser_tells_it(lab, page, person):
    page.add_init_script("navigator.keyboard.getLayoutMap = async () => new Map([['KeyZ', 'y']])")
    page.goto(lab.link(lab.study("search", squares(2))))
    person.proceed(["search.main"])
    assert page.locator("kbd").all_inner_texts() == ["Y", "M"]


def test_held_modified_and_scripted_keys_are_no_answers_and_none_beeps(lab, page, person):
    study, send = lab.study("search", squares(2)), key_sender(page)
    person.begin(lab.link(study))
    page.evaluate(
        "() => { quiet = []; addEventListener('keydown', (e) => quiet.push(e.defaultPrevented)) }"
    )
    side = person.see_array().side
    wrong = CODES[OTHER_SIDE[side]]
    send(wrong, "z", autoRepeat=True)
    for modifier in (CONTROL, ALT, META):
        send(wrong, "z", modifiers=modifier)
    page.evaluate("(code) => dispatchEvent(new KeyboardEvent('keydown', { code }))", wrong)
    person.press(side)
    assert page.evaluate("() => quiet") == [True, False, False, False, False, True]
    person.finish()
    assert lab.trials(study)[0]["response"] == side


def test_a_recognition_trial_waits_for_the_pointer_and_ignores_scripted_clicks(lab, page, person):
    study = lab.study("recognition", squares(4), image_ms=17, mask_ms=0)
    person.begin(lab.link(study))
    scripted = "(e) => e.dispatchEvent(new PointerEvent('pointerdown'))"
    person.click("#beneath button", "sea")
    page.locator(".centre").evaluate(scripted)
    assert person.after() == "centre"
    assert person.locate(".centre") == [640, 400]
    person.glimpse()
    page.locator("#beneath button", has_text="sand").evaluate(scripted)
    person.choose("plum")
    person.finish()
    assert lab.trials(study)[0]["response"] == "plum"


DISTURBANCES = {
    "lost_focus": lambda page: page.evaluate(
        "() => document.body.appendChild(document.createElement('iframe')).contentWindow.focus()"
    ),
    "left_fullscreen": lambda page: page.evaluate("() => document.exitFullscreen()"),
    "paused": lambda page: page.keyboard.press("Escape"),
}


@pytest.mark.parametrize("reason", DISTURBANCES)
def test_a_disturbed_search_is_flagged_and_repeated_later(lab, page, person, reason):
    study = lab.study("search", squares(2), display={"fullscreen": reason == "left_fullscreen"})
    person.begin(lab.link(study))
    DISTURBANCES[reason](page)
    person.until("paused")
    person.finish()
    first, *later = lab.trials(study)
    assert reason in first["spoiled"]
    assert first["timing"]["lost_focus"] == (reason == "lost_focus")
    assert first["timing"]["left_fullscreen"] == (reason == "left_fullscreen")
    assert [(t["slot"], t["attempt"]) for t in later[:2]] == [(1, 1), (0, 2)]


def test_a_disturbed_recognition_trial_is_flagged_and_never_repeated(lab, page, person):
    study = lab.study("recognition", squares(4), image_ms=17, mask_ms=0)
    person.begin(lab.link(study))
    person.glimpse()
    page.set_viewport_size({"width": 1100, "height": 700})
    person.until("paused")
    person.finish()
    trials = lab.trials(study)
    assert "resized" in trials[0]["spoiled"]
    assert [trial["slot"] for trial in trials] == [0, 1, 2, 3]
