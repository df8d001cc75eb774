"""The pictures of one object, as PNG files. No picture depends on which others were made."""

import dataclasses
import hashlib
import io
from collections.abc import Callable
from functools import cached_property
from importlib.metadata import version

import numpy as np
from PIL import Image, ImageOps
from PIL.PngImagePlugin import PngInfo

from popout_stimuli import images
from popout_stimuli.errors import InputError
from popout_stimuli.ground import NOISE
from popout_stimuli.render.geometry.solids import Floats, Surface, from_srgb, to_srgb
from popout_stimuli.sets import StimulusSet

# With 12 lamps these fill the sampler's grid exactly, and so do twice as many.
_SAMPLES_PER_LAMP = {"draft": 1, "normal": 3, "fine": 12}
_RECIPE_KEY = "popout-recipe"


class BlankError(InputError):
    """The object cannot be seen in a view."""


class Photographer:
    """Its scene is built only when a picture has to be made."""

    def __init__(
        self,
        surfaces: list[Surface],
        *,
        size_px: int,
        quality: str,
        colour: images.Colour,
        backgrounds: StimulusSet | None,
        seed: int,
    ) -> None:
        self._surfaces, self._size_px, self._quality = surfaces, size_px, quality
        self._colour, self._backgrounds, self._seed = colour, backgrounds, seed
        self._digest = _digest(version("popout"), version("mitsuba"), size_px, quality, *surfaces)

    def png(self, item: str, rotation: Floats) -> bytes:
        """The view's file. It raises `BlankError` where nothing differs from the ground."""
        ground = self._ground(item)
        picture = self._picture(rotation, ground, self._quality)
        if np.abs(np.array(picture, dtype=np.int16) - np.array(ground)).max() <= NOISE:
            raise BlankError(
                f"{item} would be blank. Its object is transparent, has the colour of the "
                "background, or is flat and seen edge-on."
            )
        notes, file = PngInfo(), io.BytesIO()
        notes.add_text(_RECIPE_KEY, self._recipe(item, rotation))
        picture.save(file, "PNG", pnginfo=notes)
        return file.getvalue()

    def is_current(self, file: bytes, item: str, rotation: Floats) -> bool:
        """Whether the file is whole, and is what `png` would give."""
        try:
            return images.decode(file, item).info.get(_RECIPE_KEY) == self._recipe(item, rotation)
        except InputError:
            return False

    def draft(self, rotation: Floats, size_px: int) -> Image.Image:
        """A quick picture on the plain ground."""
        return self._picture(rotation, Image.new("RGB", (size_px, size_px), self._colour), "draft")

    def _recipe(self, item: str, rotation: Floats) -> str:
        """A hash of all that goes into the view."""
        behind = self._backgrounds.digest(self._scenery(item)) if self._backgrounds else None
        return _digest(self._digest, rotation.round(9) + 0.0, self._colour, behind)

    def _scenery(self, item: str) -> str:
        """The name of the view's background picture."""
        assert self._backgrounds
        names = self._backgrounds.names
        return names[int(_digest(self._seed, item), 16) % len(names)]

    def _ground(self, item: str) -> Image.Image:
        size = (self._size_px, self._size_px)
        if not self._backgrounds:
            return Image.new("RGB", size, self._colour)
        scenery = self._backgrounds.decode(self._scenery(item))
        return ImageOps.fit(images.flatten(scenery, self._colour), size)

    @cached_property
    def _photograph(self) -> Callable[[Floats, int, int], Floats]:
        from popout_stimuli.render.studio import Studio  # Mitsuba is slow to import

        return Studio(self._surfaces).photograph

    def _picture(self, rotation: Floats, ground: Image.Image, quality: str) -> Image.Image:
        shot = self._photograph(rotation, ground.width, _SAMPLES_PER_LAMP[quality])
        pixels, covered = np.array(ground), shot[..., 3] > 0
        front = shot[covered]
        light = front[:, :3] + (1 - front[:, 3:]) * from_srgb(pixels[covered] / 255)
        pixels[covered] = np.rint(255 * to_srgb(light))
        return Image.fromarray(pixels)


def _digest(*values: object) -> str:
    """A hash of arrays, records of them, and anything that its `repr` describes in full."""
    digest = hashlib.sha256()
    for value in values:
        if dataclasses.is_dataclass(value):
            value = _digest(*vars(value).values())
        if isinstance(value, np.ndarray):
            digest.update(np.ascontiguousarray(value).data)
            value = value.shape
        digest.update(f"{value!r};".encode())
    return digest.hexdigest()
