"""Two-part objects: seven parts at either end of a stem, after Pramod & Arun's figure 5."""

from itertools import product
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from popout_stimuli.images import encode_png
from popout_stimuli.options import Options, option
from popout_stimuli.sets import StimulusSet

__all__ = ["COLUMNS", "PARTS", "TwoPartOptions", "two_part_set"]

Outline = NDArray[np.float64]

COLUMNS = ("item", "part_1", "part_2", "orientation", "symmetric")

_SUPERSAMPLING = 8
# As fractions of the image's side.
_MARGIN, _PART_LENGTH, _PART_HEIGHT, _STEM_HEIGHT = 0.04, 0.33, 0.44, 0.085


def _outline(corners: str, rounding: int = 0) -> Outline:
    """A closed outline from "x,y x,y ...", its corners cut by Chaikin's rule, in a unit box."""
    points = np.array([corner.split(",") for corner in corners.split()], dtype=float)
    for _ in range(rounding):
        following = np.roll(points, -1, axis=0)
        points = np.hstack([3 * points + following, points + 3 * following]).reshape(-1, 2)
    return np.asarray((points - points.min(axis=0)) / np.ptp(points, axis=0))


# Left-hand parts, with y downwards. All fill the same box, so that size is no cue. None is
# symmetric about the stem, so an object has a mirror axis only when its two parts are equal.
PARTS: dict[str, Outline] = {
    "drop": _outline("9,-1 9,-1 10,4 10,8 7,10 2,10 -1,7 2,3", rounding=4),
    "wedge": _outline("0,0 10,4 10,6.2 4,10"),
    "comb": _outline("0,0 10,0 10,10 6,10 6,8 8,8 7,6 2.5,6 2.5,4 7,4 7,2 0,2"),
    "hook": _outline("0,0 0,0 7,-1 11,4 10,9 5,11 -1,9 0,5 3,7.5 6,7 6.5,3.5 4,1.5", rounding=4),
    "star": _outline("6,0 7.2,3.2 10,4 10,6 7.4,6.6 8,10 4.8,7.2 1,8.8 3,5.4 0,2.4 4.2,3"),
    "steps": _outline("0,10 0,7 3.3,7 3.3,3.5 6.6,3.5 6.6,0 10,0 10,10"),
    "lobes": _outline(
        "11,3 11,7 7,6 3,12 -2,9 5,5 -1,2 2,-1 6,3.5 6.5,-1 10.5,-1 8.5,3", rounding=4
    ),
}


class TwoPartOptions(Options):
    """How the two-part objects are drawn."""

    orientation: Literal["horizontal", "vertical"] = option("horizontal", "Direction of the stem.")
    size_px: int = option(256, "Side of each square image, in pixels.", ge=32, le=1024)


def two_part_set(options: TwoPartOptions | None = None) -> StimulusSet:
    """The 49 objects, white on black. `part_1` is the left or upper part."""
    options = options or TwoPartOptions()
    ends = {name: _draw_end(outline, options.size_px) for name, outline in PARTS.items()}
    files, rows = {}, []
    for first, second in product(PARTS, repeat=2):
        # Mirroring finished pixels, not outlines, is what makes the symmetry exact.
        pixels = np.maximum(ends[first], ends[second][:, ::-1])
        if options.orientation == "vertical":
            pixels = pixels.T
        item = f"{options.orientation[0]}_{first}_{second}.png"
        files[item] = encode_png(Image.fromarray(pixels))
        rows.append((item, first, second, options.orientation, str(first == second).lower()))
    items = pd.DataFrame(rows, columns=COLUMNS)
    return StimulusSet.from_files(files, items=items, background=(0, 0, 0))


def _draw_end(outline: Outline, size_px: int) -> NDArray[np.uint8]:
    """The stem with one part at its left end."""
    side = size_px * _SUPERSAMPLING
    canvas = Image.new("L", (side, side))
    draw = ImageDraw.Draw(canvas)
    points = outline * (_PART_LENGTH, _PART_HEIGHT) + (_MARGIN, 0.5 - _PART_HEIGHT / 2)
    draw.polygon((points * side).ravel().tolist(), fill=255)
    start = _MARGIN + 0.8 * _PART_LENGTH
    stem = np.array([start, 0.5 - _STEM_HEIGHT / 2, 1 - start, 0.5 + _STEM_HEIGHT / 2])
    draw.rectangle((stem * side).tolist(), fill=255)
    return np.asarray(canvas.reduce(_SUPERSAMPLING))
