"""Fine lines and noise, to compare what a browser's screen shows with what Pillow makes."""

import time

import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage

from popout_stimuli.images import encode_png
from popout_stimuli.sets import StimulusSet
from tests.browser.lab import BLUE, CATEGORIES

SIZES_DEG = {"search": [1.5, 3], "recognition": [3, 10.5]}
"""The last enlarges the picture, and the others shrink it."""


def _picture(seed):
    lines = np.tile(np.arange(384) % 5 < 2, (384, 1)) * 255
    noise = np.random.default_rng(seed).integers(256, size=(384, 384))
    return Image.fromarray(np.dstack([lines, noise, np.full_like(noise, BLUE)]).astype(np.uint8))


PICTURES = [_picture(seed) for seed in range(2)]


def _on_screen(person, count):
    """The pictures, which are the only things with that much blue."""
    deadline = time.monotonic() + 30
    while True:
        pixels = person.pixels().astype(int)
        patches, _ = ndimage.label((pixels[..., 2] == BLUE) & (pixels[..., 0] != pixels[..., 1]))
        boxes = [pixels[box] for box in ndimage.find_objects(patches)]
        if len(found := [box for box in boxes if min(box.shape[:2]) > 20]) == count:
            return found
        assert time.monotonic() < deadline, f"{len(found)} pictures are on the screen"


def worst_difference(lab, person, paradigm):
    """In levels of 255, over every pixel of every picture in trials of two sizes."""
    files = {f"{number}.png": encode_png(picture) for number, picture in enumerate(PICTURES)}
    items = pd.DataFrame({"item": list(files), "category": CATEGORIES[:2]})
    stimuli = StimulusSet.from_files(files, items=items, background=(0, 0, 0))
    factors = [{"name": "size_deg", "levels": SIZES_DEG[paradigm]}]
    own = {"image_ms": None} if paradigm == "recognition" else {}
    study = lab.study(paradigm, stimuli, factors=factors, **own)
    person.begin(lab.link(study))
    worst, sides = 0, []
    while len(set(sides)) < 2:
        if person.proceed() == "centre":
            person.click(".centre")
        shown = _on_screen(person, 16 if paradigm == "search" else 1)
        sides.append(side := len(shown[0]))
        wanted = [each.resize((side, side), Image.Resampling.BILINEAR) for each in PICTURES]
        worst = max(worst, *(min(np.abs(one - each).max() for each in wanted) for one in shown))
        person.press("left") if paradigm == "search" else person.choose("moss")
    for side, trial in zip(sides, lab.wait_for_trials(study, len(sides)), strict=True):
        size = trial["size"]
        assert abs(side - float(trial["size_deg"]) * size["px_per_deg"] * size["scale"]) <= 0.5
    return worst
