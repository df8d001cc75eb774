"""The same trials, a coloured square for 200 ms and an answer, in Popout and in jsPsych."""

import base64
import random
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from PIL import Image
from playwright.sync_api import Page

from benchmarks.timing.compositor import COLOURS, FRAME_MS
from popout_stimuli.images import encode_png
from popout_stimuli.sets import StimulusSet
from tests.browser.lab import Lab
from tests.browser.participant import Participant

HERE = Path(__file__).parent
NODE_MODULES = HERE.parents[1] / "node_modules"
IMAGE_DEG, IMAGE_PX = 10, 396
GAP_MS = 50
MAX_BLOCK_TRIALS = 500


@dataclass(frozen=True)
class Logged:
    """A trial as the page recorded it."""

    colour: int
    rt_ms: float
    flagged: bool = False
    frames: int = 12
    """Those that it was meant to last."""


def square(number: int) -> bytes:
    picture = Image.new("RGB", (224, 224), tuple(map(int, COLOURS[number % len(COLOURS)])))
    picture.putpixel((0, 0), (number % 256, number // 256, 0))  # no two are the same file
    return encode_png(picture)


def hesitate(rng: random.Random) -> None:
    """So that answers fall at any point of a frame, and of the jank."""
    time.sleep(rng.uniform(0.01, 0.04))


class Popout:
    """The real participant's page, uploading each trial to a real server as it goes."""

    def __init__(self, page: Page, lab: Lab, trials: int, frames: Sequence[int] = ()) -> None:
        exposures = [round(count * FRAME_MS, 1) for count in frames]
        files = {f"{number}.png": square(number) for number in range(trials)}
        categories = [str(number % len(COLOURS)) for number in range(trials)]
        items = pd.DataFrame({"item": list(files), "category": categories})
        self.study = lab.study(
            "recognition",
            StimulusSet.from_files(files, items=items),
            block_trials=min(trials, MAX_BLOCK_TRIALS),
            test_blocks=-(-trials // MAX_BLOCK_TRIALS),
            fixation_ms=GAP_MS,
            mask_ms=17,
            factors=[{"name": "exposure_ms", "levels": exposures}] if frames else [],
            image_deg=IMAGE_DEG,
        )
        self.page, self.lab, self.person = page, lab, Participant(page)
        self.person.begin(lab.link(self.study))
        page.evaluate("() => markAnswers('pointerdown', '#beneath button')")

    def run(self, rng: random.Random) -> list[Logged]:
        cdp = self.page.context.new_cdp_session(self.page)
        centre, button = map(self.person.locate, (".centre", "#beneath button"))

        def click(x: float, y: float) -> None:
            for kind in ("mousePressed", "mouseReleased"):
                event = {"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1}
                cdp.send("Input.dispatchMouseEvent", event)

        while self.person.proceed() == "centre":
            click(*centre)
            self.person.until("response")
            hesitate(rng)
            click(*button)
            self.person.after("response")
        return [
            Logged(
                int(trial["expected"]),
                trial["rt_ms"],
                bool(trial["spoiled"]),
                round(float(trial.get("exposure_ms", 200)) / FRAME_MS),
            )
            for trial in self.lab.trials(self.study)
        ]


class JsPsych:
    """Isolated like Popout's page, so that both have the fine clock. It uploads nothing."""

    def __init__(self, page: Page, lab: Lab, trials: int) -> None:
        isolated = {
            "Content-Type": "text/html",
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Embedder-Policy": "require-corp",
        }
        body = "<!doctype html><body style='background: grey'>"
        page.route("**/jspsych", lambda route: route.fulfill(body=body, headers=isolated))
        page.goto(f"{lab.url}/jspsych")
        page.add_style_tag(path=NODE_MODULES / "jspsych/css/jspsych.css")
        plugins = ["@jspsych/plugin-preload", "@jspsych/plugin-image-keyboard-response"]
        for package in ["jspsych", *plugins]:
            page.add_script_tag(path=NODE_MODULES / package / "dist/index.browser.min.js")
        page.add_script_tag(path=HERE / "jspsych.js")
        page.evaluate("() => markAnswers('keydown', 'html')")
        self.page, self.colours = page, [number % len(COLOURS) for number in range(trials)]

    def run(self, rng: random.Random) -> list[Logged]:
        person = Participant(self.page)
        urls = [
            f"data:image/png;base64,{base64.b64encode(square(colour)).decode()}"
            for colour in self.colours
        ]
        self.page.evaluate("(given) => runJsPsych(...given)", [urls, IMAGE_PX, GAP_MS])
        for _ in self.colours:
            person.until("response")
            hesitate(rng)
            self.page.keyboard.press("z")
        return list(map(Logged, self.colours, self.page.evaluate("() => responseTimes")))
