"""Dissimilarities that were measured elsewhere: a table of pairs, or a square matrix."""

import re
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis.reading import times
from popout_analysis.reading.sheet import Mask, Sheet
from popout_analysis.reading.table import constant, same_text
from popout_analysis.stats.arrays import Floats
from popout_stimuli.errors import InputError
from popout_stimuli.mentions import mention
from popout_stimuli.tables import as_text, column_key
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
    matrix = None if sheet.has("target", "distractor") else _matrix(sheet)
    numbered = matrix is not None and len(matrix) > len(sheet.table)
    if matrix is not None:
        index = sheet.table.index
        if numbered:  # what was taken for a header is its first row
            sheet.warnings.append(f"{sheet.name} has no labels, so its items are numbered from 1.")
            index, who = index.insert(0, index[0] - 1), constant(str(who[0]), len(matrix))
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
    values = _without_filler(sheet, who, values, diagonal, is_matrix=matrix is not None)
    own, others = (values[rows & ~np.isnan(values)] for rows in (diagonal, ~diagonal))
    is_triangle = 2 * len(others) <= (~diagonal).sum()
    if numbered and is_triangle and len(own) and not np.allclose(own, own[0], atol=1e-5):
        raise InputError(
            f"{sheet.name} is a triangle whose diagonal varies, as if the true diagonal had been "
            "left out. Add that, or name the items in the first row and column."
        )
    if sheet.options.similarity or not plain:
        top = np.nanmax(values)
        sheet.warnings.append(f"{sheet.name}: each similarity was subtracted from {top:g}.")
        values = top - values
    elif len(own) and np.median(own) > max(np.median(others), 0):
        raise InputError(
            f"{sheet.name}: items score higher with themselves than with others, so these look "
            f"like similarities. Use {mention('similarity', True)} to make dissimilarities of them."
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


def _without_filler(
    sheet: Sheet, who: pd.Categorical, values: Floats, diagonal: Mask, *, is_matrix: bool
) -> Floats:
    """NaN for a value that a person has in one direction of every pair, as `triu` leaves zeros."""
    sizes = pd.Series(np.where(diagonal, np.nan, values))
    if not is_matrix and sizes.min() > 0:
        return values
    target, distractor = sheet.text("target"), sheet.text("distractor")
    items = target.categories.union(distractor.categories)
    one, other = (items.get_indexer(text.categories)[text.codes] for text in (target, distractor))
    pairs = sizes.groupby([who.codes, np.minimum(one, other), np.maximum(one, other)])
    most, least, count = (pairs.transform(how) for how in ("max", "min", "count"))
    gap = most - least
    for filler in dict.fromkeys((0, sizes.min(), sizes.max())):
        filled = ((least == filler) | (most == filler)) & (count == 2)
        if filler > 0:  # which may be a rating, shared by a few pairs or by both directions
            filled &= (gap > 0) & (len(items) > 3)
        rows = (filled | (count == 0)).groupby(who.codes).transform("all")
        if (rows := rows & (sizes == filler) & (gap > 0)).any():
            held = f"{filler:g}" if filler else "zeros"
            sheet.warnings.append(f"{sheet.name}: one triangle holds only {held}, and is not read.")
            return np.where(rows, np.nan, values)
    if is_matrix and gap.max() > sizes.abs().max() / 1000:
        at = int(gap.argmax())
        sheet.warnings.append(
            f'{sheet.name}: its two triangles differ, and are averaged. "{target[at]}" and '
            f'"{distractor[at]}" have both {least[at]:g} and {most[at]:g}.'
        )
    return values


def _header_cells(table: pd.DataFrame) -> list[str]:
    return [re.sub(r" ?\(column \d+\)$", "", label) for label in table.columns]


def _matrix(sheet: Sheet) -> pd.DataFrame | None:
    """The table with items for its rows and columns, if it is a square matrix.

    Rows are named in the first column or, in a matrix that is exactly square, not at all. Several
    participants' matrices may stand one below another.
    """
    spss = sheet.matching("ROWTYPE_|CASENO_")
    table = sheet.table.drop(columns=[sheet.label("participant"), *spss], errors="ignore")
    labels, header = list(table.columns), _header_cells(table)
    if len(labels) < 2 or not len(table) or len(table) > len(labels) * 10_000:
        return None
    rows = as_text(table[labels[0]])
    spare = len(labels) - len(table)  # 1 where there is a column of labels
    diagonal = [cell_text(table.iat[n, n + spare]) for n in range(len(table)) if spare in (0, 1)]
    # A number in the corner is a value, unless the rest of its row could be labels.
    if spare == 1 and all(map(_VALUE.fullmatch, header)):
        counting = _could_be_labels(header[1:], as_text(table[labels[-1]]))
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
    columns, names = labels[1:], rows.unique().tolist()
    if not set(names) <= set(columns):
        keys, by_key = list(map(_label_key, columns)), {_label_key(one): one for one in names}
        if len(set(keys)) == len(keys) and len(by_key) == len(names):
            columns = [by_key.get(key, one) for key, one in zip(keys, columns, strict=True)]
    # A triangle with no diagonal has no row for its first item, and no column for its last.
    shifted = len(names) > 2 and (names[:-1] == columns[1:] or names[1:] == columns[:-1])
    if shifted or (set(names) <= set(columns) and len(names) >= max(len(columns) - 1, 2)):
        return table[labels[1:]].set_axis(rows.tolist()).set_axis(columns, axis="columns")
    square = not spare and len(labels) > 2 and len(set(diagonal)) == 1
    return table.set_axis(labels) if square and _VALUE.fullmatch(diagonal[0]) else None


def _label_key(label: str) -> str:
    """What is left of a label when R has made `X1.png` of `1.png`, or `V1` of `1`."""
    return re.sub(r"^[xv](?=\d)", "", column_key(label))


def _could_be_labels(cells: list[str], values: pd.Series[str]) -> bool:
    """Whether whole numbers count up in even steps, or stand above values that are not whole."""
    if not all(map(str.isdecimal, cells)) or len(set(cells)) < len(cells):
        return False
    numbers = list(map(float, cells))
    if len(numbers) < 3:
        return numbers in ([0], [1], [0, 1], [1, 2])
    return len(set(np.diff(numbers))) == 1 or bool(values.str.contains(r"[.,]\d*[1-9]").any())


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
