"""CSV and TSV, as spreadsheets, R and people save them."""

import re
from collections import Counter
from collections.abc import Collection
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.tables import cells, sources
from popout_stimuli.tables.writing import unguard

MAX_CELL_LENGTH = 32_000_000  # jsPsych puts whole pages in a cell
_HEAD = re.compile(rf"(?:[^\r\n]*(?:\r\n?|\n|$)){{,{cells.HEAD_ROWS}}}")
# A quote left open swallows the rest of a text, and so a last row of this too. No file holds it.
_END = "\0"
_BLOCK_BYTES = 4 * 2**20


class _Layout(NamedTuple):
    """One reading of a file's head. Its first two fields rank it against the others."""

    expected_columns: int
    even_rows: int
    width: int
    separator: str
    header: list[str]
    header_row: int


def read_csv(source: sources.Source, expect: Collection[str] = ()) -> pd.DataFrame:
    """A table of trimmed text cells, indexed by the row numbers that a spreadsheet shows.

    `expect` has the keys of columns that the table may have, which helps to find its header.
    """
    file = sources.load(source)
    return parse_csv(file.name, sources.read_text(file), expect)


def parse_csv(name: str, text: str, expect: Collection[str]) -> pd.DataFrame:
    """The same from text, cut by commas, semicolons, tabs or bars, or failing those by spaces."""
    if not text or text.isspace():
        raise InputError(f"{name} is empty.")
    # The comma comes last, since it may be the decimal mark.
    marks = [mark for mark in "\t;|," if mark in _head(text)] or [","]
    layout = max((_layout(name, text, mark, expect) for mark in marks), key=lambda one: one[:2])
    if not layout.expected_columns and (layout.width == 1 or layout.header_row > 1):
        layout = max(layout, _layout(name, text, " ", expect), key=lambda one: one[:2])
    first, lines = layout.header_row + 1, max(map(text.count, "\r\n"))
    sources.check_shape(name, lines - layout.header_row, layout.width)

    fault = sources.NotATableError if expect and not layout.expected_columns else InputError
    table, overlong, closed = _rows(text, layout.separator, layout.width)
    for row in overlong:
        if row.number >= first and not row.text.startswith("# "):
            raise fault(
                f"{name}, row {row.number}: there are {row.actual_columns} cells, but the header "
                f'has {layout.width}. Put quotes around any value that holds "{layout.separator}".'
            )
    if not closed:
        raise fault(f'{name}, row {len(table) + 1}: a quote (") is opened and never closed.')
    columns = table[layout.header_row :].columns
    if len(text) > MAX_CELL_LENGTH and any(
        (pc.max(pc.utf8_length(column)).as_py() or 0) > MAX_CELL_LENGTH for column in columns
    ):
        raise LimitError(f"{name} has a cell of more than {MAX_CELL_LENGTH:,} characters.")
    if "'" in text:
        columns = [unguard(column) for column in columns]
    return cells.assemble(name, unguard(layout.header).to_pylist(), columns, first, expect)


def _head(text: str) -> str:
    return next(_HEAD.finditer(text, 0, 2_000_000))[0]


def _layout(name: str, text: str, separator: str, expect: Collection[str]) -> _Layout:
    head = _head(text)
    widths = {row.number: row.actual_columns for row in _parsed(head, separator, 1)[1]}
    widest = min(max(widths.values(), default=1), sources.MAX_COLUMNS + 1)
    grid = zip(*_rows(head, separator, widest)[0].to_pydict().values(), strict=True)
    rows = [list(row[: widths.get(number, 1)]) for number, row in enumerate(grid, 1)] or [[""]]
    if max(widths.values(), default=1) > widest:
        sources.check_shape(name, 1, widest)
    at, hits = cells.find_header(rows, expect)
    body = [row for row in rows[1:] if any(row)]
    if not hits and len(body) > 1 and all(len(r) == n for n, r in enumerate([rows[0], *body], 1)):
        width = len(text.strip().splitlines())  # a lower triangle, whose last row is the widest
        return _Layout(0, len(rows), width, separator, (rows[0] + [""] * width)[:width], 1)
    # R leaves its row names out of the header. A decimal comma would also make a cell too many.
    if (
        (separator in " \t" or head.startswith('"'))
        and {len(row) for row in body} == {len(rows[0]) + 1}
        and len({row[0] for row in body}) == len(body)
        and any(row[-1].strip() for row in body)
        and (len(rows[0]) > 1 and (at == 0 or not hits))
    ):
        at, rows[0] = 0, ["", *rows[0]]
    width = len(rows[at])
    even = Counter(map(len, rows))[width] if width > 1 else 0
    return _Layout(hits, even, width, separator, rows[at], at + 1)


def _rows(text: str, separator: str, width: int) -> tuple[pa.Table, list[Any], bool]:
    """Every row at this width; those with a value beyond it; and whether the last quote closed."""
    table, uneven, closed = _parsed(text, separator, width)
    if not uneven:
        return table, [], closed
    evened, overlong = [], []
    for row in uneven:
        extra = row.actual_columns - width
        kept, *beyond = row.text.rsplit(separator, max(extra, 0))
        if any(cell.strip() not in ("", '""') for cell in beyond):
            overlong.append(row)
            kept = ""
        evened.append(kept + separator * -extra)
    is_uneven = np.zeros(len(table) + len(uneven), dtype=bool)
    is_uneven[[row.number - 1 for row in uneven]] = True
    mended, _ = _table("\n".join([*evened, ""]).encode(), separator, width)
    whole = pa.concat_tables([table, mended])
    return whole.take(np.argsort(np.argsort(is_uneven, kind="stable"))), overlong, closed


def _parsed(text: str, separator: str, width: int) -> tuple[pa.Table, list[Any], bool]:
    """The rows that have this width, the other rows, and whether the last quote closed."""
    if separator == " ":  # columns that are aligned with runs of spaces
        text = re.sub(r'("[^"]*")|(?m:^) +| +(?=[ \r\n]|$)', r"\1", text)
    elif f'{separator} "' in text:  # a space before a quote would make it part of the value
        text = re.sub(rf'("[^"]*")|(?<=[{separator}]) +(?=")', r"\1", text)
    last_row = ("" if text.endswith(("\r", "\n")) else "\n") + _END + separator * (width - 1)
    table, uneven = _table((text + last_row).encode(), separator, width)
    if uneven and _END in uneven[-1].text:
        return table, uneven[:-1], False
    return table[:-1], uneven, table[0][-1].as_py() == _END


def _table(data: bytes, separator: str, width: int) -> tuple[pa.Table, list[Any]]:
    """Arrow is quickest on small blocks, but refuses a row that is longer than one. It also loses
    the "\\n" of a quoted "\\r\\n" that a block's end cuts in two."""
    if not (b'"' in data and b"\r" in data):
        with suppress(pa.ArrowInvalid):
            return _in_blocks(data, separator, width, _BLOCK_BYTES)
    return _in_blocks(data, separator, width, min(len(data) + 1, 2**30))


def _in_blocks(data: bytes, separator: str, width: int, size: int) -> tuple[pa.Table, list[Any]]:
    def set_aside(row: Any) -> str:
        uneven.append(row)
        return "skip"

    uneven: list[Any] = []
    names = list(map(str, range(width)))
    table = pyarrow.csv.read_csv(
        pa.py_buffer(data),
        pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=size),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=set_aside,
        ),
        pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
    )
    return table, uneven
