"""An event loop for Windows that goes on listening.

Python's own closes the port for good if a client drops its connection before it is accepted
(CPython's issue 93821). The server then runs on, and no participant can reach it.
"""

import asyncio
import socket
import sys
from collections.abc import Awaitable, Callable
from typing import Any


async def next_connection[T](
    accept: Callable[[socket.socket], Awaitable[T]], listener: socket.socket
) -> T:
    """The first connection that can be accepted. A dropped one has several error codes."""
    while True:
        try:
            return await accept(listener)
        except OSError:
            if listener.fileno() < 0:
                raise
        await asyncio.sleep(0.001)  # so that a lasting fault does not take a whole core


if sys.platform == "win32":

    class _Proactor(asyncio.IocpProactor):
        def accept(self, listener: socket.socket) -> asyncio.Future[Any]:
            return asyncio.ensure_future(next_connection(super().accept, listener))

    def new_loop() -> asyncio.AbstractEventLoop:
        return asyncio.ProactorEventLoop(_Proactor())
