"""Joining trials to their images and item table."""

from pathlib import Path

import pandas as pd

from popout_analysis.analysis import Dataset
from popout_analysis.reading import ReadOptions, Sources, TrialFormat, TrialTable, read_trials
from popout_analysis.reading.recognition import shown_item
from popout_analysis.reading.table import ITEM_COLUMNS, item_names
from popout_stimuli.errors import InputError
from popout_stimuli.images import Colour, parse_colour
from popout_stimuli.names import NameIndex
from popout_stimuli.sets import ITEM_TABLE, StimulusSet, find_images, match_items
from popout_stimuli.tables import read_items

__all__ = ["ITEM_COLUMNS", "assemble", "item_names", "load"]


def load(
    trials: Sources | None,
    paradigm: str,
    *,
    images: StimulusSet | str | Path | None = None,
    items: pd.DataFrame | str | Path | None = None,
    background: str | None = None,
    reading: ReadOptions | None = None,
) -> Dataset:
    """Read a dataset. A fault in the trials is raised; one in the images is kept in `errors`.

    Recognition can do without trials, since models answer the images themselves.
    """
    colour = None if background is None else parse_colour(background)
    item_table = None if items is None else read_items(items)
    if trials is None:
        if images is None or paradigm != "recognition":
            raise InputError("No file of trials was given.")
        if not isinstance(images, StimulusSet):
            images = StimulusSet.from_folder(Path(images), items=item_table)
        return assemble(TrialTable(frame=pd.DataFrame()), images, item_table, colour)
    table = read_trials(trials, paradigm, reading)
    if images is None or isinstance(images, StimulusSet):
        return assemble(table, images or table.stimuli, item_table, colour)
    if item_table is None and Path(images, ITEM_TABLE).is_file():
        item_table = read_items(Path(images, ITEM_TABLE))
    try:
        files = _by_item(find_images(Path(images)), table)
        found = StimulusSet.from_files(files, place=f"{Path(images)}/")
    except InputError as error:
        return assemble(table, None, item_table, errors=(str(error),))
    return assemble(table, found, item_table, colour)


def _by_item(files: dict[str, Path], table: TrialTable) -> dict[str, Path]:
    """model-vs-human's own images are named for a network's trials, each ending in its item."""
    items = set(item_names(table.frame)) if "observer" in table.frame else set()
    found = {}
    for name, path in files.items():
        item = shown_item(path.name)
        found[f"{name}/{item}" if item in items and path.name not in items else name] = path
    return found


def assemble(
    table: TrialTable,
    images: StimulusSet | None,
    items: pd.DataFrame | None = None,
    background: Colour | None = None,
    errors: tuple[str, ...] = (),
    *,
    trial_format: TrialFormat | None = None,
) -> Dataset:
    """The dataset of these trials, with just their images, each checked."""
    shown = trial_format.item_names(table.frame) if trial_format else item_names(table.frame)
    names = shown or list(images.names if images else ())
    warnings, stimuli = table.warnings, None
    if items is None and images is not None:
        items = images.items
    if items is not None:
        items = match_items(items, names)
        unlisted = items["item"][(items.iloc[:, 1:] == "").all(axis="columns")]
        if len(unlisted) and items.shape[1] > 1:
            warnings += (
                f"The item table says nothing about {len(unlisted)} of the {len(names)} items, "
                f'such as "{unlisted.iloc[0]}".',
            )
    if images is not None:
        try:
            stimuli = images.select(names, table.where).with_items(items)
            _check_one_name_each(names, images)
            stimuli.verify()
            # Fixed here, so that a model which is shown some of the items sees the same one.
            stimuli = stimuli.with_background(background or stimuli.background)
        except InputError as error:
            stimuli, errors = None, (*errors, str(error))
    return Dataset(
        trials=table.frame,
        stimuli=stimuli,
        items=items,
        left_out=table.left_out,
        warnings=warnings,
        errors=errors,
    )


def _check_one_name_each(names: list[str], images: StimulusSet) -> None:
    """Two names that find one file are one item written twice, or two of which one is missing."""
    index, seen = NameIndex(images.names, "the images"), dict[str, str]()
    for name in names:
        file = index.require(name)
        if (first := seen.setdefault(file, name)) != name:
            raise InputError(
                f'"{first}" and "{name}" count as two items, but both mean the image "{file}". '
                "Write them alike in the trials, or give each its own image."
            )
