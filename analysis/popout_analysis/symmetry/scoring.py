"""The scores of a set of images, or of boxes in them, as a table and a report."""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from popout_analysis.models.symmetry.scores import (
    AXES_DEG,
    BOX_COLUMNS,
    HORIZONTAL,
    VERTICAL,
    Progress,
    measure,
    measure_boxes,
)
from popout_analysis.parts import Headline, Part, Plot, Table
from popout_analysis.provenance import image_hashes, stamped
from popout_analysis.reading import CellError, parse_numbers, read_table
from popout_analysis.result import Result, joined
from popout_analysis.symmetry import figures
from popout_analysis.symmetry.by_category import by_category
from popout_analysis.symmetry.score_options import ScoreOptions
from popout_stimuli import tables
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet

_EXTREMES = 10


def score_images(
    stimuli: StimulusSet,
    options: ScoreOptions | None = None,
    *,
    boxes: pd.DataFrame | None = None,
    progress: Progress | None = None,
) -> Result:
    """Equation 3 for each image or, given `item, x, y, width, height`, for each box."""
    options = options or ScoreOptions()
    viewing = options.viewing(stimuli)
    if boxes is None:
        names, scores = list(stimuli.names), measure(stimuli, viewing, progress=progress)
    else:
        names, stimuli = list(boxes["item"]), stimuli.select(boxes["item"].unique())
        scores = measure_boxes(stimuli, viewing, boxes, progress)
    axes = pd.DataFrame(scores.values, columns=[f"axis_{angle:g}" for angle in AXES_DEG])
    main = {"vertical": scores.values[:, VERTICAL], "horizontal": scores.values[:, HORIZONTAL]}
    table = pd.DataFrame({"item": names, **main}).join(axes)
    if boxes is not None:
        table = table.join(boxes[BOX_COLUMNS].reset_index(drop=True))
    strength = table[list(main)].max(axis="columns").dropna().sort_values(ascending=False)
    extremes = table.loc[strength.index[:_EXTREMES].union(strength.index[-_EXTREMES:], sort=False)]
    scenes, blank = int(scores.is_scene.sum()), table["item"][table["vertical"].isna()]
    objects, means = len(table) - scenes, table[list(main)].mean()
    warnings = []
    if len(blank):
        warnings.append(f'{len(blank):,} are blank and have no score, such as "{blank.iloc[0]}".')
    if scenes and objects:
        warnings.append(
            f'{objects:,} were scored as objects, such as "{names[np.argmin(scores.is_scene)]}", '
            f'and {scenes:,} as scenes, such as "{names[np.argmax(scores.is_scene)]}". Scenes '
            "score higher. The option subject treats them all alike."
        )
    own = Part(
        summary={"objects": objects, "scenes": scenes, "blank": len(blank), "mean": dict(means)},
        headlines=(
            Headline(
                label="Images" if boxes is None else "Boxes",
                value=f"{len(table):,}",
                detail=f"{objects:,} objects, {scenes:,} scenes",
            ),
            *(
                Headline(label=f"Mean about the {name} axis", value=f"{mean:.2f}")
                for name, mean in means.dropna().items()
            ),
        ),
        tables={
            "extremes": Table(
                title="The most and least symmetric",
                frame=extremes[["item", *main]],
                item_columns=("item",) if boxes is None else (),
            ),
            "scores": Table(
                title="Scores",
                frame=table,
                caption="An axis is named by its angle, anticlockwise from the horizontal.",
            ),
        },
        figures={
            "axes": Plot(title="Scores by axis", draw=partial(figures.by_axis, scores.values))
        },
        warnings=tuple(warnings),
    )
    compared = pd.DataFrame(main).assign(all_axes=scores.values.mean(axis=1)).astype(float)
    result = replace(
        joined("Strength of symmetry", own, by_category(compared, stimuli, boxes)),
        stimuli=stimuli.select(extremes["item"]) if len(extremes) else None,
    )
    return stamped(result, "symmetry score", options, image_hashes(images=stimuli))


def read_boxes(source: tables.Source) -> pd.DataFrame:
    """A table of `item, x, y, width, height`, in pixels from the image's top left."""
    file, wanted = tables.load(source), ["item", *BOX_COLUMNS]
    table = read_table(file, expect=wanted).rename(columns=tables.column_key)
    if sorted(name for name in table if name in wanted) != sorted(wanted) or table.empty:
        raise InputError(f"{file.name} needs one column for each of {', '.join(wanted)}, and rows.")
    boxes = table[["item"]].copy()
    for column in BOX_COLUMNS:
        try:
            values = boxes[column] = parse_numbers(table[column], None, "px")
            sound = values > 0 if column in ("width", "height") else ~np.isnan(values)
            if not sound.all():
                raise CellError(int(sound.argmin()), "cannot belong to a box.")
        except CellError as error:
            row, cell = table.index[error.position], table[column].iloc[error.position]
            reason = str(error).partition(" Say which")[0].partition(" Correct it")[0]
            raise InputError(f'{file.name}, row {row}: {column} "{cell}" {reason}') from None
    if (unnamed := table.index[table["item"] == ""]).size:
        raise InputError(f"{file.name}, row {unnamed[0]}: the item is missing.")
    if list(table).count("category") == 1 and (table["category"] != "").all():
        boxes["category"] = table["category"]
    return boxes
