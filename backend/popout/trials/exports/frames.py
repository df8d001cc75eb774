"""Tables as streams of CSV, JSON Lines or Parquet, with one chunk in memory at a time."""

import io
import zipfile
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, get_args

import numpy as np
import orjson
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from fastapi.responses import StreamingResponse

from popout.trials.exports.options import TableFormat
from popout.web.downloads import attachment, file_response
from popout_stimuli.tables import csv_bytes
from popout_stimuli.tables.writing import line_runs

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
    """The bytes of a zip archive. Each part of a file is compressed while the next is made."""
    sink = _Sink()
    with (
        zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        ThreadPoolExecutor(1) as compressor,
    ):
        for name, content in files:
            with archive.open(name, "w", force_zip64=not isinstance(content, bytes)) as file:
                writing: Future[int] | None = None
                try:
                    for part in [content] if isinstance(content, bytes) else content:
                        if writing:
                            writing.result()
                        yield sink.take()
                        writing = compressor.submit(file.write, part)
                finally:
                    if writing:
                        writing.result()
    yield sink.take()


def _json_lines(chunk: pd.DataFrame) -> bytes:
    """Put together a column at a time. Values come from orjson, which keeps every digit."""
    if chunk.empty:
        return b""
    keys = [orjson.dumps(str(name)) + b":" for name in chunk.columns]
    keys[0] = b"{" + keys[0]
    members = [_members(key, column) for key, (_, column) in zip(keys, chunk.items(), strict=True)]
    return line_runs(members, ",", "}\n", [0])[0]


def _members(key: bytes, column: pd.Series[Any]) -> pa.Array:
    """Each value as JSON, after its key."""
    if column.dtype == object:  # which may hold lists
        codes, values = np.where(column.isna(), -1, np.arange(len(column))), column.tolist()
    else:
        codes, distinct = pd.factorize(column)
        values = distinct.to_numpy(object).tolist()
    texts = [key + orjson.dumps(one, str, orjson.OPT_SERIALIZE_NUMPY) for one in (None, *values)]
    return pa.array(texts, pa.large_binary()).view(pa.large_string()).take(codes + 1)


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
