"""From the colour space of a file to sRGB, which is what browsers and networks assume."""

import io
import itertools
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from popout_stimuli.decoding.colour_tags import profile_of
from popout_stimuli.errors import InputError

UNCHANGED = tuple(range(256))

_MODES = {"RGB ": "RGB", "GRAY": "L", "CMYK": "CMYK"}
_GREY_WITH_ALPHA = b"\x04"  # a PNG's colour type, which Pillow opens as RGBA if it has 16 bits
_SOME_COLOURS = np.array([list(itertools.product(range(0, 256, 51), repeat=3))], dtype=np.uint8)


@dataclass(frozen=True)
class Conversion:
    """`greys` is the sRGB level for each grey. `colours`, by mode, is empty for grey ones."""

    greys: tuple[int, ...]
    colours: dict[str, ImageCms.ImageCmsTransform]

    def apply(self, image: Image.Image) -> Image.Image:
        """An `L`, `RGB`, `RGBA` or `CMYK` image in sRGB. The one given may be changed."""
        if transform := self.colours.get(image.mode):
            return transform.apply(image, None if image.mode == "CMYK" else image)
        return image.point(self.greys if image.mode == "L" else 3 * self.greys + UNCHANGED)


def conversion_for(image: Image.Image, data: bytes, name: str) -> Conversion | None:
    """None if the file's values are sRGB as they stand. The header is enough."""
    grey = Image.getmodebase(image.mode) == "L" or (
        image.format == "PNG" and data[25:26] == _GREY_WITH_ALPHA
    )
    try:
        profile = profile_of(image, data)
        if profile is None:
            return None
        fitting = {"CMYK": ("CMYK",), "LAB": ()}.get(image.mode, ("RGB", "L") if grey else ("RGB",))
        return _conversion(profile, fitting)
    except (ValueError, OSError, ImageCms.PyCMSError) as error:
        raise InputError(
            f"{name} has a colour profile that cannot be used ({error}). Save it again as sRGB."
        ) from error


@lru_cache(8)
def _conversion(profile: bytes, fitting: tuple[str, ...]) -> Conversion | None:
    source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
    mode = _MODES.get(source.profile.xcolor_space)
    if mode not in fitting:  # left behind when the mode was changed; browsers pass over it too
        return None
    srgb = ImageCms.createProfile("sRGB")
    if mode == "CMYK":
        return Conversion(UNCHANGED, {mode: ImageCms.buildTransform(source, srgb, mode, "RGB")})
    # The optimised transform of greys is a coarse table, which is several levels out in shadows.
    exact = ImageCms.buildTransform(source, srgb, mode, "RGB", flags=ImageCms.Flags.NOOPTIMIZE)
    ramp = Image.frombytes("L", (256, 1), bytes(UNCHANGED)).convert(mode)
    greys = tuple(exact.apply(ramp).getchannel("G").tobytes())
    change, colours = np.abs(np.subtract(greys, UNCHANGED)).max(), {}
    if mode == "RGB":
        moved = np.array(exact.apply(Image.fromarray(_SOME_COLOURS)), dtype=int) - _SOME_COLOURS
        change = max(change, np.abs(moved).max())
        colours = {own: ImageCms.buildTransform(source, srgb, own, own) for own in ("RGB", "RGBA")}
    # The many profiles of sRGB differ by rounding, which must not touch a calibrated stimulus.
    return Conversion(greys, colours) if change > 1 else None
