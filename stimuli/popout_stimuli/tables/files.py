"""Reading a table from a file of any supported format."""

from collections.abc import Collection
from pathlib import PurePath

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from popout_stimuli.errors import InputError
from popout_stimuli.tables import cells, sources
from popout_stimuli.tables.delimited import read_delimited
from popout_stimuli.tables.records import looks_like_json, read_records
from popout_stimuli.tables.sources import NamedBytes, Source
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
    file = sources.load(source)
    keys = {cells.column_key(name) for name in expect}
    suffix = PurePath(file.name).suffix.lower()
    if file.data.startswith(b"PAR1"):
        return _read_parquet(file, keys)
    if file.data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(file, keys, sheet)
    text = sources.decode(file)
    if not text or text.isspace():
        raise InputError(f"{file.name} is empty.")
    if suffix in _JSON or (suffix not in (".csv", ".tsv") and looks_like_json(text)):
        return read_records(file.name, text, keys, notes=suffix not in _JSON)
    return read_delimited(file.name, text, keys)


def _read_parquet(file: NamedBytes, expect: Collection[str]) -> pd.DataFrame:
    try:
        names = pq.read_schema(pa.BufferReader(file.data)).names
        parquet = pq.ParquetFile(pa.BufferReader(file.data), read_dictionary=names)
        layout = parquet.metadata
        sources.check_shape(file.name, layout.num_rows, layout.num_columns)
        packed = (layout.row_group(n).total_byte_size for n in range(layout.num_row_groups))
        sources.check_bytes(f"{file.name}, unpacked,", sum(packed))
        table = parquet.read()
        # One long text, repeated in every row, is small until it is spelled out.
        sources.check_bytes(f"{file.name}, unpacked,", sum(map(_spelled_size, table.columns)))
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.name} cannot be read as Parquet: {error}") from None
    if not table.num_columns:
        raise InputError(f"{file.name} is empty.")
    columns = [cells.text_array(column) for column in table.columns]
    index = cells.row_index(1, table.num_rows)
    return cells.assemble(file.name, table.column_names, columns, index, expect)


def _spelled_size(column: pa.ChunkedArray) -> int:
    if not pa.types.is_dictionary(column.type):
        return 0
    lengths = (
        pc.binary_length(cells.text_array(chunk.dictionary)).take(chunk.indices)
        for chunk in column.chunks
    )
    return sum(pc.sum(one).as_py() or 0 for one in lengths)
