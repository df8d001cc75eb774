"""Figure and ground: the colour behind a set's objects, and the box that holds them."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import Image

from popout_stimuli import images
from popout_stimuli.decoding.memory import strips
from popout_stimuli.images import Colour

# Left, top, right and bottom in pixels from the image's centre, so that files may differ in size.
Box = tuple[int, int, int, int]

_TRANSPARENT = -1
_COLOURS_KEPT = 8  # of each border, so that memory does not grow with photographs
_COPIED_PX = 2048  # the longest side of a crop that is made at full size before it is shrunk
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
    luminance = _opaque_luminance(image) if _TRANSPARENT in colours else None
    return Border(colours=colours, object_luminance=luminance)


def _opaque_luminance(image: Image.Image) -> float | None:
    """The mean grey level, weighted by opacity."""
    light = opacity = 0
    for strip in strips((0, 0, *image.size)):
        grey, alpha = map(np.asarray, image.crop(strip).convert("LA").split())
        light += int(np.multiply(grey, alpha, dtype=np.uint16).sum())
        opacity += int(alpha.sum())
    return light / opacity if opacity else None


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


def object_box(image: Image.Image, background: Colour) -> Box | None:
    """The box around all of a decoded image that is not background; None for a blank one."""
    boxes, x, y = [], image.width // 2, image.height // 2
    for strip in strips((0, 0, *image.size)):
        if box := _differing(images.flatten(image.crop(strip), background), background).getbbox():
            boxes.append((box[0] - x, box[1] + strip[1] - y, box[2] - x, box[3] + strip[1] - y))
    return enclosing(boxes) if boxes else None


def enclosing(boxes: Iterable[Box | None]) -> Box:
    """The smallest box that holds them all, and never an empty one."""
    corners = np.array([box for box in boxes if box is not None] or [(-1, -1, 1, 1)])
    (left, top), (right, bottom) = corners[:, :2].min(axis=0), corners[:, 2:].max(axis=0)
    return int(left), int(top), int(right), int(bottom)


def crop(
    image: Image.Image, box: Box, background: Colour, within_px: int | None = None
) -> Image.Image:
    """The part of a decoded image inside the box, in RGB, with background where the box leaves it.

    Given `within_px`, a larger part is shrunk to that; a huge one is never copied at full size.
    """
    x, y = image.width // 2, image.height // 2
    part = box[0] + x, box[1] + y, box[2] + x, box[3] + y
    width, height = box[2] - box[0], box[3] - box[1]
    side = max(width, height)
    kept = min(within_px, side) if within_px and side > _COPIED_PX else side
    size = max(round(width * kept / side), 1), max(round(height * kept / side), 1)
    cropped = images.resized(image, part, size, background)
    if within_px:
        cropped.thumbnail((within_px, within_px), Image.Resampling.BILINEAR)
    return cropped
