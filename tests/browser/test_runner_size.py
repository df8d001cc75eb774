"""Stimuli have their size in degrees, on the screen's own pixels."""

import math

import pytest

from tests.browser import chromium
from tests.browser.lab import squares
from tests.browser.participant import Participant
from tests.browser.sharpness import worst_difference

TAN_1 = math.tan(math.radians(1))


def match_card(person, width_px):
    person.proceed(["card"])
    person.page.get_by_role("slider").fill(str(width_px))
    assert person.page.locator(".card").bounding_box()["width"] == width_px
    return person.leave("card")


def find_blind_spot(person, offsets_px):
    """Press the space bar each time with the dot this far from the square."""
    person.page.keyboard.press("Space")
    for offset in offsets_px:
        person.page.locator(".track i").evaluate(
            """(dot, offset) => {
              const [glide] = dot.getAnimations();
              glide.pause();
              glide.currentTime = 1000;
              const [from, to] = [dot.nextSibling, dot].map((e) => e.getBoundingClientRect().x);
              glide.currentTime = (1000 * offset) / (from - to);
            }""",
            offset,
        )
        person.page.keyboard.press("Space")
    return person.after("blind_spot")


def test_a_card_and_the_blind_spot_give_the_size(lab, page, person):
    study = lab.study("search", squares(2), display={"calibration": "card_and_blind_spot"})
    page.goto(lab.link(study))
    match_card(person, 342)
    assert find_blind_spot(person, [100, 300, 500, 700, 900]) == "unsteady"
    person.leave("unsteady")
    find_blind_spot(person, [470, 480, 480, 485, 490])
    seen = person.finish()
    px_per_cm = 342 / 8.56
    distance_cm = 480 / px_per_cm / math.tan(math.radians(13.5))
    size = lab.trials(study)[0]["size"]
    assert size["distance_cm"] == pytest.approx(distance_cm, abs=0.1)
    assert seen[0].box[2] == round(3 * px_per_cm * distance_cm * TAN_1) == 105


def test_a_laboratory_screen_is_drawn_at_device_pixels_with_a_photodiode_patch(lab, browser):
    display = {"calibration": "known_screen", "screen_width_cm": 40, "photodiode": True}
    study = lab.study("search", squares(2), display=display | {"distance_cm": 50})
    dense = {"viewport": {"width": 1000, "height": 600}, "device_scale_factor": 1.5}
    with browser.new_context(**dense) as context:
        person = Participant(context.new_page())
        person.begin(lab.link(study))
        array = person.see_array()
        assert tuple(person.pixels()[-10, 10]) == (255, 255, 255)
        person.finish()
    px_per_deg = 1500 / 40 * 50 * TAN_1
    trial = lab.trials(study)[0]
    assert trial["size"]["px_per_deg"] == pytest.approx(px_per_deg)
    # Resampling would blur the edges, and leave fewer pixels of the exact colour.
    assert array.box[2:] == (round(3 * px_per_deg),) * 2
    assert array.copies == 15
    x_deg, y_deg = trial["shown"]["positions_deg"][trial["shown"]["target_cell"]]
    middle = array.box[0] + array.box[2] / 2, array.box[1] + array.box[3] / 2
    assert middle == pytest.approx((750 + x_deg * px_per_deg, 450 + y_deg * px_per_deg), abs=0.6)


@pytest.mark.parametrize(
    ("paradigm", "ratio"), [("search", 1), ("search", 1.1), ("recognition", 1.5)]
)
def test_the_screen_shows_what_pillow_would_make(lab, playwright, paradigm, ratio):
    # A real ratio: Playwright's emulation stretches a page that was laid out for another.
    flags = [*chromium.FLAGS, f"--force-device-scale-factor={ratio}", "--window-size=1001,777"]
    flags.append("--screen-info={2400x1600}")
    with playwright.chromium.launch(executable_path=chromium.find(), args=flags) as browser:
        page = browser.new_page(no_viewport=True)
        assert worst_difference(lab, Participant(page), paradigm) <= 3
        assert page.evaluate("() => devicePixelRatio") == pytest.approx(ratio)


def test_a_change_of_zoom_is_noticed_and_calibration_repeats(lab, page, person):
    study = lab.study("search", squares(2), display={"calibration": "card", "distance_cm": 40})
    page.goto(lab.link(study))
    person.leave(match_card(person, 400))
    person.proceed()
    zoomed = {"width": 1024, "height": 640, "deviceScaleFactor": 1.25, "mobile": False}
    page.context.new_cdp_session(page).send("Emulation.setDeviceMetricsOverride", zoomed)
    assert person.leave(person.until("paused")) == "zoomed"
    person.leave("zoomed")
    person.leave(match_card(person, 320))
    person.proceed()
    person.press("left")
    person.proceed()
    before, after = lab.wait_for_trials(study, 2)
    assert "resized" in before["spoiled"]
    assert after["size"]["px_per_deg"] == pytest.approx(before["size"]["px_per_deg"])


def test_a_small_screen_asks_for_a_nearer_seat_and_the_true_size_is_recorded(lab, page, person):
    study = lab.study("search", squares(2), display={"calibration": "card", "min_scale": 0.75})
    page.goto(lab.link(study))
    assert person.leave(match_card(person, 600)) == "nearer"
    assert "about 35 cm" in page.inner_text("main")
    person.leave("nearer")
    seen = person.finish()
    size = lab.trials(study)[0]["size"]
    assert size["distance_cm"] == 35
    assert size["scale"] == pytest.approx(800 / (21 * 600 / 8.56 * 35 * TAN_1))
    assert seen[0].box[2] == round(800 * 3 / 21)


def test_a_screen_too_small_from_any_seat_ends_kindly(lab, page, person):
    study = lab.study("search", squares(2), display={"calibration": "card", "min_scale": 0.75})
    page.goto(lab.link(study))
    assert person.leave(match_card(person, 900)) == "too_small"
    person.click("main button", "Leave the study")
    assert person.after("too_small") == "unsuitable"


@pytest.mark.parametrize(
    ("device", "paradigm", "first_screen"),
    [
        ("Pixel 7", "recognition", "unsuitable"),
        ("Galaxy Tab S4", "search", "unsuitable"),
        ("Galaxy Tab S4", "recognition", "consent"),
    ],
)
def test_a_device_is_judged_before_consent(
    lab, playwright, browser, device, paradigm, first_screen
):
    study = lab.study(paradigm, squares(4))
    with browser.new_context(**playwright.devices[device]) as context:
        person = Participant(context.new_page())
        person.page.goto(lab.link(study))
        assert person.after() == first_screen
    assert lab.sessions(study) == []
