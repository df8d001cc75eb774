"""The one image loader. Browsers and models both get their pictures through it."""

import io
import re
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from PIL import Image, ImageColor, ImageOps, TiffImagePlugin, UnidentifiedImageError

from popout_stimuli.decoding import greys, memory, srgb
from popout_stimuli.decoding.memory import Rectangle
from popout_stimuli.errors import InputError, LimitError

Colour = tuple[int, int, int]

SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".webp", ".bmp", ".gif", ".tif", ".tiff"})
MAX_SIDE_PX = 9_000
# Raster formats only: SVG can hold script, and Pillow hands EPS to another program.
_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF")
_BILINEAR = Image.Resampling.BILINEAR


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
        if data.startswith(tuple(TiffImagePlugin.PREFIXES)):
            raise InputError(
                f"{name} is corrupt, or is a kind of TIFF that is not read. Save it as PNG."
            ) from error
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
    srgb.conversion_for(image, data, name)
    try:
        image.verify()
    except OSError, SyntaxError, IndexError:  # IndexError is for a file with no pixel data.
        return False
    return image.format == "PNG"


def decode(data: bytes, name: str, *, apply_profile: bool = True) -> Image.Image:
    """The picture in a file, upright and in 8-bit sRGB: `L`, `RGB` or, if see-through, `RGBA`."""
    header = open_header(data, name)
    conversion = srgb.conversion_for(header, data, name) if apply_profile else None
    with memory.room_for(header):
        return _load(header, name, greys.scale_of(header, name), conversion)


@contextmanager
def decoded(data: bytes, name: str) -> Iterator[Image.Image]:
    """As `decode`, but the picture counts against the process's memory until it is closed here.

    Make something small of it inside the block, and do not wait there for other threads.
    """
    with memory.room_for(open_header(data, name)), closing(decode(data, name)) as image:
        yield image


def as_raw_values(data: bytes, name: str) -> bytes:
    """A file that decodes to this one's numbers, with its colour profile and scale ignored.

    That is how Popout 0.1 read it, and so what participants saw of a set stored by that version.
    """
    header = open_header(data, name)
    raw = greys.usual_scale(header), None
    with suppress(InputError):
        if (greys.scale_of(header, name), srgb.conversion_for(header, data, name)) == raw:
            return data
    with memory.room_for(header), closing(_load(header, name, *raw)) as image:
        return encode_png(image)


def _load(
    image: Image.Image, name: str, scale: greys.Scale | None, conversion: srgb.Conversion | None
) -> Image.Image:
    try:
        image.load()
        ImageOps.exif_transpose(image, in_place=True)
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{name} is corrupt: {error}.") from error
    if scale is not None:
        curve = conversion.greys if conversion else srgb.UNCHANGED
        return greys.eight_bit(image, scale, curve, name)
    if image.has_transparency_data:
        image = image.convert("LA") if image.mode == "La" else image
        image = image if image.mode == "RGBA" else image.convert("RGBA")
    elif image.mode not in ("L", "RGB") and not (image.mode == "CMYK" and conversion):
        image = image.convert("RGB")
    return conversion.apply(image) if conversion else image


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
    side = max(image.size)
    left, top = -((side - image.width) // 2), -((side - image.height) // 2)
    return resized(image, (left, top, left + side, top + side), (size_px, size_px), background)


def resized(
    image: Image.Image, part: Rectangle, size: tuple[int, int], background: Colour
) -> Image.Image:
    """Part of a decoded image at this size (bilinear), in RGB, on the background.

    Pillow resizes rows and then columns, so doing the rows strip by strip gives the same pixels.
    """
    grey = image.mode == "L" and len(set(background)) == 1  # a third of the work, same pixels
    mode, strips = "L" if grey else "RGB", list(memory.strips(part))
    if len(strips) == 1:
        return flatten(_piece(image, part, mode, background).resize(size, _BILINEAR), background)
    rows = Image.new(mode, (size[0], part[3] - part[1]))
    for strip in strips:
        piece = _piece(image, strip, mode, background)
        rows.paste(piece.resize((size[0], piece.height), _BILINEAR), (0, strip[1] - part[1]))
    return flatten(rows if rows.size == size else rows.resize(size, _BILINEAR), background)


def _piece(image: Image.Image, part: Rectangle, mode: str, background: Colour) -> Image.Image:
    """The part in that mode, with background where the image is transparent or has ended."""
    if image.mode == mode and part == (0, 0, *image.size):
        return image
    left, top, right, bottom = part
    piece = Image.new(
        mode, (right - left, bottom - top), background if mode == "RGB" else background[0]
    )
    x, y = max(left, 0), max(top, 0)
    shared = x, y, max(min(right, image.width), x), max(min(bottom, image.height), y)
    inside = image if shared == (0, 0, *image.size) else image.crop(shared)
    piece.paste(inside, (x - left, y - top), inside if image.mode == "RGBA" else None)
    return piece


def encode_png(image: Image.Image) -> bytes:
    """A PNG of the pixels alone: a colour profile would make a browser show other values."""
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=3, icc_profile=None)
    return buffer.getvalue()
