"""Sharing out what is scarce, so that nobody can take all of it."""

import asyncio
from collections.abc import AsyncIterator, Hashable
from contextlib import asynccontextmanager
from weakref import WeakValueDictionary


class Turns:
    """At most `total` at once, and at most `each` of those for one taker. The rest wait."""

    def __init__(self, *, total: int, each: int) -> None:
        self._all, self._each = asyncio.Semaphore(total), each
        self._own = WeakValueDictionary[Hashable, asyncio.Semaphore]()

    @asynccontextmanager
    async def take(self, taker: Hashable) -> AsyncIterator[None]:
        own = self._own.setdefault(taker, asyncio.Semaphore(self._each))
        async with own, self._all:
            yield
