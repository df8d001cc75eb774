"""Features kept on disk between runs, up to a size, the longest unused leaving first.

The cache only saves time. If it cannot be read or written, the features are computed again.
"""

import json
import logging
import os
import sqlite3
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from popout_analysis.models.array_store import cache_folder
from popout_analysis.models.interface import ModelError

_log = logging.getLogger(__name__)

# Count up when the tables change.
FILE_NAME = "features-1.sqlite"

# Recency has its own table, so that marking an entry as used does not write its features again.
_SCHEMA = """
PRAGMA auto_vacuum = FULL;
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS entries (
    id INTEGER PRIMARY KEY, network TEXT, file TEXT, background TEXT, bytes INTEGER, used REAL,
    UNIQUE (network, file, background)
);
CREATE TABLE IF NOT EXISTS features (id INTEGER PRIMARY KEY, fingerprint BLOB, data BLOB);
CREATE TRIGGER IF NOT EXISTS forget AFTER DELETE ON entries
BEGIN DELETE FROM features WHERE id = old.id; END;
PRAGMA user_version = 1;
COMMIT;
"""
_ADD_ENTRIES = "INSERT OR IGNORE INTO entries (network, file, background, bytes, used) VALUES {}"
_ADD_FEATURES = """
WITH new (network, file, background, fingerprint, data) AS (VALUES {})
INSERT OR IGNORE INTO features
SELECT id, fingerprint, data FROM new JOIN entries USING (network, file, background)
"""
_TRIM = """
DELETE FROM entries WHERE id IN (
    SELECT id FROM (SELECT id, sum(bytes) OVER (ORDER BY used DESC, id) AS total FROM entries)
    WHERE total > ?
)
"""
_PAGE_BYTES, _INDEX_BYTES = 4096, 768
_ENTRIES_AT_ONCE = 512
_one_thread_at_a_time = threading.Lock()  # SQLite's own way to wait is to sleep and try again.


@dataclass(frozen=True)
class Entry:
    """One image's features, with the fingerprint and background of the `Picture` that gave them."""

    fingerprint: bytes
    background: str
    features: NDArray[np.float32]


def limit_bytes() -> int:
    """`POPOUT_CACHE_MB` (2,000 unless set). At 0 nothing is kept."""
    text = os.environ.get("POPOUT_CACHE_MB") or "2000"
    if not text.isdecimal():
        raise ModelError(f'POPOUT_CACHE_MB is "{text}"; it must be a whole number of megabytes.')
    return int(text) * 1_000_000


@contextmanager
def _transaction() -> Iterator[sqlite3.Connection]:
    cache_folder().mkdir(parents=True, exist_ok=True)
    path = cache_folder() / FILE_NAME
    with _one_thread_at_a_time, closing(sqlite3.connect(path, timeout=30)) as database:
        if database.execute("PRAGMA user_version").fetchone() == (0,):
            database.executescript(_SCHEMA)
        with database:
            database.execute("BEGIN IMMEDIATE")
            yield database


def read(network: str, files: Iterable[str], background: Callable[[], str]) -> dict[str, Entry]:
    """The entries that are there, by the digest of the image's file.

    `background` is slow, so it is asked for only if an entry depends on it.
    """
    if not limit_bytes():
        return {}
    wanted = "network = ? AND file IN (SELECT value FROM json_each(?))"
    keys = (network, json.dumps(list(files)))
    try:
        with _transaction() as database:
            query = f"SELECT max(background) FROM entries WHERE {wanted}"
            (depends,) = database.execute(query, keys).fetchone()
        colour = background() if depends else ""
        with _transaction() as database:
            query = f"""SELECT id, file, background, fingerprint, data
                        FROM entries JOIN features USING (id)
                        WHERE {wanted} AND background IN ('', ?)"""
            rows = database.execute(query, (*keys, colour)).fetchall()
            database.execute(
                "UPDATE entries SET used = ? WHERE id IN (SELECT value FROM json_each(?))",
                (time.time(), json.dumps([row[0] for row in rows])),
            )
    except (sqlite3.Error, OSError) as error:
        _log.warning("The feature cache in %s cannot be read: %s", cache_folder(), error)
        return {}
    return {
        file: Entry(fingerprint, shown, np.frombuffer(data, np.float32))
        for _, file, shown, fingerprint, data in rows
    }


@contextmanager
def writing(network: str | None) -> Iterator[Callable[[str, Entry], None]]:
    """A function that adds a file's entry. With no network it adds none.

    They are written as they come, which overlaps the network's work and keeps that of a run which
    is interrupted. At the end the longest unused leave, until the cache is within its limit.
    """
    waiting: dict[str, Entry] = {}
    wanted = bool(network and limit_bytes())

    def add(file: str, entry: Entry) -> None:
        nonlocal wanted
        if wanted and len(waiting) >= _ENTRIES_AT_ONCE:
            wanted = _write(network, waiting, trim=False)
            waiting.clear()
        if wanted:
            waiting[file] = entry

    try:
        yield add
    finally:
        if waiting:
            _write(network, waiting, trim=True)


def _write(network: str | None, entries: dict[str, Entry], *, trim: bool) -> bool:
    """In two statements, since each one must wait for the interpreter among the busy threads."""
    now = time.time()
    keys = [(network, file, e.background, _disk_bytes(e), now) for file, e in entries.items()]
    data = [
        (network, file, e.background, e.fingerprint, e.features.data) for file, e in entries.items()
    ]
    rows = ", ".join(["(?, ?, ?, ?, ?)"] * len(entries))
    try:
        with _transaction() as database:
            database.execute(_ADD_ENTRIES.format(rows), list(chain(*keys)))
            database.execute(_ADD_FEATURES.format(rows), list(chain(*data)))
            if trim:
                database.execute(_TRIM, (limit_bytes(),))
    except (sqlite3.Error, OSError) as error:
        _log.warning("The feature cache in %s cannot be written: %s", cache_folder(), error)
        return False
    return True


def _disk_bytes(entry: Entry) -> int:
    return -(-entry.features.nbytes // _PAGE_BYTES) * _PAGE_BYTES + _INDEX_BYTES
