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

import orjson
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
    source: str | None = None
    """The database's file or URL, without a password. A restore looks there for decisions."""
    tables: dict[str, TableEntry]

    @property
    def rows(self) -> int:
        return sum(table.rows for table in self.tables.values())

    @property
    def contents(self) -> str:
        return f"{self.rows:,} rows of {len(self.tables)} tables"


def write_rows(
    archive: zipfile.ZipFile, table: sa.Table, batches: Iterable[Sequence[Sequence[Any]]]
) -> int:
    """Add a table, and return how many rows it had."""
    count = 0
    with archive.open(_member(table), "w", force_zip64=True) as file:
        for rows in batches:
            lines = (orjson.dumps(tuple(row), _base64, orjson.OPT_APPEND_NEWLINE) for row in rows)
            file.write(b"".join(lines))
            count += len(rows)
    return count


def read_rows(
    archive: zipfile.ZipFile, table: sa.Table, columns: Sequence[str]
) -> Iterator[list[list[Any]]]:
    """A table's rows, in batches of bounded size. The checksum is tested with the last of them."""
    parsers = [_parser(table.c[name].type) for name in columns]
    with io.TextIOWrapper(archive.open(_member(table)), "utf-8") as file:
        while lines := file.readlines(_BATCH_BYTES):
            rows = list(map(json.loads, lines))  # orjson would reserve 12 times an image's size
            if any(not isinstance(row, list) or len(row) != len(columns) for row in rows):
                raise ValueError("a row does not have the table's columns")
            convert(rows, parsers)
            yield rows


def convert(rows: list[list[Any]], converters: Sequence[Callable[[Any], Any] | None]) -> None:
    """Apply each column's converter, if it has one, in place. Nulls stay as they are."""
    for at, converter in enumerate(converters):
        if converter is None:
            continue
        for row in rows:
            if row[at] is not None:
                row[at] = converter(row[at])


def _member(table: sa.Table) -> str:
    return f"tables/{table.name}.jsonl"


def _base64(value: bytes) -> str:
    return base64.b64encode(value).decode()


def _parser(kind: object) -> Callable[[str], Any] | None:
    if isinstance(kind, UtcDateTime):
        return datetime.fromisoformat
    return base64.b64decode if isinstance(kind, sa.LargeBinary) else None
