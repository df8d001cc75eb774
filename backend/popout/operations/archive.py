"""The backup file: a zip of `manifest.json` and, for each table, `tables/NAME.jsonl`.

Each line is one row, as a JSON array in the manifest's order of columns. Bytes are in Base64 and
instants in ISO 8601. Every later Popout must go on reading this.
"""

import base64
import io
import json
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel

from popout.storage.base import UtcDateTime

MANIFEST = "manifest.json"
_BATCH_BYTES = 2 * 2**20


class TableEntry(BaseModel):
    columns: list[str]
    rows: int
    last_id: int
    """Ids go on from here, so that a deleted row's id is not given out again."""


class Manifest(BaseModel):
    format: Literal["popout-backup-1"]
    revision: str
    """The migration that the database was at."""
    popout_version: str
    created_at: datetime
    tables: dict[str, TableEntry]

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables.values())


def write_rows(archive: zipfile.ZipFile, table: sa.Table, rows: Iterable[Sequence[Any]]) -> int:
    """Add a table, and return how many rows it had."""
    encode, count = json.JSONEncoder(default=_as_text, separators=(",", ":")).encode, 0
    with io.BufferedWriter(archive.open(_member(table), "w", force_zip64=True)) as file:
        for row in rows:
            file.write(encode(tuple(row)).encode() + b"\n")
            count += 1
    return count


def read_rows(
    archive: zipfile.ZipFile, table: sa.Table, columns: Sequence[str]
) -> Iterator[list[dict[str, Any]]]:
    """A table's rows, in batches of bounded size. The checksum is tested with the last of them."""
    parsers = {name: parser for name in columns if (parser := _parser(table.c[name].type))}
    batch, size = [], 0
    with io.TextIOWrapper(archive.open(_member(table)), "utf-8") as file:
        for line in file:
            row = dict(zip(columns, json.loads(line), strict=True))
            row |= {name: p(row[name]) for name, p in parsers.items() if row[name] is not None}
            batch.append(row)
            size += len(line)
            if size > _BATCH_BYTES:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def _member(table: sa.Table) -> str:
    return f"tables/{table.name}.jsonl"


def _as_text(value: datetime | bytes) -> str:
    return value.isoformat() if isinstance(value, datetime) else base64.b64encode(value).decode()


def _parser(kind: object) -> Callable[[str], Any] | None:
    if isinstance(kind, UtcDateTime):
        return datetime.fromisoformat
    return base64.b64decode if isinstance(kind, sa.LargeBinary) else None
