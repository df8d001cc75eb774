"""The manual's recipes, in small: made in the dashboard, answered from the screen, and analysed."""

import re
from collections import Counter
from itertools import product

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from popout.stimulus_sets.store import save_set
from popout.storage.tables.studies import Study
from popout.worker.execution import execute
from popout_stimuli.sets import StimulusSet
from tests.browser.lab import BLUE, item_of, squares
from tests.browser.participant import Participant

expect.set_options(timeout=60_000)
BRISK = {"Fixation (ms)": 0, "Pause between trials (ms)": 0, "Smallest scale": 0.1}
BUTTON = (233, 235, 238)
NO_PRACTICE = {"Practice blocks": 0, "Time to answer (ms)": 120_000}


class Experimenter:
    def __init__(self, page, lab):
        self.page, self.lab = page, lab
        page.set_extra_http_headers(lab.headers)

    def press(self, name, role="button"):
        self.page.get_by_role(role, name=name, exact=True).click()

    def create(self, task, items, settings, factors=(), table=None):
        """An open study of squares with this item table. Returns the participants' link."""
        page, images = self.page, squares(len(items))
        self.items = items.assign(item=images.names).set_index("item")
        files = {name: images.read(name) for name in images.names}
        stimuli = StimulusSet.from_files(
            files, items=self.items.reset_index(), background=(0, 0, 0)
        )
        with self.lab.storage.transaction() as db:
            stored = save_set(
                db, stimuli, name="Squares", owner_id=self.lab.admin.id, source="Test"
            )
        page.goto(f"{self.lab.url}/studies/new?stimulus_set_id={stored.id}")
        page.get_by_label("Name", exact=True).fill(task)
        page.get_by_label(re.compile(f"{task}.*two-minute")).check()
        self.press("Create draft")
        self.press("Change settings", "link")
        for fold in ("Conditions to compare", "More settings"):
            page.get_by_text(fold).click()
        page.get_by_label("Full screen").uncheck()
        for label, value in (BRISK | settings).items():
            field = page.get_by_label(label, exact=True)
            (field.select_option if isinstance(value, str) else field.fill)(str(value))
        if table:
            file = {"name": "trials.csv", "mimeType": "text/csv", "buffer": table.encode()}
            page.get_by_label("Table of trials", exact=True).set_input_files(file)
        for row, (name, *levels) in enumerate(factors):
            page.get_by_text(f"Add factor {row + 1}").click()
            page.get_by_label("Factor", exact=True).nth(row).fill(name)
            page.get_by_label("Levels").nth(row).fill("\n".join(map(str, levels)))
        self.press("Save settings")
        expect(page.get_by_role("status")).to_have_text("Saved.")
        self.press("Overview", "link")
        self.press("Open to participants")
        link = page.get_by_label("Participants’ link").input_value()
        with self.lab.storage.session() as db:
            self.study = db.get_one(Study, int(page.url.rpartition("/")[2]))
        return link

    def trials(self):
        return pd.DataFrame(self.lab.trials(self.study))

    def analyse(self, name, figure):
        self.press("Analyses", "link")
        self.page.locator(f"a[href$='/analyses/new/{name}']").click()
        self.press("Start the analysis")
        self.page.wait_for_url(re.compile(r"/analyses/\d+$"))
        execute(self.lab.storage, int(self.page.url.rpartition("/")[2]))
        self.page.reload()
        drawn = self.page.locator(f"img[src$='/{figure}.svg']")
        expect(drawn).to_be_visible()
        assert drawn.evaluate("(image) => image.naturalWidth") > 100


@pytest.fixture
def experimenter(page, lab):
    return Experimenter(page, lab)


@pytest.fixture
def person(context):
    tab = context.new_page()
    tab.set_viewport_size({"width": 720, "height": 540})
    return Participant(tab)


def begin(person, link, task):
    """As far as the first trial, in a study that is answered by key."""
    person.page.goto(link)
    person.proceed(to=[f"{task}.main"])
    person.page.keyboard.press("z")
    person.page.keyboard.press("m")


def seen(pixels):
    """The area of each item on the screen."""
    blue = pixels[pixels[..., 2] == BLUE].astype(int)
    areas = np.bincount(256 * blue[:, 0] + blue[:, 1])
    return {item_of(*divmod(int(code), 256)): areas[code] for code in np.flatnonzero(areas > 2000)}


def stare(person):
    while not (found := seen(person.pixels())):
        assert person.phase(), "The trial ended unseen"
    return found


def answer(person, side):
    """No sooner than a person could, or the analysis would leave them out."""
    person.page.wait_for_timeout(200)
    person.press(side)


def frames(trial, name):
    return next((one["frames"] for one in trial["timing"]["phases"] if one["name"] == name), None)


def test_upright_and_rotated_objects_with_two_choices_at_three_exposures(experimenter, person):
    rows = product(["ant", "bus", "cup", "drum", "eel", "fan"], ["upright", "rotated"])
    items = pd.DataFrame(rows, columns=["category", "pose"]).assign(object="one")
    settings = NO_PRACTICE | {"Choices on a trial": 2, "Show once each": "object"}
    factors = [["pose"], ["exposure_ms", 40, 150, "unlimited"]]
    link = experimenter.create("Masked recognition", items, settings, factors)
    expect(experimenter.page.get_by_label("Cells of the design").locator("tbody tr")).to_have_count(
        6
    )

    begin(person, link, "recognition")
    offered = []
    for _ in range(6):
        person.until("image", "mask", "response")
        item = pixels = None
        while pixels is None or (pixels == BUTTON).all(axis=2).sum() < 10_000:
            item = next(iter(seen(pixels := person.pixels())), item)
        offered.append(person.page.locator("#beneath span").all_inner_texts())
        is_right = item and offered[-1][1] == experimenter.items.loc[item, "category"]
        answer(person, "right" if is_right else "left")
    person.until("complete")

    trials = experimenter.trials()
    assert trials["choices"].tolist() == ["|".join(names) for names in offered]
    assert sorted(trials["category"]) == sorted(set(items["category"]))
    assert trials.value_counts(["pose", "exposure_ms"]).tolist() == [1] * 6
    assert trials.query("exposure_ms == 'unlimited'")["correct"].all()
    for trial in trials.query("spoiled == '' and exposure_ms != 'unlimited'").to_dict("records"):
        assert frames(trial, "image") == {"40": 2, "150": 9}[trial["exposure_ms"]]
    experimenter.analyse("recognition", "factors")


def test_rotation_by_duration_by_contrast(experimenter, person):
    rows = product(["moss", "sea"], ["0", "90"], ["1", "0.1"])
    items = pd.DataFrame(rows, columns=["category", "angle", "contrast"])
    factors = [["angle"], ["exposure_ms", 100, 1000], ["contrast"]]
    link = experimenter.create("Masked recognition", items, NO_PRACTICE | {"Gap (ms)": 50}, factors)

    person.begin(link)
    glimpses = []
    while person.proceed() == "centre":
        glimpses.append(item := person.glimpse())
        person.choose(experimenter.items.loc[item, "category"] if item else "moss")

    trials = experimenter.trials()
    assert trials.value_counts(["angle", "exposure_ms", "contrast"]).tolist() == [1] * 8
    for trial, item in zip(trials.to_dict("records"), glimpses, strict=True):
        assert item is None or (item == trial["item"] and trial["correct"])
        assert trial["contrast"] == experimenter.items.loc[trial["item"], "contrast"]
        wanted = [{"100": 6, "1000": 60}[trial["exposure_ms"]], 3]
        assert trial["spoiled"] or [frames(trial, "image"), frames(trial, "gap")] == wanted
    experimenter.analyse("recognition", "factors")


def test_search_slopes_for_symmetric_and_asymmetric_objects(experimenter, person):
    items = pd.DataFrame({"symmetric": ["yes", "yes", "no", "no"]})
    settings = {"Sample size": 2, "Practice trials": 0, "Time limit (ms)": 120_000}
    factors = [["symmetric"], ["set_size", 4, 9], ["target_present", 1, 0]]
    begin(person, experimenter.create("Oddball search", items, settings, factors), "search")

    arrays = []
    while person.proceed() == "array":
        arrays.append(stare(person))
        answer(person, "left" if len(arrays[-1]) == 2 else "right")

    trials = experimenter.trials()
    area = min(min(array.values()) for array in arrays)
    for trial, array in zip(trials.to_dict("records"), arrays, strict=True):
        present, size = int(trial["target_present"]), int(trial["set_size"])
        wanted = Counter({trial["target"]: present, trial["distractor"]: size - present})
        assert {item: pixels / area for item, pixels in array.items()} == +wanted
    assert trials["correct"].all()
    counts = trials.query("spoiled == ''").value_counts(["symmetric", "set_size", "target_present"])
    assert counts.tolist() == [2] * 8
    experimenter.analyse("slopes", "slopes")


def test_a_table_s_cued_and_brief_arrays_are_answered_before_or_after_they_vanish(
    experimenter, person
):
    table = (
        "target,distractors,set_size,cue_duration_ms,exposure_ms,intertrial_ms\n"
        "item0000,item0001|item0002,5,0,100000,0\n"
        "item0001,item0002,2,200,100,1500\n"
    )
    settings = {"Practice trials": 0, "Time limit (ms)": 120_000, "Most attempts at a trial": 1}
    settings["Order of the table's trials"] = "as_listed"
    link = experimenter.create(
        "Oddball search", pd.DataFrame(index=range(3)), settings, table=table
    )
    begin(person, link, "search")

    person.until("array")
    mixed = stare(person)
    person.press("left")
    person.until("after")
    while seen(person.pixels()):
        pass
    person.press("right")
    person.until("complete")

    assert mixed["item0001.png"] == mixed["item0002.png"] == 2 * mixed["item0000.png"]
    first, second = experimenter.trials().to_dict("records")
    assert (first["response"], frames(first, "after")) == ("left", None)
    assert [one["name"] for one in second["timing"]["phases"]] == ["cue", "array", "after"]
    assert second["spoiled"] or frames(second, "array") == 6
    array, cue = first["timing"]["phases"][-1], second["timing"]["phases"][0]
    assert cue["frame_time_ms"] - array["frame_time_ms"] - array["duration_ms"] > 1400
    assert (second["response"], second["rt_ms"] > 100) == ("right", True)
