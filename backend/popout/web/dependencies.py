"""What handlers ask for: the settings, the database, and the server's own address."""

from collections.abc import AsyncIterator
from contextlib import nullcontext
from typing import Annotated, Any, cast

from fastapi import Depends, Path, Request
from fastapi.concurrency import contextmanager_in_threadpool, run_in_threadpool
from sqlalchemy.orm import Session

from popout.settings import Settings
from popout.storage.database import Storage

FORM_LIMITS: Any = {"max_files": 10_000, "max_fields": 500, "max_part_size": 2**17}
"""Of a form with files. Its other fields are held in memory."""
MAX_ID = 2**31 - 1
Id = Annotated[int, Path(ge=1, le=MAX_ID)]


async def _settings(request: Request) -> Settings:
    return cast(Settings, request.app.state.settings)


async def _storage(request: Request) -> Storage:
    return cast(Storage, request.app.state.storage)


async def account_id_of(request: Request) -> int | None:
    """Whose request this is, for sharing things out. It grants nothing."""
    return cast(int | None, await run_in_threadpool(request.app.state.identify, request))


async def _database(request: Request) -> AsyncIterator[Session]:
    # Requests wait their turn here, on the event loop. If they waited on the pool they would fill
    # the threads that those holding a connection need in order to finish.
    state, account_id = request.app.state, await account_id_of(request)
    async with (
        nullcontext() if account_id is None else state.account_turns.take(account_id),
        state.database_turns,
        contextmanager_in_threadpool(state.storage.transaction()) as db,
    ):
        yield db


def base_url(request: Request) -> str:
    """What links to this server start with."""
    return request.app.state.settings.public_url or str(request.base_url).rstrip("/")


def own_origins(request: Request) -> tuple[str, str]:
    """What a browser may call this server."""
    return base_url(request), str(request.base_url).rstrip("/")


async def _client_address(request: Request) -> str:
    return request.client.host if request.client else ""


ClientAddress = Annotated[str, Depends(_client_address)]


async def _password_turn(request: Request, address: ClientAddress) -> AsyncIterator[str]:
    async with request.app.state.password_turns.take(address):
        yield address


PasswordTurn = Annotated[str, Depends(_password_turn, scope="function")]
"""The client's address, once it may have a password hashed. That is slow, so list this before
whatever takes a turn in the database."""
AppSettings = Annotated[Settings, Depends(_settings)]
AppStorage = Annotated[Storage, Depends(_storage)]
"""For streamed responses and work in several transactions."""
Database = Annotated[Session, Depends(_database, scope="function")]
"""The request's transaction. It commits before the response is sent, or rolls back on an error."""
BaseUrl = Annotated[str, Depends(base_url)]
