"""Clearing SQLite's write-ahead log, which keeps earlier versions of rows that were erased."""

import sqlite3
import threading
import time
from contextlib import closing
from pathlib import Path

RETRY_S = 2
_PATIENCE_S = 0.1  # writers wait for as long

_turn = threading.Lock()
_waiting: set[Path] = set()


def clear(database: Path) -> None:
    """Now or, while a reader such as a backup still needs the log, as soon as that has ended."""
    with _turn:
        if database not in _waiting and not _truncate(database):
            _waiting.add(database)
            threading.Thread(target=_keep_trying, args=(database,), daemon=True).start()


def _keep_trying(database: Path) -> None:
    while True:
        time.sleep(RETRY_S)
        with _turn:
            if not database.exists() or _truncate(database):
                _waiting.remove(database)
                return


def _truncate(database: Path) -> bool:
    try:
        with closing(sqlite3.connect(database, timeout=_PATIENCE_S)) as connection:
            busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except sqlite3.OperationalError:  # such as a full disk
        return False
    return not busy
