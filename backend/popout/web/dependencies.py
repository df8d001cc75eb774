"""What handlers ask for: the settings, the database, and the server's own address."""

from collections.abc import AsyncIterator
from typing import Annotated, cast

from fastapi import Depends, Path, Request
from fastapi.concurrency import contextmanager_in_threadpool
from sqlalchemy.orm import Session

from popout.settings import Settings
from popout.storage.database import Storage

MAX_FILES = 10_000
MAX_ID = 2**31 - 1
Id = Annotated[int, Path(ge=1, le=MAX_ID)]


async def _settings(request: Request) -> Settings:
    return cast(Settings, request.app.state.settings)


async def _storage(request: Request) -> Storage:
    return cast(Storage, request.app.state.storage)


async def _database(request: Request) -> AsyncIterator[Session]:
    # Requests wait their turn here, on the event loop. If they waited on the pool they would fill
    # the threads that those holding a connection need in order to finish.
    state = request.app.state
    async with (
        state.database_turns,
        contextmanager_in_threadpool(state.storage.transaction()) as db,
    ):
        yield db


def base_url(request: Request) -> str:
    """What links to this server start with."""
    return request.app.state.settings.public_url or str(request.base_url).rstrip("/")


def _client_address(request: Request) -> str:
    return request.client.host if request.client else ""


ClientAddress = Annotated[str, Depends(_client_address)]
AppSettings = Annotated[Settings, Depends(_settings)]
AppStorage = Annotated[Storage, Depends(_storage)]
"""For streamed responses and work in several transactions."""
Database = Annotated[Session, Depends(_database, scope="function")]
"""The request's transaction. It commits before the response is sent, or rolls back on an error."""
BaseUrl = Annotated[str, Depends(base_url)]
