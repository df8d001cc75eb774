"""A worker's sign of life, and its view of who else is alive."""

import logging
import secrets
import threading
import time
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path

import sqlalchemy as sa

from popout.jobs import service
from popout.jobs.attempts import DATABASE_FAULTS
from popout.storage.database import Storage
from popout.storage.tables.jobs import Queue, Worker

log = logging.getLogger(__name__)


class Heartbeat:
    """It has a thread of its own, so that nothing the worker waits for makes it look lost.

    `file` is touched at each beat that reaches the database, for a supervisor to watch.
    """

    def __init__(
        self, storage: Storage, queues: Sequence[Queue], timeout_s: float, file: Path | None = None
    ) -> None:
        self.id = secrets.token_hex(8)
        self._storage, self._queues, self._file = storage, list(queues), file
        self._timeout_s = timeout_s
        self._beat_at = self._present_since = -float("inf")
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._keep_beating, daemon=True)

    def start(self) -> None:
        with self._storage.transaction() as db:
            long_ago = service.database_time(db) - timedelta(days=1)
            db.execute(sa.delete(Worker).where(Worker.seen_at < long_ago))
        self.beat()
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join()

    def beat(self) -> None:
        with self._storage.transaction() as db:
            db.merge(Worker(id=self.id, queues=self._queues, seen_at=service.database_time(db)))
        if self._has_lapsed():
            self._present_since = time.monotonic()
        self._beat_at = time.monotonic()
        if self._file:
            self._file.touch()

    def has_lost(self, worker_id: str) -> bool:
        """After an outage of the database everyone looks lost, so the others get time to beat."""
        if worker_id in self._live() or self._has_lapsed():
            return False
        return time.monotonic() - self._present_since > self._timeout_s / 4

    def _has_lapsed(self) -> bool:
        return time.monotonic() - self._beat_at > self._timeout_s / 2

    def _live(self) -> list[str]:
        with self._storage.session() as db:
            return [worker.id for worker in service.live_workers(db, self._timeout_s)]

    def _keep_beating(self) -> None:
        while not self._stopping.wait(self._timeout_s / 8):
            try:
                self.beat()
            except (*DATABASE_FAULTS, sa.exc.DBAPIError, OSError) as error:
                log.warning("A heartbeat failed: %s", error, extra={"worker": self.id})
