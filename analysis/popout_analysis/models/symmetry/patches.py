"""What of an image is scored: an object's contrast with its ground, or a scene's own pixels."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageChops

from popout_stimuli import ground, images
from popout_stimuli.images import Colour
from popout_stimuli.sets import StimulusSet

Subject = Literal["auto", "object", "scene"]
Box = tuple[int, int, int, int]  # left, top, right and bottom, in pixels from the top left

MAX_SIDE_PX = 640  # anything larger is reduced to this
DECIMALS = 5  # of a score: float32 holds no more, and a symmetric object should score exactly 1
_SAMPLED = 64
# The share of a border that a colour fills when it is certainly the ground, probably the ground,
# and enough to accept the ground that the rest of the set has.
_CERTAIN, _PROBABLE, _ENOUGH = 0.95, 0.75, 0.15


@dataclass(frozen=True)
class Patch:
    """Pixels [channel, y, x], and the point (x, y) that every axis passes through."""

    pixels: NDArray[np.uint8]
    centre: tuple[float, float]
    is_scene: bool


@dataclass(frozen=True, kw_only=True)
class Viewing:
    """How images are told into objects and scenes.

    `background` is the user's word. `usual` is the ground of most of the set, which settles the
    images whose object takes up much of the border.
    """

    subject: Subject = "auto"
    background: Colour | None = None
    usual: Colour | None = None

    @classmethod
    def of(
        cls, stimuli: StimulusSet, subject: Subject = "auto", background: Colour | None = None
    ) -> Viewing:
        """The viewing of a set, from a sample of its images."""
        if subject == "scene" or background:
            return cls(subject=subject, background=background)
        own = cls()
        sample = stimuli.names[:: -(-len(stimuli) // _SAMPLED)]
        edges = list(stimuli.map(lambda name: _edge(own.picture(stimuli.decode(name))), sample))
        usual = _commonest(np.concatenate(edges))
        plain = np.median([_share(edge, usual) for edge in edges]) >= 0.5
        return cls(subject=subject, usual=usual if plain else None)

    def picture(self, image: Image.Image) -> Image.Image:
        """A decoded image without transparency. A grey one stays grey, for a third of the work."""
        if image.mode != "RGBA":
            return image
        behind = self.background or ground.background_of([ground.border(image)])
        return images.flatten(image, behind)

    def ground(self, picture: Image.Image) -> Colour | None:
        """The plain colour behind the picture's object, or None for a scene."""
        if self.subject == "scene":
            return None
        if self.background:
            return self.background
        edge = _edge(picture)
        own = _commonest(edge)
        share = _share(edge, own)
        if share < _CERTAIN and self.usual and _share(edge, self.usual) >= _ENOUGH:
            return self.usual
        return own if share >= _PROBABLE or self.subject == "object" else None


def patch_of(picture: Image.Image, background: Colour | None) -> Patch:
    """The picture as a scene or, given its background, its object about the centre of mass.

    Every mirror axis passes through the centre of mass; an oblique one can miss the box's centre.
    """
    if background is None:
        pixels = _channels(picture)
        return Patch(pixels, ((pixels.shape[2] - 1) / 2, (pixels.shape[1] - 1) / 2), True)
    grey = picture.mode == "L" and len(set(background)) == 1
    picture = picture if grey else picture.convert("RGB")
    plain = Image.new(picture.mode, picture.size, background[0] if grey else background)
    contrast = ImageChops.difference(picture, plain)
    # In proportion to the object's own contrast, so that a faint object scores as a bold one.
    floor = ground.NOISE * int(np.max(contrast.getextrema())) / 255
    levels = [level if level > floor else 0 for level in range(256)]
    contrast = contrast.point(levels * len(contrast.getbands()))
    pixels = _channels(contrast.crop(contrast.getbbox() or (0, 0, 1, 1)))
    x, y = (_middle(pixels.sum(axis=others, dtype=np.uint32)) for others in ((0, 1), (0, 2)))
    return Patch(pixels, (x, y), False)


def _channels(picture: Image.Image) -> NDArray[np.uint8]:
    if (scale := MAX_SIDE_PX / max(picture.size)) < 1:
        width, height = (max(1, round(side * scale)) for side in picture.size)
        picture = picture.resize((width, height), Image.Resampling.BILINEAR)
    bands = [np.asarray(band) for band in picture.split()]
    return np.stack(bands[:1] if all(np.array_equal(bands[0], b) for b in bands[1:]) else bands)


def _middle(mass: NDArray[np.uint32]) -> float:
    return float(np.arange(len(mass)) @ mass / max(int(mass.sum()), 1))


def _edge(picture: Image.Image) -> NDArray[np.int64]:
    """The colours along the four edges, [pixel, RGB]."""
    pixels = np.atleast_3d(np.asarray(picture))
    edge = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
    return np.broadcast_to(edge, (len(edge), 3)).astype(np.int64)


def _commonest(edge: NDArray[np.int64]) -> Colour:
    _, first, counts = np.unique(edge @ [65_536, 256, 1], return_index=True, return_counts=True)
    red, green, blue = edge[first[counts.argmax()]].tolist()
    return red, green, blue


def _share(edge: NDArray[np.int64], colour: Colour) -> float:
    return float(np.mean(np.abs(edge - colour).max(axis=1) <= ground.NOISE))
