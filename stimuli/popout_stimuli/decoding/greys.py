"""Greys of more than 8 bits, and the kinds of TIFF whose numbers Pillow passes on as they are."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image, TiffImagePlugin
from PIL.ExifTags import Base as Tag

from popout_stimuli.decoding.memory import strips
from popout_stimuli.errors import InputError

_WHITE_IS_ZERO, _BLACK_IS_ZERO = 0, 1
_SIGNED, _FLOAT = 2, 3
_UNCOMPRESSED, _IN_PLANES = 1, 2

# Pillow opens only some of the deep white-is-zero layouts. It inverts none, so all can be alike.
for (_order, _kind, *_layout), _modes in list(TiffImagePlugin.OPEN_INFO.items()):
    if _kind == _BLACK_IS_ZERO and _modes[0].startswith(("I", "F")):
        TiffImagePlugin.OPEN_INFO.setdefault((_order, _WHITE_IS_ZERO, *_layout), _modes)  # type: ignore[arg-type]


@dataclass(frozen=True)
class Scale:
    """The greatest number that a pixel may hold, and whether it stands for black."""

    top: float
    inverted: bool = False
    assumed: bool = False  # where the file does not say


def usual_scale(image: Image.Image) -> Scale | None:
    """The scale that the image's mode suggests. None where Pillow's values are 8-bit already."""
    if image.mode.startswith(("I", "F")):
        return Scale(1.0 if image.mode == "F" else 65_535)
    return None


def scale_of(image: Image.Image, name: str) -> Scale | None:
    """The scale that the file's header states."""
    usual = usual_scale(image)
    if not isinstance(image, TiffImagePlugin.TiffImageFile):
        return usual
    tags = image.tag_v2
    bits, kind = tags.get(Tag.BitsPerSample, (1,))[0], tags.get(Tag.SampleFormat, (1,))[0]
    # Pillow reads these two layouts as noise, without an error.
    compressed = tags.get(Tag.Compression, _UNCOMPRESSED) != _UNCOMPRESSED
    if bits > 8 and not compressed and tags.get(Tag.PlanarConfiguration) == _IN_PLANES:
        raise InputError(f"{name} has {bits}-bit channels in separate planes. Save it as PNG.")
    if bits > 8 and compressed and tags.prefix == b"MM" and kind in (_SIGNED, _FLOAT):
        raise InputError(f"{name} has compressed big-endian signed values. Save it as PNG.")
    if usual is None and kind != _SIGNED:
        return None
    inverted = tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO
    if usual and bits == 32:  # No program fills 32-bit integers; they mostly hold 16-bit values.
        return Scale(usual.top, inverted, assumed=kind != _FLOAT)
    return Scale(2 ** (bits - (kind == _SIGNED)) - 1, inverted)


def eight_bit(image: Image.Image, scale: Scale, curve: Sequence[int], name: str) -> Image.Image:
    """`L`, or `RGBA` if one value is transparent. `curve` is the grey for each of 256 even steps.

    Pillow's own conversion clips deep greys at 255 instead of scaling them.
    """
    if scale.assumed and image.getextrema()[1] in range(1, 256):
        raise InputError(
            f"{name} has 32-bit values under 256, so its white is unknown. Save it with 8 bits."
        )
    clear = image.info.get("transparency")
    result = Image.new("L" if clear is None else "RGBA", image.size)
    for strip in strips((0, 0, *image.size)):
        values = np.asarray(image.crop(strip))
        if not (values.min() >= 0 and values.max() <= scale.top):
            raise InputError(
                f"{name} has values outside 0 to {scale.top}. Save it with 8 or 16 bits."
            )
        steps = values * (255 / scale.top)
        levels = np.interp(255 - steps if scale.inverted else steps, range(256), curve)
        grey = Image.fromarray(np.rint(levels).astype(np.uint8))
        if clear is not None:
            grey.putalpha(Image.fromarray(values != clear))
        result.paste(grey, strip)
    return result
