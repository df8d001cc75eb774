"""Simulated observers, for demonstrations and tests. They are no model of human vision."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout.paradigms.interface import Responder
from popout.paradigms.plans import Slot

THRESHOLD_MS = 50
SHARED_GUESSES = 0.8  # the share of guesses at an image on which all observers agree


def ease_of_items(angles: list[str], rng: np.random.Generator) -> NDArray[np.float64]:
    """Log odds of a right answer: lowest from the side, and with a part that everyone shares."""
    degrees = pd.to_numeric(pd.Series(angles), errors="coerce").fillna(0).to_numpy(float)
    turned = np.radians(degrees)
    cost = 1.4 * np.sin(turned) ** 2 + 0.5 * (1 - np.cos(turned))
    return np.asarray(2.8 - cost + rng.normal(0, 1.3, len(angles)))


def observer(
    ease: NDArray[np.float64],
    category_of: Mapping[int, str],
    shown_ms: float,
    response_ms: float,
    rng: np.random.Generator,
) -> Responder:
    """Someone with a skill and speed of their own, who is slower on harder images."""
    skill, slowness = rng.normal(0, 0.35), rng.lognormal(0, 0.1)
    categories = sorted(set(category_of.values()))

    def respond(slot: Slot, attempt: int) -> tuple[str | None, float | None]:
        accuracy = 1 / (1 + np.exp(-ease[slot.images["item"]] - skill))
        choice_ms = float(slowness * (1050 - 400 * accuracy) * rng.lognormal(0, 0.22))
        if choice_ms > response_ms:
            return None, None
        right = category_of[slot.images["item"]]
        wrong = [name for name in categories if name != right]
        response = right if rng.random() < accuracy else wrong[rng.integers(len(wrong))]
        return response, round(shown_ms + choice_ms, 1)

    return respond


class View(NamedTuple):
    image: int
    category: str
    choices: list[str]
    exposure_ms: float | None
    shown_ms: float
    response_ms: float


def glimpser(
    ease: NDArray[np.float64], view_of: Callable[[Slot], View], rng: np.random.Generator
) -> Responder:
    """Someone who sees a middling image half the time at `THRESHOLD_MS`, or else guesses."""
    skill, slowness, middling = rng.normal(0, 0.35), rng.lognormal(0, 0.1), ease.mean()

    def respond(slot: Slot, attempt: int) -> tuple[str | None, float | None]:
        view = view_of(slot)
        odds = 3 * np.log((view.exposure_ms or np.inf) / THRESHOLD_MS)
        is_seen = rng.random() < 0.98 / (1 + np.exp(middling - ease[view.image] - skill - odds))
        choice_ms = float(slowness * (600 if is_seen else 800) * rng.lognormal(0, 0.18))
        if choice_ms > view.response_ms:
            return None, None
        guessing = np.random.default_rng(view.image) if rng.random() < SHARED_GUESSES else rng
        guess = sorted(view.choices)[guessing.integers(len(view.choices))]
        return view.category if is_seen else guess, round(view.shown_ms + choice_ms, 1)

    return respond
