"""What all formats share: cells as text, finding the header, and dropping what is not data."""

import functools
import json
import re
import statistics
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from popout_stimuli.errors import InputError
from popout_stimuli.tables.sources import check_shape

HEAD_ROWS = 50  # how far down a header is looked for
NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_NESTED = frozenset({list, dict})
_PUNCTUATION = re.compile(r"[\W_]+")


def column_key(name: str) -> str:
    """A column's name without case or punctuation: "RT (ms)" and "rt_ms" are one column."""
    return _PUNCTUATION.sub("_", name.casefold()).strip("_")


def cell_text(value: Any) -> str:
    """One value as a person would type it: 7.0 is "7", and a missing value is empty."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, list | tuple | dict | np.ndarray):
        plain = value.tolist() if isinstance(value, np.ndarray) else value
        return json.dumps(plain, ensure_ascii=False, default=str)
    if pd.isna(value):
        return ""
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def has_nested(values: Iterable[Any]) -> bool:
    """Whether any value is a list or a dictionary."""
    return not _NESTED.isdisjoint(map(type, values))


def text_array(values: Any) -> pa.Array:
    """A pandas or Arrow column as Arrow text. Floats keep every digit; nothing is null."""
    is_series = isinstance(values, pd.Series)
    # Arrow has no limit on nesting, and would overflow the stack and end the process.
    if not (is_series and values.dtype == object and has_nested(values.to_numpy())):
        with suppress(pa.ArrowException, OverflowError):  # mixed or nested values
            array = pa.array(values, from_pandas=True) if is_series else values
            text = pc.cast(array, pa.large_string()).fill_null("")
            return text.combine_chunks() if isinstance(text, pa.ChunkedArray) else text
    plain = values.tolist() if is_series else values.to_pylist()
    return pa.array([cell_text(value) for value in plain], pa.large_string())


def as_text(values: pd.Series[Any]) -> pd.Series[str]:
    """A column of any type as the text that `read_csv` would have given."""
    text = pc.utf8_trim_whitespace(text_array(values))
    return pd.Series(pd.array(text, dtype="str"), index=values.index, name=values.name)


def find_header(rows: Sequence[Sequence[str]], expect: Collection[str]) -> tuple[int, int]:
    """Which row is the header, and how many expected columns it names.

    That is the first row to name the most of them. Failing that it is the first one as wide as
    the table, so titles and export notes are passed over.
    """
    spans = [max((i + 1 for i, cell in enumerate(row) if cell.strip()), default=0) for row in rows]
    usual = statistics.median_high([span for span in spans if span] or [0])

    def merit(index: int) -> tuple[int, bool]:
        cells = [cell.strip() for cell in rows[index]]
        hits = len({key for cell in cells if (key := column_key(cell)) in expect})
        is_data = hits < 2 and index > 0 and any(re.fullmatch(NUMBER, cell[:40]) for cell in cells)
        return 0 if is_data else hits, spans[index] >= usual

    best = max(range(len(rows)), key=merit)
    return best, merit(best)[0]


def assemble(
    name: str, header: Sequence[str], columns: Sequence[Any], first: int, expect: Collection[str]
) -> pd.DataFrame:
    """A table of Arrow text from row `first` on, without blanks, comments and repeated headers."""
    check_shape(name, len(columns[0]), len(columns))
    columns = list(map(_trimmed, columns))
    header = [cell.strip() for cell in header]
    filled = [pc.not_equal(column, "") for column in columns]
    keep = functools.reduce(pc.or_, filled)
    if len(columns) > 1:
        remark = pc.or_(pc.starts_with(columns[0], "# "), pc.starts_with(columns[0], "```"))
        keep = pc.or_(functools.reduce(pc.or_, filled[1:]), pc.and_not(keep, remark))
    if any(column_key(cell) in expect for cell in header):
        # Files that were joined end to end repeat their header.
        differs = (pc.not_equal(column, cell) for column, cell in zip(columns, header, strict=True))
        keep = pc.and_(keep, functools.reduce(pc.or_, differs))

    named: dict[str, Any] = {}
    for number, (cell, column) in enumerate(zip(header, columns, strict=True), 1):
        if cell in named and column_key(cell) in expect:
            raise InputError(f'{name} has two columns called "{cell}". Rename or delete one.')
        if cell or pc.any(filled[number - 1]).as_py():
            label = cell if cell and cell not in named else f"{cell} (column {number})".lstrip()
            named[label] = pd.array(column, dtype="str")
    frame = pd.DataFrame(named, pd.RangeIndex(first, first + len(keep), name="row"), copy=False)
    return frame if pc.all(keep).as_py() else frame[np.asarray(keep, dtype=bool)]


def _trimmed(column: Any) -> Any:
    """Most columns have no spaces to lose, and a copy of each would double the memory."""
    trimmed = pc.utf8_trim_whitespace(column)
    return column if trimmed.equals(column) else trimmed
