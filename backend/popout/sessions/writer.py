"""Group commit: one thread stores whatever has arrived since its last transaction began."""

import asyncio
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import sqlalchemy as sa

from popout.sessions.saving import Upload, store_uploads
from popout.storage.database import Storage

# A transaction costs far more than a trial. Under load, spacing them out makes each carry many;
# a lone upload does not wait.
COMMIT_INTERVAL_S = 0.025
MAX_GROUP = 500

Answer = asyncio.Future[dict[str, Any]]


class Writer:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._waiting: list[tuple[Upload, Answer]] = []
        self._draining: asyncio.Task[None] | None = None
        # Its own thread, so that slow requests that fill the shared pool never hold up a trial.
        self._thread = ThreadPoolExecutor(1, "trial-writer")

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
                await asyncio.sleep(started + COMMIT_INTERVAL_S - loop.time())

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
