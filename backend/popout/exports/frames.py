"""Tables as streams of CSV, JSON Lines or Parquet, with one chunk in memory at a time."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from typing import Any, get_args

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from fastapi.responses import StreamingResponse

from popout.exports.options import TableFormat as TableFormat
from popout.web.downloads import attachment, file_response
from popout_stimuli.tables import csv_bytes

MEDIA_TYPES = {
    "csv": "text/csv",
    "jsonl": "application/x-ndjson",
    "parquet": "application/vnd.apache.parquet",
    "json": "application/json",
    "zip": "application/zip",
    "h5": "application/x-hdf5",
}
_CHUNK_ROWS = 20_000


def documented(*suffixes: str) -> dict[str, Any]:
    """A route's arguments that declare a file with one of these suffixes; by default, a table."""
    return file_response(*(MEDIA_TYPES[one] for one in suffixes or get_args(TableFormat)))


def frame_response(
    frames: pd.DataFrame | Iterable[pd.DataFrame], table_format: TableFormat, name: str
) -> StreamingResponse:
    """A download of one table, whole or in chunks of the same columns. `name` has no suffix."""
    return download(encode(frames, table_format), f"{name}.{table_format}")


def download(content: Iterable[bytes], filename: str) -> StreamingResponse:
    """A file to save, of the type that its suffix gives."""
    media_type = MEDIA_TYPES[filename.rpartition(".")[2]]
    return StreamingResponse(content, media_type=media_type, headers=attachment(filename))


def encode(
    frames: pd.DataFrame | Iterable[pd.DataFrame], table_format: TableFormat
) -> Iterator[bytes]:
    """The bytes of a table's file."""
    chunks = (
        frame.iloc[start : start + _CHUNK_ROWS]
        for frame in ([frames] if isinstance(frames, pd.DataFrame) else frames)
        for start in range(0, max(len(frame), 1), _CHUNK_ROWS)
    )
    if table_format == "parquet":
        return _parquet(chunks)
    if table_format == "jsonl":
        return map(_json_lines, chunks)
    return (csv_bytes(chunk, header=number == 0) for number, chunk in enumerate(chunks))


def zipped(files: Iterable[tuple[str, bytes | Iterable[bytes]]]) -> Iterator[bytes]:
    """The bytes of a zip archive, as its files are made."""
    sink = _Sink()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files:
            with archive.open(name, "w", force_zip64=not isinstance(content, bytes)) as file:
                for part in [content] if isinstance(content, bytes) else content:
                    file.write(part)
                    yield sink.take()
    yield sink.take()


def _json_lines(chunk: pd.DataFrame) -> bytes:
    """Put together a column at a time. Values come from orjson, which keeps every digit."""
    if chunk.empty:
        return b""
    parts = []
    for number, (name, column) in enumerate(chunk.items()):
        key = (b"," if number else b"{") + orjson.dumps(str(name)) + b":"
        parts += [_binary(key), _json_values(column)]
    lines = pc.binary_join_element_wise(*parts, _binary(b"}\n"), _binary(b""))
    whole = pa.LargeListArray.from_arrays(np.array([0, len(lines)]), lines)
    return bytes(pc.binary_join(whole, _binary(b""))[0].as_buffer())


def _json_values(column: "pd.Series[Any]") -> pa.Array:
    if column.dtype.kind == "f":
        numbers = np.ascontiguousarray(column.to_numpy(np.float64, na_value=np.nan))
        listed = orjson.dumps(numbers, option=orjson.OPT_SERIALIZE_NUMPY)
        return pc.split_pattern(pa.array([listed[1:-1]], pa.large_binary()), ",").flatten()
    if column.dtype == object:  # which may hold lists
        codes, values = np.where(column.isna(), -1, np.arange(len(column))), column.tolist()
    else:
        codes, distinct = pd.factorize(column)
        values = distinct.tolist()
    # orjson leaves kilobytes of room in each result, so they are not kept in a list.
    lines = bytearray()
    for value in (None, *values):
        lines += orjson.dumps(value, str, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE)
    texts = pc.split_pattern(pa.array([lines], pa.large_binary()), "\n").flatten()
    return texts.take(codes + 1)


def _binary(data: bytes) -> pa.Scalar:
    return pa.scalar(data, pa.large_binary())


def _parquet(chunks: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    sink, writer = _Sink(), None
    for chunk in chunks:
        # Categories differ from chunk to chunk, but a file has one schema.
        plain = chunk.astype(dict.fromkeys(chunk.select_dtypes("category").columns, "str"))
        table = pa.Table.from_pandas(plain, preserve_index=False)
        writer = writer or pq.ParquetWriter(sink, table.schema, compression="zstd")
        writer.write_table(table.cast(writer.schema))
        yield sink.take()
    if writer:
        writer.close()
    yield sink.take()


class _Sink(io.RawIOBase):
    """A file that cannot seek, and hands on what was written to it."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._parts.append(bytes(data))
        return len(self._parts[-1])

    def take(self) -> bytes:
        parts, self._parts = self._parts, []
        return b"".join(parts)
