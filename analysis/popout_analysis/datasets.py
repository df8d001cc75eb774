"""Joining trials to their images and item table."""

from pathlib import Path

import pandas as pd

from popout_analysis import reading as reader
from popout_analysis import registry
from popout_analysis.analysis import Dataset
from popout_analysis.factors.options import FactorOptions
from popout_analysis.reading import ReadOptions, Sources, TrialFormat, TrialTable, read_items
from popout_analysis.reading.facts import IfPresent
from popout_stimuli.errors import InputError
from popout_stimuli.images import Colour, parse_colour
from popout_stimuli.names import NameIndex
from popout_stimuli.options import Options
from popout_stimuli.sets import ITEM_TABLE, StimulusSet, find_images, match_items


def read_trials(
    sources: Sources, paradigm: str, options: ReadOptions | None = None, *, as_folder: bool = False
) -> TrialTable:
    """Read and check the trials of the paradigm of that name, such as "search".

    `sources` is whatever `analyze` takes as trials, and `options` says how to read it. Bad trials
    raise an `InputError` that says what to mend. With `as_folder`, files that hold no trials are
    passed over, as in a folder.

    Example:
        >>> len(popout.read_trials("trials.csv", "search").frame)
        792
    """
    return reader.read_trials(
        sources, registry.trial_format(paradigm), options, as_folder=as_folder
    )


def load(
    trials: Sources | None,
    paradigm: str,
    *,
    images: StimulusSet | str | Path | None = None,
    items: pd.DataFrame | str | Path | None = None,
    background: str | None = None,
    reading: ReadOptions | None = None,
    options: Options | None = None,
) -> Dataset:
    """Read a dataset. A fault in the trials is raised; one in the images is kept in `errors`.

    A paradigm whose models answer the images themselves can do without trials. Columns that the
    analysis's `options` name as factors are kept, even if they look like bookkeeping.
    """
    if isinstance(options, FactorOptions):
        reading = reading or ReadOptions()
        facts = (*reading.facts, *map(IfPresent, options.columns_named()))
        reading = reading.model_copy(update={"facts": facts})
    trial_format, encoding = registry.trial_format(paradigm), reading.encoding if reading else None
    colour = None if background is None else parse_colour(background)
    if items is None and isinstance(images, str | Path) and Path(images, ITEM_TABLE).is_file():
        items = Path(images, ITEM_TABLE)
    item_table = None if items is None else read_items(items, encoding)
    if trials is None:
        if images is None or not trial_format.models_answer_alone:
            raise InputError("No file of trials was given.")
        if not isinstance(images, StimulusSet):
            images = StimulusSet.from_folder(Path(images), items=item_table)
        table = TrialTable(frame=pd.DataFrame())
        return assemble(table, images, item_table, colour, trial_format=trial_format)
    if images is None or isinstance(images, StimulusSet):
        table = reader.read_trials(
            trials, trial_format, reading, images=images.names if images else ()
        )
        return assemble(
            table, images or table.stimuli, item_table, colour, trial_format=trial_format
        )
    try:
        files, errors = find_images(Path(images)), tuple[str, ...]()
    except InputError as error:
        files, errors = {}, (str(error),)
    table = reader.read_trials(trials, trial_format, reading, images=files)
    files = _by_item(files, table, trial_format)
    found = StimulusSet.from_files(files, place=f"{Path(images)}/") if files else None
    return assemble(table, found, item_table, colour, errors, trial_format=trial_format)


def _by_item(
    files: dict[str, Path], table: TrialTable, trial_format: TrialFormat
) -> dict[str, Path]:
    """The files, where one whose name holds an item's is also found under that."""
    items, found = set(trial_format.item_names(table.frame)), {}
    for name, path in files.items():
        item = trial_format.item_of_image(path.name)
        found[f"{name}/{item}" if item in items and path.name not in items else name] = path
    return found


def assemble(
    table: TrialTable,
    images: StimulusSet | None,
    items: pd.DataFrame | None = None,
    background: Colour | None = None,
    errors: tuple[str, ...] = (),
    *,
    trial_format: TrialFormat,
) -> Dataset:
    """The dataset of these trials, with just their images, each checked."""
    names = trial_format.item_names(table.frame) or list(images.names if images else ())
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
