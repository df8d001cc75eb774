"""A set's images at every combination of levels: their names, their item table and their files."""

import hashlib
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from popout_stimuli import images
from popout_stimuli.distortions.filters import distorted
from popout_stimuli.distortions.options import DistortionOptions
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.output import check_replaceable, write_whole
from popout_stimuli.sets import ITEM_TABLE, THREADS, StimulusSet

MAX_IMAGES = 50_000
MAX_PIXELS = MAX_IMAGES * 224**2
_MAX_FILE_NAME_BYTES, _MAX_NAME_LENGTH = 240, 500


def item_table(originals: pd.DataFrame, options: DistortionOptions) -> pd.DataFrame:
    """A row for each version, from the originals' item table. This checks every limit."""
    levels = options.levels()
    if not levels:
        raise InputError("Give the levels of at least one distortion, such as contrast or noise.")
    _check_size(len(originals), math.prod(map(len, levels.values())), options.size_px)
    if clash := [name for name in levels if name in originals]:
        raise InputError(
            f'The item table already has a column "{clash[0]}", which would be lost. Distort the '
            "original images, or rename the column."
        )
    stems, blank = _stems(originals["item"]), pd.Series("", originals.index)
    varied = " ".join(name for name, own in levels.items() if len(own) > 1)
    originals = originals.assign(
        original=originals["item"],
        object=originals.get("object", blank).where(
            lambda name: name != "", originals["item"].map(stems)
        ),
    )
    combinations = _combinations(options)
    spelled = pd.DataFrame(
        [{name: _text(one) for name, one in own.items()} for own in combinations]
    )
    table = originals.merge(spelled, "cross")
    table["item"] = [_name(stem, own) for stem in stems.values() for own in combinations]
    table["factors"] = (
        (table.pop("factors") + " " + varied).str.strip() if "factors" in table else varied
    )
    for name in table["item"]:
        if (
            len(PurePosixPath(name).name.encode()) > _MAX_FILE_NAME_BYTES
            or len(name) > _MAX_NAME_LENGTH
        ):
            raise LimitError(f'The name "{name}" would be too long. Shorten its image\'s.')
    return table


def _check_size(originals: int, versions: int, size_px: int) -> None:
    most = min(MAX_IMAGES, MAX_PIXELS // size_px**2)
    if originals * versions > most:
        raise LimitError(
            f"{originals:,} images at {versions:,} combinations of levels are "
            f"{originals * versions:,} images; at {size_px} pixels, the limit is {most:,}. Choose "
            "fewer levels or images."
        )


def _combinations(options: DistortionOptions) -> list[dict[str, Any]]:
    levels = options.levels()
    return [dict(zip(levels, own, strict=True)) for own in itertools.product(*levels.values())]


def _text(level: float | str) -> str:
    return level if isinstance(level, str) else np.format_float_positional(level + 0.0, trim="-")


def _stems(names: Iterable[str]) -> dict[str, str]:
    """Each name without its suffix, unless another image would then have the same."""
    stems = {name: str(PurePosixPath(name).with_suffix("")) for name in names}
    uses = Counter(stem.casefold() for stem in stems.values())
    return {name: stem if uses[stem.casefold()] == 1 else name for name, stem in stems.items()}


def _name(stem: str, levels: dict[str, Any]) -> str:
    return "_".join([stem, *(f"{name}-{_text(level)}" for name, level in levels.items())]) + ".png"


def distorted_files(source: StimulusSet, options: DistortionOptions) -> Iterator[tuple[str, bytes]]:
    """Each version's name and PNG, in the order of `item_table`."""
    stems, background = _stems(source.names), source.background
    every = itertools.product(source.names, _combinations(options))
    versions = {_name(stems[item], levels): (item, levels) for item, levels in every}
    # Room for the corners at the worst angle, and the same at every other: size must be no cue.
    turns = np.radians([0, *options.rotation])
    widest = np.max(np.abs(np.cos(turns)) + np.abs(np.sin(turns))).round(9)
    margin = math.ceil(options.size_px * (1 - 1 / widest) / 2)

    @lru_cache(THREADS + 1)
    def picture(item: str) -> Image.Image:
        inner = Image.fromarray(source.square(item, options.size_px - 2 * margin))
        return ImageOps.expand(inner, margin, background)

    def file(name: str) -> tuple[str, bytes]:
        item, levels = versions[name]
        angle = levels.get("rotation", 0)
        turned = picture(item).rotate(angle, Image.Resampling.BICUBIC, fillcolor=background)
        # By name, so that adding an image or a level leaves the others' noise as it was.
        rng = np.random.default_rng([options.seed, *hashlib.sha256(name.encode()).digest()])
        pixels = np.rint(255 * distorted(np.asarray(turned) / 255, levels, rng)).astype(np.uint8)
        grey = (pixels == pixels[..., :1]).all()
        return name, images.encode_png(Image.fromarray(pixels[..., 0] if grey else pixels))

    yield from source.map(file, versions)


def write_distorted(
    source: StimulusSet, out: Path, options: DistortionOptions, progress: Callable[[int, int], None]
) -> int:
    """Write the versions and then their item table, and count them. A fault stops it first."""
    from popout_stimuli.tables import csv_bytes

    originals = pd.DataFrame({"item": source.names}) if source.items is None else source.items
    table = item_table(originals, options)
    check_replaceable(out, csv_bytes(table.iloc[:0]).decode().splitlines())
    source.verify()
    (out / ITEM_TABLE).unlink(missing_ok=True)  # which an interruption would leave half true
    for done, (name, png) in enumerate(distorted_files(source, options), 1):
        write_whole(out / name, png)
        progress(done, len(table))
    write_whole(out / ITEM_TABLE, csv_bytes(table))
    return len(table)
