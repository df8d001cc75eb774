"""Reading a table from a file of any supported format."""

import re
from collections.abc import Collection
from pathlib import PurePath

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from popout_analysis.reading.records import read_records
from popout_analysis.reading.tools import EXPORT_ADVICE
from popout_analysis.reading.workbooks import read_workbook
from popout_stimuli.errors import InputError
from popout_stimuli.tables import NamedBytes, Source, cells, sources
from popout_stimuli.tables.delimited import parse_csv
from popout_stimuli.tables.items import ITEM_COLUMNS, item_table

_JSON = (".json", ".jsonl", ".ndjson")
SUFFIXES = (".csv", ".tsv", ".txt", ".parquet", *_JSON, ".xlsx", ".xlsm", ".xls")
_RECORD = re.compile(r'^\s*(\[\s*)?\{\s*"', re.MULTILINE)


def read_table(
    source: Source,
    expect: Collection[str] = (),
    *,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """A table of trimmed text cells, where "" is an empty one, under the file's own column names.

    The index holds the row numbers that the user sees, and is named "row" (or "record", for JSON).
    `expect` names columns that the table may have, which helps to find the header among title
    rows, and the right sheet. Compare column names through `column_key`.
    """
    file, keys = sources.load(source), set(map(cells.column_key, expect))
    suffix = PurePath(file.name).suffix.lower()
    if file.data.startswith(b"PAR1"):
        return _read_parquet(file, keys)
    if suffix in EXPORT_ADVICE:
        raise sources.NotATableError(f"{file.name} {EXPORT_ADVICE[suffix]}")
    if file.data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return read_workbook(file, keys, sheet)
    text = sources.read_text(file, encoding)
    if text.startswith("*** Header Start ***"):
        raise sources.NotATableError(f"{file.name} {EXPORT_ADVICE['.edat']}")
    if suffix in _JSON or (suffix not in (".csv", ".tsv") and _RECORD.search(text[:10_000])):
        return read_records(file.name, text, keys, notes=suffix not in _JSON)
    return parse_csv(file.name, text, keys)


def read_items(source: Source | pd.DataFrame, encoding: str | None = None) -> pd.DataFrame:
    """An item table of text, with `item` first and every column named as `column_key` gives it."""
    if not isinstance(source, pd.DataFrame):
        file = sources.load(source)
        return item_table(file.name, read_table(file, ITEM_COLUMNS, encoding=encoding))
    given = source.reset_index() if source.index.name == "item" else source
    table = pd.DataFrame({str(label): cells.as_text(given[label]) for label in given})
    return item_table(
        "The item table", table.set_axis(pd.RangeIndex(1, len(table) + 1, name="row"))
    )


def _read_parquet(file: NamedBytes, expect: Collection[str]) -> pd.DataFrame:
    try:
        layout = pq.read_metadata(pa.BufferReader(file.data))
        sources.check_shape(file.name, layout.num_rows, layout.num_columns)
        packed = (layout.row_group(n).total_byte_size for n in range(layout.num_row_groups))
        sources.check_bytes(f"{file.name}, unpacked,", sum(packed))
        table = pq.ParquetFile(
            pa.BufferReader(file.data), read_dictionary=layout.schema.names
        ).read()
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.name} cannot be read as Parquet: {error}") from None
    if not table.num_columns:
        raise InputError(f"{file.name} is empty.")
    # One long text, repeated in every row, is small until it is spelled out.
    coded = [one for column in table for one in column.chunks if pa.types.is_dictionary(one.type)]
    lengths = (
        pc.binary_length(cells.text_array(one.dictionary)).take(one.indices) for one in coded
    )
    sources.check_bytes(f"{file.name}, unpacked,", sum(pc.sum(n).as_py() or 0 for n in lengths))
    return cells.assemble(file.name, table.column_names, [*map(cells.text_array, table)], 1, expect)
