"""Simulated searchers, for demonstrations and tests. They are no model of human vision."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from popout.paradigms.interface import Responder
from popout.paradigms.plans import NONE, Slot
from popout_stimuli.sets import StimulusSet

COARSE_PX = 12
MOTOR_MS = 350
SLOPE_MS, ABSENT_SLOPE_MS = 30, 60  # for each item, where the set size can vary


class Likeness:
    """Distances between coarse thumbnails, scaled so that the study's typical pair is at 1."""

    def __init__(self, stimuli: StimulusSet, pairs: NDArray[np.int64]) -> None:
        def coarse(name: str) -> NDArray[np.float32]:
            small = stimuli.cropped(name, 512)
            small = small.resize((COARSE_PX, COARSE_PX), Image.Resampling.BILINEAR)
            return np.asarray(small, dtype=np.float32).ravel()

        used = np.unique(pairs).tolist()
        thumbnails = stimuli.map(coarse, [stimuli.names[index] for index in used])
        self._pixels = dict(zip(used, thumbnails, strict=True))
        self._typical = 1.0
        sample = pairs[:: max(1, len(pairs) // 1000)]
        self._typical = float(np.median([self.distance(a, b) for a, b in sample])) or 1.0

    def distance(self, first: int, second: int) -> float:
        return float(np.linalg.norm(self._pixels[first] - self._pixels[second])) / self._typical


def searcher(
    likeness: Likeness,
    side_of: Callable[[Slot, int], str],
    timeout_ms: float,
    rng: np.random.Generator,
) -> Responder:
    """Someone with a speed of their own, who is slower and errs more the more alike a pair is."""
    slowness = rng.lognormal(0, 0.18)

    def respond(slot: Slot, attempt: int) -> tuple[str | None, float | None]:
        search_ms = 0.0
        target, distractor = slot.images["target"], slot.images["distractor"]
        if distractor != NONE:
            search_ms = 900 / (0.15 + likeness.distance(target, distractor) ** 1.5)
        rt_ms = slowness * (MOTOR_MS + search_ms) * rng.lognormal(0, 0.28)
        if rt_ms > timeout_ms:
            return None, None
        side = side_of(slot, attempt)
        if rng.random() < 0.02 + search_ms / 50_000:
            side = "left" if side == "right" else "right"
        return side, round(rt_ms, 1)

    return respond


class Array(NamedTuple):
    set_size: int
    expected: str
    answers: tuple[str, str]
    timeout_ms: float


def scanner(
    likeness: Likeness, array_of: Callable[[Slot, int], Array], rng: np.random.Generator
) -> Responder:
    """Someone who looks at items in turn: half of them if the target is there, and else all."""
    slowness = rng.lognormal(0, 0.1)

    def respond(slot: Slot, attempt: int) -> tuple[str | None, float | None]:
        array = array_of(slot, attempt)
        search_ms = array.set_size * (ABSENT_SLOPE_MS if array.expected == "absent" else SLOPE_MS)
        distance = 1.0
        if slot.images["distractor"] != NONE:
            distance = likeness.distance(slot.images["target"], slot.images["distractor"])
        rt_ms = slowness * (MOTOR_MS + 200 / (0.3 + distance) + search_ms) * rng.lognormal(0, 0.12)
        if rt_ms > array.timeout_ms:
            return None, None
        wrong = next(answer for answer in array.answers if answer != array.expected)
        return wrong if rng.random() < 0.03 else array.expected, round(rt_ms, 1)

    return respond
