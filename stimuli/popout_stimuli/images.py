"""The one image loader. Browsers and models both get their pictures through it."""

import io
import re

import numpy as np
from PIL import Image, ImageColor, ImageOps, UnidentifiedImageError

from popout_stimuli.errors import InputError, LimitError

Colour = tuple[int, int, int]

SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".webp", ".bmp", ".gif", ".tif", ".tiff"})
MAX_SIDE_PX = 9_000
# Raster formats only: SVG can hold script, and Pillow hands EPS to another program.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF")


def parse_colour(text: str) -> Colour:
    """A colour from its CSS name, `#rrggbb` or `r,g,b`."""
    spelled = text.strip()
    if re.fullmatch(r"[0-9a-fA-F]{6}", spelled):  # a shell takes an unquoted # for a comment
        spelled = f"#{spelled}"
    try:
        colour = ImageColor.getrgb(f"rgb({spelled})" if spelled[:1].isdigit() else spelled)
    except ValueError:
        colour = (256, 0, 0)
    if max(colour) > 255:
        raise InputError(f'"{text}" is not a colour. Use a name such as black, #808080 or 0,0,0.')
    return colour[0], colour[1], colour[2]


def colour_hex(colour: Colour) -> str:
    """The colour as `#rrggbb`."""
    return "#{:02x}{:02x}{:02x}".format(*colour)


def open_header(data: bytes, name: str) -> Image.Image:
    """The image with only its header read, so that its size is checked before it costs memory."""
    limit = f"the limit is {MAX_SIDE_PX} pixels a side"
    try:
        image = Image.open(io.BytesIO(data), formats=_FORMATS)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise LimitError(f"{name} is too large; {limit}.") from error
    except UnidentifiedImageError as error:
        raise InputError(
            f"{name} is corrupt, or is not a PNG, JPEG, WebP, BMP, GIF or TIFF image."
        ) from error
    except (OSError, ValueError) as error:
        raise InputError(f"{name} is corrupt: {error}.") from error
    if max(image.size) > MAX_SIDE_PX:
        raise LimitError(f"{name} is {image.width} x {image.height} pixels; {limit}.")
    return image


def checksums_hold(data: bytes, name: str) -> bool:
    """Whether the file is a whole, undamaged PNG. That is a hundredth of the work of decoding."""
    image = open_header(data, name)
    try:
        image.verify()
    except (OSError, SyntaxError, IndexError):  # IndexError is for a file with no pixel data.
        return False
    return image.format == "PNG"


def decode(data: bytes, name: str) -> Image.Image:
    """The picture in a file, upright, as 8-bit `L`, `RGB` or (if it has transparency) `RGBA`."""
    image = open_header(data, name)
    try:
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{name} is corrupt: {error}.") from error
    if image.mode.startswith(("I", "F")):
        return _eight_bit(image, name)
    if image.has_transparency_data:
        return image.convert("RGBA")
    return image if image.mode in ("L", "RGB") else image.convert("RGB")


def _eight_bit(image: Image.Image, name: str) -> Image.Image:
    """Pillow's own conversion clips deep greys at 255 instead of scaling them."""
    values = np.asarray(image)
    white = 1.0 if image.mode == "F" else 65_535
    if not (values.min() >= 0 and values.max() <= white):
        raise InputError(f"{name} has values outside 0 to {white}. Save it with 8 or 16 bits.")
    grey = Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))
    if "transparency" not in image.info:
        return grey
    opaque = Image.fromarray((values != image.info["transparency"]).astype(np.uint8) * 255)
    return Image.merge("RGBA", (grey, grey, grey, opaque))


def flatten(image: Image.Image, background: Colour) -> Image.Image:
    """The decoded image in RGB, with any transparency laid over the background."""
    if image.mode != "RGBA":
        return image if image.mode == "RGB" else image.convert("RGB")
    ground = Image.new("RGB", image.size, background)
    ground.paste(image, mask=image)
    return ground


def shows_background(image: Image.Image) -> bool:
    """Whether the background colour can appear in `square`'s result. The header is enough."""
    return image.width != image.height or image.has_transparency_data


def square(image: Image.Image, size_px: int, background: Colour) -> Image.Image:
    """The decoded image, padded to a square and resized (bilinear), in RGB. Nothing is cropped."""
    grey = image.mode == "L" and len(set(background)) == 1  # a third of the work, same pixels
    if not grey:
        image = flatten(image, background)
    if image.width != image.height:
        side = max(image.size)
        padded = Image.new(image.mode, (side, side), background[0] if grey else background)
        padded.paste(image, ((side - image.width) // 2, (side - image.height) // 2))
        image = padded
    return image.resize((size_px, size_px), Image.Resampling.BILINEAR).convert("RGB")


def encode_png(image: Image.Image) -> bytes:
    """A PNG of the pixels alone: a colour profile would make a browser show other values."""
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3, icc_profile=None)
    return buffer.getvalue()
