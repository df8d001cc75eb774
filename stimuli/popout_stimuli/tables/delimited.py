"""CSV and TSV, as spreadsheets and people save them."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from popout_stimuli.errors import InputError
from popout_stimuli.tables import cells, text
from popout_stimuli.tables.sources import NotATableError, OpenFile, check_shape
from popout_stimuli.tables.writing import unguard

HEAD_LENGTH = 2_000_000
# jsPsych puts whole pages in a cell. A quote that is still open after this much is a mistake.
MAX_QUOTED_LENGTH = 32_000_000
csv.field_size_limit(2**31 - 1)

_LINE = re.compile(r"[^\r\n]*(\r\n?|\n)|[^\r\n]+")
# A quote left open swallows the rest of a text, and so a last row of this too. No file holds it.
_END = "\0"


class _Layout(NamedTuple):
    """One reading of a file's head. Its first three fields rank it against the others."""

    expected_columns: int
    even_rows: int
    width: int
    separator: str
    header: list[str]
    header_row: int


def read_delimited(file: OpenFile, head: str, expect: Collection[str]) -> cells.Blocks:
    """The table in a text that begins with `head`, cut by commas, semicolons, tabs or bars."""
    layout = max((_layout(head, mark, expect) for mark in ",;\t|"), key=lambda one: one[:3])
    rows = _rows(_lines(head), layout.separator)
    for _ in range(layout.header_row):
        next(rows)
    above = sum(map(len, itertools.islice(_lines(head), rows.line_num)))
    return partial(_blocks, file, above, layout, expect)


def _lines(passage: str) -> Iterator[str]:
    return (line.group() for line in _LINE.finditer(passage))


def _rows(lines: Iterator[str], separator: str) -> Any:
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _layout(head: str, separator: str, expect: Collection[str]) -> _Layout:
    rows = list(itertools.islice(_rows(_lines(head), separator), cells.HEAD_ROWS))
    at, hits = cells.find_header(rows, expect)
    header = rows[at] or [""]
    even = Counter(map(len, rows))[len(header)] if len(header) > 1 else 0
    return _Layout(hits, even, len(header), separator, header, at + 1)


def _blocks(
    file: OpenFile, above: int, layout: _Layout, expect: Collection[str]
) -> Iterator[pd.DataFrame]:
    """The rows after the first `above` characters. One that a passage cuts short is carried on."""
    header = unguard(pa.array(layout.header)).to_pylist()
    fault = NotATableError if expect and not layout.expected_columns else InputError
    number, unfinished = layout.header_row + 1, ""
    for passage in _body(file, above):
        if len(unfinished) > MAX_QUOTED_LENGTH:
            break
        if unfinished and '"' not in passage:
            unfinished += passage
            continue
        passage, unfinished = unfinished + passage, ""
        check_shape(file.name, number - 2 + max(map(passage.count, "\r\n")), layout.width)
        columns = _even_columns(passage, layout)
        if columns is None:
            try:
                columns, unfinished = _ragged_columns(passage, number, layout)
            except ValueError as error:
                raise fault(f"{file.name}, {error}") from None
        if "'" in passage:
            columns = [unguard(column) for column in columns]
        index = cells.row_index(number, len(columns[0]))
        number += len(index)
        yield cells.assemble(file.name, header, columns, index, expect)
    if unfinished:
        raise fault(f'{file.name}, row {number}: a quote (") is opened and never closed.')


def _body(file: OpenFile, above: int) -> Iterator[str]:
    """At least one passage, though it be empty. Each other one ends its last line."""
    for passage in text.passages(file):
        rest, above = passage[above:], max(above - len(passage), 0)
        if not above:
            yield rest if not rest or rest.endswith(("\n", "\r")) else f"{rest}\n"


def _even_columns(passage: str, layout: _Layout) -> list[Any] | None:
    """The columns of tidy text, ten times faster than row by row; None for any other text."""
    if '"' in passage and f'{layout.separator} "' in passage:
        return None
    names = [str(number) for number in range(layout.width)]
    data = (passage + _END + layout.separator * (layout.width - 1)).encode()
    try:
        table = pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data)),
            pyarrow.csv.ParseOptions(
                delimiter=layout.separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:
        return None
    return list(table[:-1].columns) if table[0][-1].as_py() == _END else None


def _ragged_columns(passage: str, first: int, layout: _Layout) -> tuple[list[Any], str]:
    """The columns of the finished rows, and the text of a last one whose quote is still open."""
    lines = io.StringIO(passage + _END, newline="")
    values: list[str] = []
    finished = 0
    for number, row in enumerate(_rows(lines, layout.separator), first):
        if row and row[-1].endswith(_END):
            break
        values += row if len(row) == layout.width else _squared(row, number, layout)
        finished = lines.tell()
    columns = [
        pa.array(values[at :: layout.width], pa.large_string()) for at in range(layout.width)
    ]
    return columns, passage[finished:]


def _squared(row: list[str], number: int, layout: _Layout) -> list[str]:
    """A row at the header's width. A cell beyond it has no meaning, so is an error."""
    width = layout.width
    if "".join(row[width:]).strip():
        if not row[0].startswith("# "):
            raise ValueError(
                f"row {number}: there are {len(row)} cells, but the header has "
                f'{width}. Put quotes around any value that holds "{layout.separator}".'
            )
        row = []
    return (row + [""] * width)[:width]
