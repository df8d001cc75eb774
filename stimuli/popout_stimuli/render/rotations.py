"""From objects to a folder of rotated views, with its item table and contact sheet."""

import dataclasses
import hashlib
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from PIL import Image, ImageOps
from PIL.PngImagePlugin import PngInfo

from popout_stimuli import images, tables
from popout_stimuli.errors import InputError
from popout_stimuli.options import Options, option
from popout_stimuli.output import check_replaceable, write_whole
from popout_stimuli.render.contact_sheet import TILE_PX, contact_sheet
from popout_stimuli.render.geometry.pose import Axis, pose
from popout_stimuli.render.geometry.solids import Floats, Solid, Surface, from_srgb, to_srgb
from popout_stimuli.sets import ITEM_TABLE, StimulusSet

CONTACT_SHEET = "contact-sheet.png"

_COLUMNS = ["item", "object", "category", "axis", "angle"]
# With 12 lamps these fill the sampler's grid exactly, and so do four times as many.
_SAMPLES_PER_LAMP = {"draft": 1, "normal": 3, "fine": 12}
_RECIPE_KEY = "popout-recipe"


@dataclass(frozen=True, kw_only=True)
class RotationOptions(Options):
    """Which views of each object are rendered, and how."""

    axes: tuple[Axis, ...] = option(
        ("yaw", "pitch", "roll"), "Axis to rotate about, one at a time.", flag="--axis"
    )
    angles: tuple[float, ...] = option(
        (0, 45, 90, 135, 180, 225, 270, 315),
        "Angle in degrees, on each axis.",
        flag="--angle",
        ge=-360,
        le=360,
        max_length=360,
    )
    size_px: int = option(224, "Side of each square image, in pixels.", ge=16, le=2048)
    background: str = option("#808080", "Colour of the plain ground.", max_length=40)
    quality: Literal["draft", "normal", "fine"] = option("normal", "12, 36 or 144 samples a pixel.")
    seed: int = option(0, "Decides which background picture each view gets.", ge=0)

    def __post_init__(self) -> None:
        super().__post_init__()
        images.parse_colour(self.background)
        if not self.axes or not self.angles:
            raise InputError("Give at least one axis and one angle.")

    def views(self) -> list[tuple[Axis, float]]:
        """Each distinct view. Angle 0 is one picture, so it stands under the first axis alone."""
        distinct: dict[tuple[Axis | None, float], tuple[Axis, float]] = {}
        for axis in self.axes:
            for angle in self.angles:
                turned = round(angle % 360, 3) % 360
                distinct.setdefault((axis if turned else None, turned), (axis, angle + 0.0))
        return list(distinct.values())


@dataclass(frozen=True, kw_only=True)
class RenderReport:
    """How many images were made and kept from before, and why any object was left out."""

    rendered: int
    reused: int
    errors: tuple[str, ...]


def render_rotations(
    solids: Sequence[Solid],
    out: Path,
    options: RotationOptions | None = None,
    *,
    backgrounds: StimulusSet | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> RenderReport:
    """Write every view of every object, then `items.csv` and the contact sheet.

    Each image records a hash of all that went into it, and is kept if that has not changed.
    `progress(done, total)` is called after each image; raising from it stops the work cleanly.
    """
    options = options or RotationOptions()
    _check_names(solids)
    check_replaceable(out, _COLUMNS)
    if backgrounds is not None:
        backgrounds.verify()
    views = options.views()
    # While old and new pictures are mixed, the folder lists none and cannot be used as a set.
    write_whole(out / ITEM_TABLE, tables.csv_bytes(pd.DataFrame(columns=_COLUMNS)))
    rows, tiles, errors, rendered = [], [], [], 0
    total = len(solids) * len(views)
    for number, (solid, loading) in enumerate(zip(solids, _load_ahead(solids), strict=True)):
        try:
            shoot = _Shoot(solid, loading.result(), options, backgrounds)
        except InputError as error:
            errors.append(str(error))
            progress((number + 1) * len(views), total)
            continue
        for done, (axis, angle) in enumerate(views, start=number * len(views) + 1):
            item = f"{_stem(solid)}_{axis}{angle:03g}.png"
            rendered += shoot.update(out / item, axis, angle)
            rows.append((item, solid.name, solid.category, axis, f"{angle:g}"))
            if angle == 0:
                shoot.start_view = out / item
            progress(done, total)
        tiles.append((solid.name, shoot.tile()))
    if tiles:
        write_whole(out / CONTACT_SHEET, images.encode_png(contact_sheet(tiles)))
    write_whole(out / ITEM_TABLE, tables.csv_bytes(pd.DataFrame(rows, columns=_COLUMNS)))
    return RenderReport(rendered=rendered, reused=len(rows) - rendered, errors=tuple(errors))


class _Shoot:
    """The pictures of one object. Its scene is built only if one of them has to be made."""

    def __init__(
        self,
        solid: Solid,
        surfaces: list[Surface],
        options: RotationOptions,
        backgrounds: StimulusSet | None,
    ) -> None:
        self._solid, self._surfaces = solid, surfaces
        self._options, self._backgrounds = options, backgrounds
        self._ground = images.parse_colour(options.background)
        self._digest = _digest(
            version("popout"), version("mitsuba"), options.size_px, options.quality, *surfaces
        )
        self.start_view: Path | None = None

    @cached_property
    def _photograph(self) -> Callable[[Floats, int, int], Floats]:
        from popout_stimuli.render.studio import Studio  # Mitsuba is slow to import

        return Studio(self._surfaces).photograph

    def update(self, path: Path, axis: Axis, angle_deg: float) -> bool:
        """Render the view, unless the file already holds it. Returns whether it was rendered."""
        rotation, size_px = pose(self._solid, axis, angle_deg), self._options.size_px
        backgrounds, scenery = self._backgrounds, None
        if backgrounds is not None:
            draw = int(_digest(self._options.seed, path.name), 16)
            scenery = backgrounds.names[draw % len(backgrounds)]
        behind = backgrounds.digest(scenery) if backgrounds and scenery else None
        recipe = _digest(self._digest, rotation.round(9) + 0.0, self._ground, behind)
        if _recipe_of(path) == recipe:
            return False
        ground = Image.new("RGB", (size_px, size_px), self._ground)
        if backgrounds and scenery:
            ground = ImageOps.fit(
                images.flatten(backgrounds.decode(scenery), self._ground), ground.size
            )
        picture = self._picture(rotation, ground, _SAMPLES_PER_LAMP[self._options.quality])
        notes, file = PngInfo(), io.BytesIO()
        notes.add_text(_RECIPE_KEY, recipe)
        picture.save(file, "PNG", pnginfo=notes)
        write_whole(path, file.getvalue())
        return True

    def tile(self) -> Image.Image:
        """The object at angle 0, for the contact sheet."""
        size = (TILE_PX, TILE_PX)
        if self.start_view is None:
            return self._picture(
                pose(self._solid, "yaw", 0), Image.new("RGB", size, self._ground), 1
            )
        picture = images.decode(self.start_view.read_bytes(), self.start_view.name)
        return picture.resize(size, Image.Resampling.LANCZOS)

    def _picture(self, rotation: Floats, ground: Image.Image, samples: int) -> Image.Image:
        shot = self._photograph(rotation, ground.width, samples)
        pixels, covered = np.array(ground), shot[..., 3] > 0
        front = shot[covered]
        light = front[:, :3] + (1 - front[:, 3:]) * from_srgb(pixels[covered] / 255)
        pixels[covered] = np.rint(255 * to_srgb(light))
        return Image.fromarray(pixels)


def _load_ahead(solids: Sequence[Solid]) -> Iterator[Future[list[Surface]]]:
    """Loading uses one core, so the next object loads while this one renders."""
    with ThreadPoolExecutor(1) as pool:
        waiting = []
        for solid in solids:
            waiting.append(pool.submit(solid.load))
            if len(waiting) > 1:
                yield waiting.pop(0)
        yield from waiting


def _stem(solid: Solid) -> str:
    return re.sub(r"[^\w-]+", "_", solid.name).strip("_-")


def _check_names(solids: Sequence[Solid]) -> None:
    if not solids:
        raise InputError("There are no objects to render.")
    stem, count = Counter(_stem(solid).casefold() for solid in solids).most_common(1)[0]
    if count > 1:
        clashing = " and ".join(s.name for s in solids if _stem(s).casefold() == stem)
        raise InputError(f"The objects {clashing} would share image names. Rename or remove one.")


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


def _recipe_of(path: Path) -> object:
    try:
        return images.decode(path.read_bytes(), path.name).info.get(_RECIPE_KEY)
    except (OSError, InputError):
        return None
