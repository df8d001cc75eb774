"""What was really on the screen, from the screenshots in a Chromium trace."""

import base64
import io
import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image
from playwright.sync_api import Page

FRAME_MS = 1000 / 60
COLOURS = np.array([(230, 30, 30), (30, 200, 30), (30, 30, 230), (230, 230, 30)])
SCREENSHOT_PX = 96
JPEG_TOLERANCE = 30

Event = dict[str, Any]


@dataclass(frozen=True)
class Showing:
    """An image's time on the screen, and the answer that followed, on the trace's clock."""

    colour: int
    onset_ms: float
    frames: int
    answer_ms: float


@contextmanager
def tracing(page: Page, most_frames: int) -> Iterator[list[Event]]:
    """Yields a list, which holds the trace's events after the block."""
    cdp, done = page.context.new_cdp_session(page), []
    events: list[Event] = []
    cdp.on("Tracing.dataCollected", lambda chunk: events.extend(chunk["value"]))
    cdp.on("Tracing.tracingComplete", lambda report: done.append(report))
    categories = ["disabled-by-default-devtools.screenshot", "blink.user_timing"]
    cdp.send(
        "Tracing.start",
        {
            "traceConfig": {"includedCategories": categories, "excludedCategories": ["*"]},
            "screenshotMaxSize": SCREENSHOT_PX,
            "screenshotMaxCount": most_frames,
        },
    )
    yield events
    cdp.send("Tracing.end")
    while not done:
        page.wait_for_timeout(50)
    if done[0]["dataLossOccurred"]:
        raise RuntimeError("The trace overflowed: run fewer trials")


def colour_of(snapshot: str) -> int | None:
    """Which of `COLOURS` fills the middle of a screenshot."""
    pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(snapshot))).convert("RGB"))
    y, x = pixels.shape[0] // 2, pixels.shape[1] // 2
    errors = np.abs(pixels[y - 3 : y + 3, x - 3 : x + 3, None] - COLOURS).max(axis=(0, 1, 3))
    return int(errors.argmin()) if errors.min() < JPEG_TOLERANCE else None


def showings(events: list[Event]) -> list[Showing | None]:
    """For each answer, the image shown since the answer before, or None unless there was one."""
    frames = sorted(
        (event["args"]["expected_display_time"] / 1000, event["args"]["snapshot"])
        for event in events
        if event["name"] == "Screenshot"
    )
    changes = [
        (colour, next(run)[0])
        for colour, run in itertools.groupby(frames, key=lambda frame: colour_of(frame[1]))
    ]
    answers = sorted(event["ts"] / 1000 for event in events if event["name"] == "answer")
    found: list[Showing | None] = []
    for before, answer in itertools.pairwise([0.0, *answers]):
        between = [
            Showing(colour, onset, round((offset - onset) / FRAME_MS), answer)
            for (colour, onset), (_, offset) in itertools.pairwise(changes)
            if colour is not None and before < onset < answer
        ]
        found.append(between[0] if len(between) == 1 else None)
    return found
