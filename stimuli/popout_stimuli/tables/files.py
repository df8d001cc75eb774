"""Reading a table from a file of any supported format."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import PurePath

import pandas as pd

from popout_stimuli.errors import InputError
from popout_stimuli.tables import cells, parquet, sources, text
from popout_stimuli.tables.delimited import HEAD_LENGTH, read_delimited
from popout_stimuli.tables.records import looks_like_json, read_records
from popout_stimuli.tables.sources import NamedBytes, OpenFile, Source
from popout_stimuli.tables.workbooks import read_workbook

_JSON = (".json", ".jsonl", ".ndjson")
_WORKBOOKS = (".xlsx", ".xlsm", ".xls")
SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", *_JSON, *_WORKBOOKS)


def read_table(
    source: Source, expect: Collection[str] = (), *, sheet: str | None = None
) -> pd.DataFrame:
    """A table of trimmed text cells, where "" is an empty one, under the file's own column names.

    The index holds the row numbers that the user sees, and is named "row" (or "record", for JSON).
    `expect` names columns that the table may have, which helps to find the header among title
    rows, and the right sheet. Compare column names through `column_key`.
    """
    with open_table(source, expect, sheet=sheet) as blocks:
        return cells.gathered(blocks())


@contextmanager
def open_table(
    source: Source, expect: Collection[str] = (), *, sheet: str | None = None
) -> Iterator[cells.Blocks]:
    """The same table in blocks, so that it need not fit in memory. A workbook is one block."""
    with sources.opened(source) as file:
        yield _blocks(file, {cells.column_key(name) for name in expect}, sheet)


def read_text(source: Source) -> str:
    """The whole of a text file, decoded as a table would be."""
    with sources.opened(source) as file:
        return "".join(text.passages(file))


def _blocks(file: OpenFile, keys: Collection[str], sheet: str | None) -> cells.Blocks:
    suffix, signature = PurePath(file.name).suffix.lower(), file.read(0, 4)
    if signature == b"PAR1":
        return partial(parquet.blocks, file, keys)
    if signature in (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"):
        table = read_workbook(NamedBytes(file.name, file.read(0, file.size)), keys, sheet)
        return lambda: iter([table])
    head = text.head(file, HEAD_LENGTH)
    if not head or head.isspace():
        raise InputError(f"{file.name} is empty.")
    if suffix in _JSON or (suffix not in (".csv", ".tsv") and looks_like_json(head)):
        return read_records(file, keys, notes=suffix not in _JSON)
    return read_delimited(file, head, keys)
