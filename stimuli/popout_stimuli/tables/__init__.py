"""CSV, read and written, and item tables. Cells are read as text, so `007` and `NA` stay so."""

from popout_stimuli.tables.cells import as_text, column_key
from popout_stimuli.tables.delimited import read_csv
from popout_stimuli.tables.sources import MAX_BYTES, MAX_ROWS, NamedBytes, Source, load, read_text
from popout_stimuli.tables.writing import csv_bytes

__all__ = [
    "MAX_BYTES",
    "MAX_ROWS",
    "NamedBytes",
    "Source",
    "as_text",
    "column_key",
    "csv_bytes",
    "load",
    "read_csv",
    "read_text",
]
