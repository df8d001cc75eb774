"""Group commit: one thread stores whatever has arrived since its last transaction began."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import sqlalchemy as sa

from popout.sessions.saving import Upload, store_uploads
from popout.storage.database import Storage

# A transaction costs far more than a trial. Spacing them out makes each carry many, so the time
# from one to the next grows with the uploads in the last. A lone upload does not wait.
INTERVAL_AN_UPLOAD_S, LONGEST_INTERVAL_S = 0.01, 0.05
MAX_GROUP = 500

Answer = asyncio.Future[dict[str, Any]]


class Writer:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._waiting: list[tuple[Upload, Answer]] = []
        self._draining: asyncio.Task[None] | None = None
        self._gathering = asyncio.Event()
        # Its own thread, so that slow requests that fill the shared pool never hold up a trial.
        self._thread = ThreadPoolExecutor(1, "trial-writer")

    async def next_group(self) -> None:
        """Wait until an upload could next be stored. On a quiet server that is at once.

        Uploads that are checked one after another cost far less than each would on arrival, when
        the processor's caches have gone cold. They reach the database no later.
        """
        if self._draining and not self._draining.done():
            await self._gathering.wait()

    def save(self, upload: Upload) -> Answer:
        """The receipt, once the upload is committed."""
        answer: Answer = asyncio.get_running_loop().create_future()
        self._waiting.append((upload, answer))
        if self._draining is None or self._draining.done():
            self._draining = asyncio.create_task(self._drain())
        return answer

    async def close(self) -> None:
        if self._draining:
            await self._draining
        self._thread.shutdown()

    async def _drain(self) -> None:
        loop = asyncio.get_running_loop()
        while self._waiting:
            started = loop.time()
            self._gathering.clear()
            group, self._waiting = self._waiting[:MAX_GROUP], self._waiting[MAX_GROUP:]
            uploads = [upload for upload, _ in group]
            outcomes = await loop.run_in_executor(self._thread, self._commit, uploads)
            for (_, answer), outcome in zip(group, outcomes, strict=True):
                if answer.cancelled():
                    continue
                if isinstance(outcome, Exception):
                    answer.set_exception(outcome)
                else:
                    answer.set_result(outcome)
            if len(self._waiting) < MAX_GROUP:
                interval_s = min(INTERVAL_AN_UPLOAD_S * len(group), LONGEST_INTERVAL_S)
                await asyncio.sleep(started + interval_s - loop.time())
            self._gathering.set()
            await asyncio.sleep(0)  # in which those who waited add their uploads

    def _commit(self, uploads: list[Upload]) -> Sequence[dict[str, Any] | Exception]:
        try:
            with self._storage.engine.begin() as db:
                return store_uploads(db, uploads)
        except Exception as error:
            # The database is down or full for everyone. Any other fault may be one upload's alone.
            if len(uploads) == 1 or isinstance(
                error, sa.exc.OperationalError | sa.exc.TimeoutError
            ):
                return [error] * len(uploads)
        return [self._commit([upload])[0] for upload in uploads]
