"""The same trials, a coloured square and an answer, in Popout, lab.js and jsPsych."""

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
from popout.sessions.totals import SessionTotals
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
    frames: int
    """Those that it was meant to last."""
    flagged: bool = False


def square(number: int) -> bytes:
    picture = Image.new("RGB", (224, 224), tuple(map(int, COLOURS[number % len(COLOURS)])))
    picture.putpixel((0, 0), (number % 256, number // 256, 0))  # no two are the same file
    return encode_png(picture)


def exposure_ms(frames: int) -> float:
    return round(frames * FRAME_MS, 1)


def hesitate(rng: random.Random) -> None:
    """So that answers fall at any point of a frame, and of the jank."""
    time.sleep(rng.uniform(0.01, 0.04))


class Popout:
    """The real participant's page, uploading each trial to a real server as it goes."""

    def __init__(self, page: Page, lab: Lab, trials: int, frames: Sequence[int]) -> None:
        exposures = list(map(exposure_ms, frames))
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
            image_ms=exposures[-1],
            factors=[{"name": "exposure_ms", "levels": exposures}] if len(frames) > 1 else [],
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
                round(trial["timing"]["phases"][1]["intended_ms"] / FRAME_MS),
                bool(trial["spoiled"]),
            )
            for trial in self.lab.trials(self.study)
        ]

    def verdict(self) -> str:
        totals = SessionTotals(**self.lab.sessions(self.study)[0]["tally"])
        computer = "a struggling computer" if totals.struggling else "not struggling"
        return f"{totals.missed_frame_share:.2%} of frames missed, by its own log: {computer}"


class Peer:
    """Isolated like Popout's page, so that both have the fine clock. It uploads nothing."""

    FILES: tuple[Path, ...]

    def __init__(self, page: Page, lab: Lab, trials: int, frames: Sequence[int]) -> None:
        isolated = {
            "Content-Type": "text/html",
            "Cross-Origin-Opener-Policy": "same-origin",
            "Cross-Origin-Embedder-Policy": "require-corp",
        }
        page.route("**/peer", lambda route: route.fulfill(body=self.body(), headers=isolated))
        page.goto(f"{lab.url}/peer")
        for file in self.FILES:
            (page.add_style_tag if file.suffix == ".css" else page.add_script_tag)(path=file)
        page.evaluate("() => markAnswers('keydown', 'html')")
        self.page, self.frames = page, [frames[number % len(frames)] for number in range(trials)]

    def body(self) -> str:
        return "<!doctype html><body style='background: grey; margin: 0'>"

    def run(self, rng: random.Random) -> list[Logged]:
        person = Participant(self.page)
        rng.shuffle(self.frames)
        colours = [number % len(COLOURS) for number in range(len(self.frames))]
        planned = [
            {
                "src": f"data:image/png;base64,{base64.b64encode(square(colour)).decode()}",
                "ms": exposure_ms(count),
            }
            for colour, count in zip(colours, self.frames, strict=True)
        ]
        self.page.evaluate("(given) => runPeer(...given)", [planned, IMAGE_PX, GAP_MS])
        for _ in planned:
            person.until("response")
            hesitate(rng)
            self.page.keyboard.press("z")
        return list(
            map(
                Logged, colours, self.page.evaluate("() => responseTimes"), self.frames, strict=True
            )
        )


class JsPsych(Peer):
    FILES = (
        NODE_MODULES / "jspsych/css/jspsych.css",
        NODE_MODULES / "jspsych/dist/index.browser.min.js",
        NODE_MODULES / "@jspsych/plugin-preload/dist/index.browser.min.js",
        NODE_MODULES / "@jspsych/plugin-image-keyboard-response/dist/index.browser.min.js",
        HERE / "jspsych.js",
    )


class LabJs(Peer):
    FILES = (NODE_MODULES / "lab.js/dist/lab.js", HERE / "labjs.js")

    def body(self) -> str:
        """Its canvas fills this element, which is the size of Popout's."""
        style = "width: 100vmin; height: 100vmin; margin: auto"
        return f"{super().body()}<main data-labjs-section='main' style='{style}'></main>"
