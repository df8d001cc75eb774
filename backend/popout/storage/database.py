"""Connections and transactions, with one behaviour on SQLite and PostgreSQL.

On both, a read sees the latest commit and takes no lock. On SQLite a transaction takes the only
write lock at its first write, waiting its turn, so it never has a stale snapshot to upgrade. It
holds that lock until it commits: do slow work first, and write last.
"""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa
from cachetools import LRUCache, cached
from sqlalchemy.orm import Session, SessionTransaction

from popout.errors import NotFoundError
from popout.storage import write_ahead_log
from popout.storage.base import Base
from popout_stimuli.errors import InputError

POOL_SIZE = 8
POOL_OVERFLOW = 16
LOCK_WAIT_S = 30
_LONG_JSON, _KEPT_JSON = 2**16, 2**24  # characters

_SQLITE = {"timeout": LOCK_WAIT_S, "isolation_level": "IMMEDIATE"}
# Left to itself, the system takes a quarter of an hour to notice a silently dropped connection.
_POSTGRESQL = {
    "connect_timeout": 10,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 30_000,
    # Behind a pooler such as PgBouncer, the next transaction may get another connection.
    "prepare_threshold": None,
}


class Storage:
    """One process's access to the database."""

    def __init__(self, url: sa.URL) -> None:
        self.is_sqlite = url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            # Trials and password hashes are for the installation's owner alone.
            Path(url.database or "").parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.engine = sa.create_engine(
            url,
            pool_size=POOL_SIZE,
            max_overflow=POOL_OVERFLOW,
            pool_timeout=10,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            json_serializer=dump_json,
            json_deserializer=_load_json,
            connect_args=_SQLITE if self.is_sqlite else _POSTGRESQL,
        )
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _configure_sqlite)
            # Outside a transaction, releasing a savepoint would commit it.
            sa.event.listen(self.engine, "savepoint", lambda db, _: begin_writing(db))

    def session(self) -> Session:
        return Session(self.engine, expire_on_commit=False)

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        """A session that commits when the block ends, and rolls back if it raises."""
        with self.session() as db:
            yield db
            db.commit()

    @contextmanager
    def snapshot(self) -> Iterator[Session]:
        """A session for reading, in which every query sees the database as the first one did."""
        with self.session() as db:
            if self.is_sqlite:
                db.connection().exec_driver_sql("BEGIN DEFERRED")
            else:
                db.connection(execution_options={"isolation_level": "REPEATABLE READ"})
            yield db

    def close(self) -> None:
        self.engine.dispose()


def lock(db: Session, row: Base) -> None:
    """Reload a row, and keep other writers from it until this transaction ends."""
    db.flush()
    begin_writing(db.connection())
    key = sa.inspect(row).identity
    # A key-share lock still lets others insert rows that refer to this one.
    if not db.get(type(row), key, with_for_update={"key_share": True}, populate_existing=True):
        raise NotFoundError("This was deleted a moment ago.")


def commit_and_make_way(db: Session) -> None:
    """Between the chunks of a long write. SQLite's waiting writers poll, so they need a gap."""
    db.commit()
    time.sleep(0.01)


def leave_no_trace(db: Session) -> None:
    """Once this transaction has ended, clear what it erased out of SQLite's write-ahead log too."""
    url = db.get_bind().engine.url
    if url.get_backend_name() == "sqlite":
        db.info["log_to_clear"] = Path(url.database or "")


@sa.event.listens_for(Session, "after_transaction_end")
def _clear_log(db: Session, transaction: SessionTransaction) -> None:
    if transaction.parent is None and (database := db.info.pop("log_to_clear", None)):
        write_ahead_log.clear(database)


def begin_writing(connection: sa.Connection) -> None:
    """Take SQLite's write lock now. PostgreSQL has no such lock."""
    driver = connection.connection.driver_connection
    if isinstance(driver, sqlite3.Connection) and not driver.in_transaction:
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def dump_json(value: Any) -> str:
    """As a JSON column holds it. JSON that came in a request can hold more than this can."""
    try:
        return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()
    except orjson.JSONEncodeError as error:
        raise InputError(f"A value cannot be stored: {error}.") from error


def _load_json(text: str | bytes) -> Any:
    """A long text is parsed once, since each request about a study loads its listed pairs.

    Rows then share the value. A JSON column is replaced and never edited, as the ORM needs anyway.
    """
    return orjson.loads(text) if len(text) < _LONG_JSON else _parsed(text)[1]


@cached(LRUCache(_KEPT_JSON, getsizeof=lambda kept: kept[0]), lock=threading.Lock())
def _parsed(text: str | bytes) -> tuple[int, Any]:
    return len(text), orjson.loads(text)


def _configure_sqlite(connection: sqlite3.Connection, _: object) -> None:
    deadline = time.monotonic() + LOCK_WAIT_S
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
            break
        except sqlite3.OperationalError as error:
            # Two processes that switch a new file to WAL together are refused without a wait.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
    connection.execute("PRAGMA synchronous = FULL")
    connection.execute("PRAGMA foreign_keys = ON")
    # A withdrawn participant's trials should not linger in free pages.
    connection.execute("PRAGMA secure_delete = ON")
