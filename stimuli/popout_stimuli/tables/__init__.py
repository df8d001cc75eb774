"""The one reader and writer of tables. Cells are read as text, so `007` and `NA` stay so."""

from popout_stimuli.tables.cells import as_text, column_key
from popout_stimuli.tables.files import SUFFIXES, open_table, read_table, read_text
from popout_stimuli.tables.items import read_items
from popout_stimuli.tables.sources import (
    MAX_BYTES,
    MAX_ROWS,
    NamedBytes,
    NamedFile,
    NotATableError,
    Source,
    load,
)
from popout_stimuli.tables.writing import csv_bytes

read_csv = read_table

__all__ = [
    "MAX_BYTES",
    "MAX_ROWS",
    "SUFFIXES",
    "NamedBytes",
    "NamedFile",
    "NotATableError",
    "Source",
    "as_text",
    "column_key",
    "csv_bytes",
    "load",
    "open_table",
    "read_csv",
    "read_items",
    "read_table",
    "read_text",
]
