"""From objects to a folder of rotated views, with its item table and contact sheet."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import pandas as pd
from PIL import Image
from pydantic import Field

from popout_stimuli import images, tables
from popout_stimuli.errors import InputError
from popout_stimuli.options import Options, option
from popout_stimuli.output import check_replaceable, write_whole
from popout_stimuli.render.contact_sheet import TILE_PX, contact_sheet
from popout_stimuli.render.geometry.pose import Axis, pose
from popout_stimuli.render.geometry.solids import Solid, Surface
from popout_stimuli.render.photographer import BlankError, Photographer
from popout_stimuli.sets import ITEM_TABLE, StimulusSet

CONTACT_SHEET = "contact-sheet.png"

_COLUMNS = ["item", "object", "category", "axis", "angle"]


class RotationOptions(Options):
    """Which views of each object are rendered, and how."""

    axes: tuple[Axis, ...] = option(
        ("yaw", "pitch", "roll"), "Axis to rotate about, one at a time.", flag="--axis"
    )
    angles: tuple[Annotated[float, Field(ge=-360, le=360)], ...] = option(
        (0, 45, 90, 135, 180, 225, 270, 315),
        "Angle in degrees, on each axis.",
        flag="--angle",
        max_length=360,
    )
    size_px: int = option(224, "Side of each square image, in pixels.", ge=16, le=2048)
    background: str = option("#808080", "Colour of the plain ground.", max_length=40)
    quality: Literal["draft", "normal", "fine"] = option("normal", "12, 36 or 144 samples a pixel.")
    seed: int = option(0, "Decides which background picture each view gets.", ge=0)

    def model_post_init(self, _: object) -> None:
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


def item_table(solids: Sequence[Solid], options: RotationOptions) -> pd.DataFrame:
    """A row of text for every view of every object. No mesh is read."""
    _check_names(solids)
    rows = [
        (_item(solid, axis, angle), solid.name, solid.category, axis, f"{angle:g}")
        for solid in solids
        for axis, angle in options.views()
    ]
    return pd.DataFrame(rows, columns=_COLUMNS)


def render_views(
    solid: Solid,
    views: Iterable[tuple[Axis, float]],
    options: RotationOptions,
    *,
    backgrounds: StimulusSet | None = None,
) -> Iterator[tuple[str, bytes]]:
    """The item's name and PNG file for any of `options.views()`, as `render_rotations` writes them.

    A broken mesh or a blank view is an `InputError`, for which that leaves the whole object out.
    """
    photographer = _photographer(solid.load(), options, backgrounds)
    for axis, angle in views:
        item = _item(solid, axis, angle)
        yield item, photographer.png(item, pose(solid, axis, angle))


def render_rotations(
    solids: Sequence[Solid],
    out: Path,
    options: RotationOptions | None = None,
    *,
    backgrounds: StimulusSet | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
) -> RenderReport:
    """Write every view of every object, then `items.csv` and the contact sheet.

    An object with a broken mesh or a blank view is left out whole, so that all have the same views.
    Each image records a hash of all that went into it, and is kept if that has not changed.
    `progress(done, total)` is called after each image; raising from it stops the work cleanly.
    """
    options = options or RotationOptions()
    table, views = item_table(solids, options), options.views()
    check_replaceable(out, _COLUMNS)
    if backgrounds is not None:
        backgrounds.verify()
    # While old and new pictures are mixed, the folder lists none and cannot be used as a set.
    write_whole(out / ITEM_TABLE, tables.csv_bytes(table[:0]))
    tiles, errors, rendered = {}, [], 0
    for number, (solid, loading) in enumerate(zip(solids, _load_ahead(solids), strict=True)):
        try:
            photographer = _photographer(loading.result(), options, backgrounds)
            new = 0
            for done, (axis, angle) in enumerate(views, start=number * len(views) + 1):
                path, rotation = out / _item(solid, axis, angle), pose(solid, axis, angle)
                if not (
                    path.is_file()
                    and photographer.is_current(path.read_bytes(), path.name, rotation)
                ):
                    write_whole(path, photographer.png(path.name, rotation))
                    new += 1
                progress(done, len(table))
        except InputError as error:
            if not isinstance(error, BlankError) and error is not loading.exception():
                raise  # It is no fault of this object's.
            errors.append(str(error))
            progress((number + 1) * len(views), len(table))
        else:
            rendered += new
            tiles[solid.name] = _tile(solid, photographer, views, out)
    if tiles:
        write_whole(out / CONTACT_SHEET, images.encode_png(contact_sheet(list(tiles.items()))))
    table = table[table["object"].isin(tiles)]
    write_whole(out / ITEM_TABLE, tables.csv_bytes(table))
    return RenderReport(rendered=rendered, reused=len(table) - rendered, errors=tuple(errors))


def _photographer(
    surfaces: list[Surface], options: RotationOptions, backgrounds: StimulusSet | None
) -> Photographer:
    return Photographer(
        surfaces,
        size_px=options.size_px,
        quality=options.quality,
        colour=images.parse_colour(options.background),
        backgrounds=backgrounds,
        seed=options.seed,
    )


def _tile(
    solid: Solid, photographer: Photographer, views: list[tuple[Axis, float]], out: Path
) -> Image.Image:
    """The object at angle 0, for the contact sheet."""
    for axis, angle in views:
        if angle == 0:
            path = out / _item(solid, axis, angle)
            picture = images.decode(path.read_bytes(), path.name)
            return picture.resize((TILE_PX, TILE_PX), Image.Resampling.LANCZOS)
    return photographer.draft(pose(solid, "yaw", 0), TILE_PX)


def _load_ahead(solids: Sequence[Solid]) -> Iterator[Future[list[Surface]]]:
    """Loading uses one core, so the next object loads while this one renders."""
    with ThreadPoolExecutor(1) as pool:
        waiting = []
        for solid in solids:
            waiting.append(pool.submit(solid.load))
            if len(waiting) > 1:
                yield waiting.pop(0)
        yield from waiting


def _item(solid: Solid, axis: Axis, angle_deg: float) -> str:
    return f"{_stem(solid)}_{axis}{angle_deg:03g}.png"


def _stem(solid: Solid) -> str:
    return re.sub(r"[^\w-]+", "_", solid.name).strip("_-")


def _check_names(solids: Sequence[Solid]) -> None:
    if not solids:
        raise InputError("There are no objects to render.")
    stem, count = Counter(_stem(solid).casefold() for solid in solids).most_common(1)[0]
    if count > 1:
        clashing = " and ".join(s.name for s in solids if _stem(s).casefold() == stem)
        raise InputError(f"The objects {clashing} would share image names. Rename or remove one.")
