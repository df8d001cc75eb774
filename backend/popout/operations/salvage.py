"""Copying what can still be read of a database, without ever writing to it."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from popout.operations import installation
from popout.settings import Settings

EVERY_KEY = range(2**31)
_MAX_FAILED_READS = 2000  # of one table, after which a range that fails is not split further


@contextmanager
def read_only(settings: Settings) -> Iterator[sa.Connection]:
    """A view of one instant."""
    with installation.connected(settings) as storage:
        if not storage.is_sqlite:
            options = {"isolation_level": "REPEATABLE READ", "postgresql_readonly": True}
            with storage.engine.connect() as connection:
                yield connection.execution_options(**options)
            return
        uri = Path(installation.address_of(settings)).resolve().as_uri()
        with sqlite_at(f"{uri}?mode=ro") as connection:
            # Without this, SQLite reads no part of a file that was cut short.
            connection.exec_driver_sql("PRAGMA writable_schema = ON")
            connection.exec_driver_sql("BEGIN")
            yield connection


def sqlite_at(uri: str) -> sa.Connection:
    """An empty URI gives a temporary file, which has no name and so cannot be left behind."""
    return sa.create_engine(
        "sqlite://",
        creator=lambda: sqlite3.connect(uri, uri=True),
        poolclass=sa.NullPool,
        hide_parameters=True,
    ).connect()


def copy_rows(
    source: sa.Connection, copy: sa.Connection, table: sa.Table, keys: Iterable[range]
) -> list[range]:
    """Copy the rows that have these keys, and return the keys that could not be read.

    A row's key is its session if it has one, so a session's rows come whole or not at all.
    """
    key = next(table.c[name] for name in ("id", "session_id", "study_id") if name in table.c)
    unreadable, failures = [], 0
    for wanted in keys:
        waiting = [wanted]
        while waiting:
            part = waiting.pop()
            within = sa.true() if part == EVERY_KEY else key.between(part[0], part[-1])
            try:
                for rows in _batches(source, table.select().where(within)):
                    copy.execute(table.insert(), rows)
            except _UnreadableError, sa.exc.IntegrityError:
                copy.execute(table.delete().where(within))
                failures += 1
                if len(part) == 1 or failures > _MAX_FAILED_READS:
                    unreadable.append(part)
                else:
                    waiting += part[len(part) // 2 :], part[: len(part) // 2]
    return unreadable


def last_id(source: sa.Connection, table: sa.Table) -> int | None:
    """None if it cannot be read."""
    try:
        with _reading(source):
            return installation.last_id(source, table)
    except _UnreadableError:
        return None


class _UnreadableError(Exception):
    pass


def _batches(source: sa.Connection, query: sa.Select[Any]) -> Iterator[list[Mapping[str, Any]]]:
    holds_files = any(isinstance(column.type, sa.LargeBinary) for column in query.selected_columns)
    query = query.execution_options(yield_per=1 if holds_files else 200)
    with _reading(source), source.execute(query) as rows:
        for batch in rows.mappings().partitions():
            yield list(map(dict, batch))


@contextmanager
def _reading(source: sa.Connection) -> Iterator[None]:
    """A lost connection is no damage: the restore fails, and can be run again."""
    try:
        with source.begin_nested():  # or PostgreSQL would refuse whatever follows an error
            yield
    except (sa.exc.DBAPIError, ValueError, TypeError) as error:
        if source.invalidated:
            raise
        raise _UnreadableError from error
