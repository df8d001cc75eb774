"""CSV and TSV, as spreadsheets and people save them."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from popout_stimuli.errors import InputError
from popout_stimuli.tables import cells
from popout_stimuli.tables.sources import NotATableError, check_shape
from popout_stimuli.tables.writing import unguard

csv.field_size_limit(2**31 - 1)  # jsPsych puts whole pages in a cell; the file's size is the limit


class _Layout(NamedTuple):
    """One reading of a file's head. Its first three fields rank it against the others."""

    expected_columns: int
    even_rows: int
    width: int
    separator: str
    header: list[str]
    header_row: int


def read_delimited(name: str, text: str, expect: Collection[str]) -> pd.DataFrame:
    """The table in a text whose separator is a comma, semicolon, tab or bar."""
    layout = max((_layout(text, mark, expect) for mark in ",;\t|"), key=lambda one: one[:3])
    check_shape(name, max(text.count("\n"), text.count("\r")), layout.width)
    columns = _even_columns(text, layout)
    if columns is None:
        try:
            columns = _ragged_columns(name, text, layout)
        except InputError as error:
            if expect and not layout.expected_columns:
                raise NotATableError(str(error)) from None
            raise
    header = layout.header
    if "'" in text:
        header = unguard(pa.array(header)).to_pylist()
        columns = [unguard(column) for column in columns]
    index = cells.row_index(layout.header_row + 1, len(columns[0]))
    return cells.assemble(name, header, columns, index, expect)


def _rows(text: str, separator: str) -> Iterator[list[str]]:
    lines = (line.group() for line in re.finditer(r"[^\r\n]*(\r\n?|\n)|[^\r\n]+", text))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _layout(text: str, separator: str, expect: Collection[str]) -> _Layout:
    head = list(itertools.islice(_rows(text[:2_000_000], separator), cells.HEAD_ROWS))
    at, hits = cells.find_header(head, expect)
    header = head[at] or [""]
    even = Counter(map(len, head))[len(header)] if len(header) > 1 else 0
    return _Layout(hits, even, len(header), separator, header, at + 1)


def _even_columns(text: str, layout: _Layout) -> list[Any] | None:
    """The columns of a tidy file, ten times faster than row by row; None for any other file."""
    if layout.header_row > 1 or text.count('"') % 2 or f'{layout.separator} "' in text:
        return None
    names = [str(number) for number in range(layout.width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(text.encode()),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    return list(table.slice(1).columns)


def _ragged_columns(name: str, text: str, layout: _Layout) -> list[Any]:
    rows = _squared_rows(name, text, layout)
    chunks: list[list[Any]] = [[] for _ in range(layout.width)]
    while batch := list(itertools.islice(rows, 10_000)):
        for chunk, values in zip(chunks, zip(*batch, strict=True), strict=True):
            chunk.append(pa.array(values, pa.large_string()))
    return [pa.chunked_array(chunk, pa.large_string()) for chunk in chunks]


def _squared_rows(name: str, text: str, layout: _Layout) -> Iterator[list[str]]:
    """Rows below the header, each at its width. A cell beyond it has no meaning, so is an error."""
    width = layout.width
    # A quote left open swallows the rest of the file, and so this added last row too.
    rows = enumerate(_rows(text + "\n\0", layout.separator), 1)
    for number, row in itertools.islice(rows, layout.header_row, None):
        if row and row[-1].endswith("\0"):
            if row == ["\0"]:
                return
            raise InputError(f'{name}, row {number}: a quote (") is opened and never closed.')
        if len(row) > width and "".join(row[width:]).strip():
            if row[0].startswith("# "):
                row = []
            else:
                raise InputError(
                    f"{name}, row {number}: there are {len(row)} cells, but the header has "
                    f'{width}. Put quotes around any value that holds "{layout.separator}".'
                )
        yield row if len(row) == width else (row + [""] * width)[:width]
