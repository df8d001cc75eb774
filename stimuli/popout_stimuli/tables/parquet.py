"""Parquet files."""

from collections.abc import Collection, Iterator

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from popout_stimuli.errors import InputError
from popout_stimuli.tables import cells
from popout_stimuli.tables.sources import OpenFile, check_bytes, check_shape

BLOCK_CELLS = 500_000


def blocks(file: OpenFile, expect: Collection[str]) -> Iterator[pd.DataFrame]:
    """The table, a block at a time."""
    number, spelled = 1, 0
    for batch in _batches(file):
        # One long text, repeated in every row, is small until it is spelled out.
        spelled += sum(map(_spelled_size, batch.columns))
        check_bytes(f"{file.name}, unpacked,", spelled)
        columns = [cells.text_array(column) for column in batch.columns]
        index = cells.row_index(number, batch.num_rows)
        number += batch.num_rows
        yield cells.assemble(file.name, batch.column_names, columns, index, expect)


def _batches(file: OpenFile) -> Iterator[pa.RecordBatch]:
    try:
        schema = pq.read_schema(file.stream)
        if not schema.names:
            raise InputError(f"{file.name} is empty.")
        parquet = pq.ParquetFile(
            file.stream, read_dictionary=schema.names, buffer_size=2**16, pre_buffer=False
        )
        layout = parquet.metadata
        check_shape(file.name, layout.num_rows, layout.num_columns)
        packed = (layout.row_group(n).total_byte_size for n in range(layout.num_row_groups))
        check_bytes(f"{file.name}, unpacked,", sum(packed))
        if not layout.num_rows:
            yield pa.RecordBatch.from_pylist([], schema)
        yield from parquet.iter_batches(BLOCK_CELLS // len(schema) or 1, use_threads=False)
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{file.name} cannot be read as Parquet: {error}") from None


def _spelled_size(column: pa.Array) -> int:
    if not pa.types.is_dictionary(column.type):
        return 0
    lengths = pc.binary_length(cells.text_array(column.dictionary)).take(column.indices)
    return pc.sum(lengths).as_py() or 0
