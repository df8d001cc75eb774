"""What a participant reads and types around the trials."""

import pandas as pd

from tests.browser.lab import squares

NAMES = ["refrigerator", "water_bottle", "hand towel", "traffic-light", "dog", "microwave"]
_LABELS = """(all) => all.map((one) => {
  const [box, words] = [one, one.firstChild].map((each) => each.getBoundingClientRect());
  const fits = words.width <= box.width + 1 && words.height <= box.height;
  return [parseFloat(getComputedStyle(one).fontSize), fits];
})"""


def test_limits_hold_a_ruler_takes_decimals_and_the_debriefs_addresses_are_links(lab, page, person):
    age = {"name": "age", "prompt": "Age?", "kind": "number", "minimum": 18, "maximum": 99}
    debrief = "See https://example.org/a?b=1, (www.example.org) or lab@example.org. javascript:x"
    study = lab.study(
        "search",
        squares(2),
        display={"calibration": "card_and_blind_spot"},
        recruiting={"questions": [age], "debrief": debrief},
    )
    page.goto(lab.link(study))
    person.proceed(to=["questions"])
    field = page.locator("main input")
    for typed, is_valid in [("17", False), ("100", False), ("18", True)]:
        field.fill(typed)
        assert field.evaluate("(input) => input.checkValidity()") is is_valid
    person.leave("questions")
    person.proceed(to=["card"])
    field.fill("400")
    assert person.leave(person.leave("card")) == "ruler"
    field.fill("45.5")
    person.leave("ruler")
    person.finish()
    assert debrief in page.inner_text("main")
    assert [link.get_attribute("href") for link in page.locator("main p a").all()] == [
        "https://example.org/a?b=1",
        "https://www.example.org",
        "mailto:lab@example.org",
    ]


def test_32_names_can_be_read_on_a_small_laptop(lab, page, person):
    plain = squares(32)
    names = [f"{NAMES[number % 6]} {number}" for number in range(32)]
    stimuli = plain.with_items(pd.DataFrame({"item": plain.names, "category": names}))
    page.set_viewport_size({"width": 1280, "height": 720})
    page.goto(lab.link(lab.study("recognition", stimuli)))
    person.proceed(to=["recognition.main"])
    labels = page.locator("main .ring > span").evaluate_all(_LABELS)
    person.proceed()
    person.glimpse()
    labels += page.locator("#beneath button").evaluate_all(_LABELS)
    assert len(labels) == 64
    assert all(size_px >= 12 and fits for size_px, fits in labels)
