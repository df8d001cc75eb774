"""Dissimilarities that were measured elsewhere: a table of pairs, or a square matrix."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout_analysis.reading import times
from popout_analysis.reading.blocks import TrialBlocks
from popout_analysis.reading.sheet import Sheet
from popout_analysis.reading.table import constant, same_text
from popout_stimuli.errors import InputError
from popout_stimuli.tables import as_text
from popout_stimuli.tables.spool import Spool

GROUP = "group"  # the participant of values that belong to nobody in particular


def is_ready_made(sheet: Sheet) -> bool:
    """Whether the table gives values for pairs, and not the times of trials."""
    mapping = sheet.options.mapping()
    if "dissimilarity" in mapping or "similarity" in mapping:
        return sheet.has("target", "distractor")
    if sheet.has("target", "distractor"):
        valued = sheet.has("dissimilarity") or sheet.has("similarity")
        return valued and times.time_column(sheet) is None
    if not _may_begin_matrix(sheet):
        return False
    sheet.gather()
    return _matrix_items(sheet) is not None


def read(sheet: Sheet, spool: Spool) -> TrialBlocks:
    """One row for each participant and measured pair. The table is read whole."""
    sheet.gather()
    pairs = sheet if sheet.has("target", "distractor") else _as_pairs(sheet)
    return pairs.read(_values, spool)


def _values(sheet: Sheet) -> dict[str, Any]:
    mapping = sheet.options.mapping()
    plain = "dissimilarity" in mapping or (
        sheet.has("dissimilarity") and "similarity" not in mapping
    )
    column = "dissimilarity" if plain else "similarity"
    values = sheet.numbers(column)
    diagonal = same_text(sheet.text("target"), sheet.text("distractor"))
    if np.isnan(values[~diagonal]).all():
        raise InputError(f"{sheet.name} has no value for any pair of different items.")
    if sheet.options.similarity or not plain:
        top = np.nanmax(values)
        sheet.warn(f"{sheet.name}: each similarity was subtracted from {top:g}.")
        values = top - values
    else:
        _check_direction(sheet.name, values, diagonal)

    unused = diagonal | np.isnan(values)
    sheet.drop(unused)
    named = sheet.has("participant") or "participant" in mapping
    return {
        "participant": sheet.people("participant") if named else constant(GROUP, len(sheet.table)),
        "target": sheet.text("target"),
        "distractor": sheet.text("distractor"),
        "dissimilarity": values[~unused],
        "correct": np.ones(len(sheet.table), dtype=bool),
        **sheet.optional(["experiment"]),
    }


def _check_direction(name: str, values: NDArray[np.float64], diagonal: NDArray[np.bool_]) -> None:
    own = values[diagonal & ~np.isnan(values)]
    if len(own) and np.median(own) > max(np.nanmedian(values[~diagonal]), 0):
        raise InputError(
            f"{name}: items score higher with themselves than with others, so these look like "
            "similarities. Give --similarity to turn them into dissimilarities."
        )


def _may_begin_matrix(sheet: Sheet) -> bool:
    """Whether the first block leaves that open. A long table of something else is not read on."""
    labels = _matrix_labels(sheet)
    if len(sheet.table) <= len(labels):
        return True
    names = [label.lower() for label in labels]
    return any(as_text(sheet.table[label]).str.lower().isin(names).all() for label in labels[:2])


def _matrix_labels(sheet: Sheet) -> list[str]:
    participant = sheet.label("participant")
    return [label for label in sheet.table.columns if label != participant]


def _matrix_items(sheet: Sheet) -> tuple[list[str], list[str]] | None:
    """The items of a square matrix's rows and columns, if that is what the table is.

    Rows are named in the first column or, in a matrix that is exactly square, not at all. Several
    participants' matrices may stand one below another.
    """
    labels = _matrix_labels(sheet)
    if len(labels) < 3 or not len(sheet.table) or len(sheet.table) > len(labels) * 10_000:
        return None
    rows = as_text(sheet.table[labels[0]])
    if not rows.isin(labels[1:]).all() and len({one.lower() for one in labels}) == len(labels):
        rows = rows.str.lower().map({one.lower(): one for one in labels[1:]})
    if rows.isin(labels[1:]).all() and rows.nunique() >= max(len(labels) - 2, 2):
        return list(rows), labels[1:]
    if len(sheet.table) == len(labels):
        diagonal = as_text(pd.Series(np.diagonal(sheet.table[labels].to_numpy())))
        if diagonal.nunique() == 1 and diagonal.str.fullmatch(r"[\d.,]*|NA|NaN").all():
            return labels, labels
    return None


def _as_pairs(sheet: Sheet) -> Sheet:
    """A matrix as a table of pairs, in which each cell still knows its row."""
    rows, columns = _matrix_items(sheet) or ([], [])
    height, width = len(rows), len(columns)
    pairs = pd.DataFrame(
        {
            "target": pd.Categorical(rows).take(np.tile(np.arange(height), width)),
            "distractor": pd.Categorical(columns).repeat(height),
            "dissimilarity": pd.concat([as_text(sheet.table[one]) for one in columns]).array,
        },
        index=pd.Index(np.tile(sheet.table.index, width), name=sheet.table.index.name),
    )
    by_file = "participant" in sheet.options.mapping()
    if sheet.has("participant") or by_file:
        pairs["participant"] = sheet.people("participant").take(np.tile(np.arange(height), width))
    options = sheet.options.model_copy(update={"columns": ()})
    long = Sheet(sheet.name, lambda: iter([pairs]), {}, options)
    long.named_after = sheet.named_after
    return long
