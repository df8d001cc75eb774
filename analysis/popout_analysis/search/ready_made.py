"""Dissimilarities that were measured elsewhere: a table of pairs, or a square matrix."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout_analysis.reading import times
from popout_analysis.reading.sheet import Sheet
from popout_analysis.reading.table import constant, same_text
from popout_stimuli.errors import InputError
from popout_stimuli.tables import as_text
from popout_stimuli.tables.cells import cell_text

GROUP = "group"  # the participant of values that belong to nobody in particular
RANK = 2  # in a folder, trials come first, and estimates last
ESTIMATED = "pooled_estimate"  # the column that marks Popout's own estimates
_ESTIMATE_COLUMNS = {"item_a", "item_b", "estimate", "low", "high", "trials"}
_VALUE_COLUMNS = {"dissimilarity", "similarity"}
_VALUE = re.compile(r"[-−+]?[\d.,]*\d(e[-+]?\d+)?|n/?an?|inf|#.*|", re.IGNORECASE)


def is_ready_made(sheet: Sheet) -> bool:
    """Whether the table gives values for pairs, and not the times of trials."""
    if not sheet.has("target", "distractor"):
        return _matrix(sheet) is not None
    mapped = bool(sheet.mapping.keys() & _VALUE_COLUMNS)
    valued = sheet.has("dissimilarity") or sheet.has("similarity")
    return mapped or _are_estimates(sheet) or (valued and times.time_column(sheet) is None)


def _are_estimates(sheet: Sheet) -> bool:
    """Whether this is `estimates.csv`, perhaps with a column renamed, or with some left out."""
    keys = set(sheet.keys.values())
    if keys & {"participant", "participants"}:  # people's own estimates, or the plain measure
        return False
    renamed = len(_ESTIMATE_COLUMNS - keys) <= 1 or keys >= {"estimate", "low", "high", "trials"}
    return renamed or "estimate" in keys <= _ESTIMATE_COLUMNS


def looks_like_matrix(sheet: Sheet) -> bool:
    return "(column 1)" in sheet.table or all(map(_VALUE.fullmatch, _header_cells(sheet.table)))


def read(sheet: Sheet) -> dict[str, Any]:
    """One row for each participant and measured pair."""
    named = sheet.has("participant") or "participant" in sheet.mapping
    who = sheet.people("participant") if named else constant(GROUP, len(sheet.table))
    if not sheet.has("target", "distractor") and (matrix := _matrix(sheet)) is not None:
        index = sheet.table.index
        if len(matrix) > len(index):  # what was taken for a header is its first row
            sheet.warnings.append(f"{sheet.name} has no labels, so its items are numbered from 1.")
            index, who = index.insert(0, index[0] - 1), constant(who[0], len(matrix))
        who = who.take(np.tile(np.arange(len(matrix)), matrix.shape[1]))
        sheet.replace(_as_pairs(matrix, index))
    mapping, estimated = sheet.mapping, _are_estimates(sheet)
    if estimated and not (sheet.has("dissimilarity") or mapping.keys() & _VALUE_COLUMNS):
        mapping["dissimilarity"] = "estimate"
    plain = "dissimilarity" in mapping or (
        sheet.has("dissimilarity") and "similarity" not in mapping
    )
    values = sheet.numbers("dissimilarity" if plain else "similarity")
    diagonal = same_text(sheet.text("target"), sheet.text("distractor"))
    if np.isnan(values[~diagonal]).all():
        raise InputError(f"{sheet.name} has no value for any pair of different items.")
    if (filler := _filler(sheet, who, np.where(diagonal, np.nan, values))).any():
        sheet.warnings.append(f"{sheet.name}: one triangle holds only zeros, and is not read.")
        values = np.where(filler, np.nan, values)
    if sheet.options.similarity or not plain:
        top = np.nanmax(values)
        sheet.warnings.append(f"{sheet.name}: each similarity was subtracted from {top:g}.")
        values = top - values
    elif len(own := values[diagonal & ~np.isnan(values)]) and np.median(own) > max(
        np.nanmedian(values[~diagonal]), 0
    ):
        raise InputError(
            f"{sheet.name}: items score higher with themselves than with others, so these look "
            "like similarities. Give --similarity to turn them into dissimilarities."
        )
    used = ~diagonal & ~np.isnan(values)
    sheet.leave_out(~used, None)
    sheet.notes |= {"rank": RANK + estimated, "unnamed": not named}
    marks = sheet.truth(ESTIMATED) == 1 if sheet.has(ESTIMATED) else np.full(used.sum(), estimated)
    return {
        **({ESTIMATED: marks} if marks.any() else {}),
        "participant": who[used].remove_unused_categories(),
        "target": sheet.text("target"),
        "distractor": sheet.text("distractor"),
        "dissimilarity": values[used],
        "correct": np.ones(len(sheet.table), dtype=bool),
    }


def _filler(sheet: Sheet, who: pd.Categorical, values: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The zeros of `triu` or `tril`: a person's, where every pair has a zero in one direction."""
    if not (values == 0).any():
        return np.zeros(len(values), dtype=bool)
    target, distractor = sheet.text("target"), sheet.text("distractor")
    items = target.categories.union(distractor.categories)
    one, other = (items.get_indexer(text.categories)[text.codes] for text in (target, distractor))
    sizes = pd.Series(np.abs(values))
    pairs = sizes.groupby([who.codes, np.minimum(one, other), np.maximum(one, other)])
    most, least, count = (pairs.transform(how) for how in ("max", "min", "count"))
    mirrored = ((least == 0) & (count == 2)) | (count == 0)
    return np.asarray(mirrored.groupby(who.codes).transform("all") & (sizes == 0) & (most > 0))


def _header_cells(table: pd.DataFrame) -> list[str]:
    return [re.sub(r" ?\(column \d+\)$", "", label) for label in table.columns]


def _matrix(sheet: Sheet) -> pd.DataFrame | None:
    """The table with items for its rows and columns, if it is a square matrix.

    Rows are named in the first column or, in a matrix that is exactly square, not at all. Several
    participants' matrices may stand one below another.
    """
    table = sheet.table.drop(columns=[sheet.label("participant")], errors="ignore")
    labels, header = list(table.columns), _header_cells(table)
    if len(labels) < 2 or not len(table) or len(table) > len(labels) * 10_000:
        return None
    rows = as_text(table[labels[0]])
    spare = len(labels) - len(table)  # 1 where there is a column of labels
    diagonal = [cell_text(table.iat[n, n + spare]) for n in range(len(table)) if spare in (0, 1)]
    # A number in the corner is a value, unless the row counts up from it.
    if spare == 1 and all(map(_VALUE.fullmatch, header)):
        numbers = [cell.lstrip("0") or "0" for cell in header[1:]]
        counting = numbers in ([*map(str, range(n, n + len(table)))] for n in (0, 1))
        full = all(cell_text(table.iat[at]) for at in ((0, -1), (-1, 1)))
        mirrored = rows.tolist() == header[1:]
        if mirrored and (counting if header[0] else full and not (counting or any(diagonal))):
            raise InputError(
                f"{sheet.name}: its first row and column could be values or labels. Name the "
                "items there, with a word in the corner."
            )
        if header[0]:
            names = [str(number) for number in range(1, len(labels) + 1)]
            return pd.DataFrame([header, *table.to_numpy().tolist()], names, names)
    if not rows.isin(labels[1:]).all() and len({one.lower() for one in labels}) == len(labels):
        rows = rows.str.lower().map({one.lower(): one for one in labels[1:]})
    if rows.isin(labels[1:]).all() and rows.nunique() >= max(len(labels) - 2, 2):
        return table[labels[1:]].set_axis(rows.tolist())
    square = not spare and len(labels) > 2 and len(set(diagonal)) == 1
    return table.set_axis(labels) if square and _VALUE.fullmatch(diagonal[0]) else None


def _as_pairs(matrix: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
    """A matrix as a table of pairs, in which each cell still knows its row."""
    height, width = matrix.shape
    return pd.DataFrame(
        {
            "target": pd.Categorical(matrix.index).take(np.tile(np.arange(height), width)),
            "distractor": pd.Categorical(matrix.columns).repeat(height),
            "dissimilarity": pd.concat([as_text(one) for _, one in matrix.items()]).array,
        },
        index=pd.Index(np.tile(index, width), name=index.name),
    )
