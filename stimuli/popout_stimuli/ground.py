"""Figure and ground: the colour behind a set's objects, and the box that holds them."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import Image

from popout_stimuli.images import Colour

# Left, top, right and bottom in pixels from the image's centre, so that files may differ in size.
Box = tuple[int, int, int, int]

_TRANSPARENT = -1
_COLOURS_KEPT = 8  # of each border, so that memory does not grow with photographs
NOISE = 12  # grey levels by which JPEG compression disturbs a plain ground


@dataclass(frozen=True, kw_only=True)
class Border:
    """What one image says about the background."""

    colours: dict[int, int]  # pixels of each colour, packed as 0xRRGGBB
    object_luminance: float | None  # of the opaque pixels, where the border is transparent


def border(image: Image.Image) -> Border:
    """Count the colours along the four edges of a decoded image."""
    width, height = image.size
    edges = [(0, 0, width, 1), (0, height - 1, width, height)]
    edges += [(0, 0, 1, height), (width - 1, 0, width, height)]
    rgba = np.concatenate([np.asarray(image.crop(e).convert("RGBA")).reshape(-1, 4) for e in edges])
    packed = np.where(rgba[:, 3] < 128, _TRANSPARENT, rgba[:, :3] @ np.array([65_536, 256, 1]))
    values, counts = np.unique(packed, return_counts=True)
    colours = {int(values[i]): int(counts[i]) for i in np.argsort(-counts)[:_COLOURS_KEPT]}
    luminance = None
    if _TRANSPARENT in colours and (alpha := np.asarray(image.getchannel("A"))).any():
        luminance = float(np.average(np.asarray(image.convert("L")), weights=alpha))
    return Border(colours=colours, object_luminance=luminance)


def background_of(borders: Iterable[Border], total_px: float = math.inf) -> Colour:
    """The commonest colour along the borders.

    Where that is transparent, it is whichever of white, black and mid-grey leaves the faintest
    object most visible. Given the borders' total length, it stops at the one that gives a colour
    more than half of it.
    """
    counts: Counter[int] = Counter()
    luminances = []
    for one in borders:
        counts.update(one.colours)
        if any(counts[colour] > total_px / 2 for colour in one.colours.keys() - {_TRANSPARENT}):
            break
        if one.object_luminance is not None:
            luminances.append(one.object_luminance)
    packed = max(counts, key=lambda colour: (counts[colour], colour))
    if packed != _TRANSPARENT:
        return packed >> 16, packed >> 8 & 255, packed & 255
    grey = max((255, 0, 128), key=lambda g: min((abs(g - v) for v in luminances), default=0))
    return grey, grey, grey


def object_mask(picture: Image.Image, background: Colour) -> Image.Image:
    """255 where an RGB picture differs from the background by more than noise, and 0 elsewhere."""
    return _differing(picture, background).convert("L").point([0] + [255] * 255)


def _differing(picture: Image.Image, background: Colour) -> Image.Image:
    """The same, for each of the three channels."""
    return picture.point(_beyond_noise(background))


@lru_cache(16)
def _beyond_noise(background: Colour) -> list[int]:
    return [255 * (abs(level - own) > NOISE) for own in background for level in range(256)]


def object_box(picture: Image.Image, background: Colour) -> Box | None:
    """The box around everything that is not background; None for a blank picture."""
    box = _differing(picture, background).getbbox()
    if box is None:
        return None
    x, y = picture.width // 2, picture.height // 2
    return box[0] - x, box[1] - y, box[2] - x, box[3] - y


def enclosing(boxes: Iterable[Box | None]) -> Box:
    """The smallest box that holds them all, and never an empty one."""
    corners = np.array([box for box in boxes if box is not None] or [(-1, -1, 1, 1)])
    (left, top), (right, bottom) = corners[:, :2].min(axis=0), corners[:, 2:].max(axis=0)
    return int(left), int(top), int(right), int(bottom)


def crop(picture: Image.Image, box: Box, background: Colour) -> Image.Image:
    """The part of an RGB picture inside the box, with background where the box leaves it."""
    left, top, right, bottom = box
    cropped = Image.new("RGB", (right - left, bottom - top), background)
    cropped.paste(picture, (-left - picture.width // 2, -top - picture.height // 2))
    return cropped
