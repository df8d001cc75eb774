"""One page with every object at angle 0, for checking which way each one faces."""

import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

TILE_PX = 160
_LABEL_PX = 18
_MOST_COLUMNS = 11


def contact_sheet(tiles: Sequence[tuple[str, Image.Image]]) -> Image.Image:
    """A grid of pictures, each `TILE_PX` wide, with their names beneath."""
    columns = min(_MOST_COLUMNS, math.ceil(math.sqrt(2 * len(tiles))), len(tiles))
    rows = math.ceil(len(tiles) / columns)
    width, height = TILE_PX + 2, TILE_PX + _LABEL_PX
    sheet = Image.new("RGB", (columns * width, rows * height), "white")
    draw, font = ImageDraw.Draw(sheet), ImageFont.load_default(10)
    for index, (name, picture) in enumerate(tiles):
        left, top = index % columns * width + 1, index // columns * height
        sheet.paste(picture, (left, top))
        while draw.textlength(name, font) > TILE_PX:
            name = f"...{name[4:]}"
        draw.text((left, top + TILE_PX + 2), name, "black", font)
    return sheet
