"""Sending a streamed response at its reader's pace, while it is made at the server's.

What the reader has not yet taken waits in a temporary file. So an export gives up its database
connection once it is made, however slowly it is read.
"""

import asyncio
import os
import tempfile
from typing import ClassVar

from starlette.types import Message, Send

MAX_WAITING_BYTES = 2**30
"""In all of a process's files. Past it, a response is made only as fast as it is read."""
PATIENCE_S = 120
"""A reader that takes no piece for this long is cut off."""
_PIECE_BYTES = 2**18


class ReaderLostError(Exception):
    """The reader has gone, or was cut off."""


class ReadAhead:
    _bytes_in_all: ClassVar[int] = 0

    def __init__(self, send: Send) -> None:
        self._send = send
        self._file = tempfile.SpooledTemporaryFile(_PIECE_BYTES)  # noqa: SIM115
        self._written = self._sent = 0
        self._is_whole = False
        self._sender = asyncio.create_task(self._send_waiting())

    async def add(self, message: Message) -> None:
        body = message.get("body", b"")
        if self._sender.done() or ReadAhead._bytes_in_all + len(body) > MAX_WAITING_BYTES:
            await self._sender
            self._empty()
        self._file.seek(0, os.SEEK_END)
        self._file.write(body)
        self._written += len(body)
        ReadAhead._bytes_in_all += len(body)
        self._is_whole = not message.get("more_body")
        if self._sender.done():
            self._sender = asyncio.create_task(self._send_waiting())

    async def finish(self) -> None:
        """A response that was broken off is left unfinished, so that its reader can tell."""
        await self._sender
        if self._is_whole:
            await self._send({"type": "http.response.body"})

    def close(self) -> None:
        self._sender.cancel()
        ReadAhead._bytes_in_all -= self._written
        self._file.close()

    def _empty(self) -> None:
        ReadAhead._bytes_in_all -= self._written
        self._file.truncate(0)
        self._written = self._sent = 0

    async def _send_waiting(self) -> None:
        while self._sent < self._written:
            self._file.seek(self._sent)
            piece = self._file.read(_PIECE_BYTES)
            self._sent += len(piece)
            try:
                async with asyncio.timeout(PATIENCE_S):
                    await self._send(
                        {"type": "http.response.body", "body": piece, "more_body": True}
                    )
            except OSError as error:  # such as the timeout
                raise ReaderLostError from error
