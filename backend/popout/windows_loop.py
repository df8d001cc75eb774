"""An event loop for Windows that goes on listening.

Python's own closes the port for good if a client drops its connection before it is accepted
(CPython's issue 93821). The server then runs on, and no participant can reach it.
"""

import asyncio
import socket
import sys
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any, TypeVar

T = TypeVar("T")

_NETWORK_NAME_DELETED = 64


async def next_connection(accept: Callable[[], Awaitable[T]]) -> T:
    """The first connection whose client is still there."""
    while True:
        try:
            return await accept()
        except OSError as error:
            code = getattr(error, "winerror", None)
            if code != _NETWORK_NAME_DELETED and not isinstance(error, ConnectionResetError):
                raise


if sys.platform == "win32":

    class _Proactor(asyncio.IocpProactor):
        def accept(self, listener: socket.socket) -> asyncio.Future[Any]:
            return asyncio.ensure_future(next_connection(partial(super().accept, listener)))

    def new_loop() -> asyncio.AbstractEventLoop:
        return asyncio.ProactorEventLoop(_Proactor())
