"""A form that is sent twice, by a double click or a browser's retry, does its work once.

Each form that a page draws has a random key. The first request with that key and those contents
does the work, and any other waits for it and gets the same answer, from whichever process.
A refusal is not remembered, so the form can be sent again.
"""

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import orjson
import sqlalchemy as sa
from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute
from sqlalchemy.orm import Session
from starlette.datastructures import FormData
from starlette.types import Message, Receive, Scope, Send

from popout.errors import ConflictError
from popout.storage.base import now
from popout.storage.tables.submissions import Submission
from popout.web.dependencies import FORM_LIMITS, account_id_of
from popout.web.templates import FORM_KEY

Run = Callable[[Send], Awaitable[None]]

REMEMBERED = timedelta(hours=1)
DOWNLOAD_REMEMBERED = timedelta(seconds=10)
"""A download leaves its page and its key in place, and a later click asks for a new file."""
LONGEST_WAIT_S = 120


class PageRoute(APIRoute):
    """The class of the dashboard's routes. It reads the form, before anything takes a turn."""

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        """This surrounds the request's transaction, so what is remembered has been committed."""
        run = partial(super().handle, scope, receive)
        if scope["method"] != "POST":
            return await run(send)
        request = Request(scope, receive)
        has_files = request.headers.get("content-type", "").startswith("multipart/")
        async with request.form(**FORM_LIMITS if has_files else {"max_fields": 2000}) as posted:
            request.state.posted = FormData([f for f in posted.multi_items() if f[0] != FORM_KEY])
            if FORM_KEY not in posted:
                return await run(send)
            response = await _once(request, _Sending.of(scope["path"], posted), run)
        return await response(scope, receive, send)


@dataclass(frozen=True)
class _Sending:
    """One form, with one set of contents."""

    secret: bytes
    """Only the browser can give this again. It is never stored."""

    @classmethod
    def of(cls, path: str, posted: FormData) -> _Sending:
        contents = [
            (name, value if isinstance(value, str) else (value.filename, value.size))
            for name, value in posted.multi_items()
        ]
        return cls(hashlib.sha256(ascii((path, contents)).encode()).digest())

    @property
    def key(self) -> str:
        return hashlib.sha256(b"key" + self.secret).hexdigest()

    def masked(self, text: bytes) -> bytes:
        """An answer may hold a new token or link, which the database must not. Twice undoes it."""
        pad = hashlib.shake_256(b"answer" + self.secret).digest(len(text))
        return (int.from_bytes(text) ^ int.from_bytes(pad)).to_bytes(len(text))

    def claim(self, db: Session) -> Submission | None:
        """The earlier request's record, or else None, and this is now the first."""
        live = sa.select(Submission).where(Submission.expires_at >= now())
        if earlier := db.scalar(live.filter_by(key=self.key)):
            return earlier
        db.execute(sa.delete(Submission).where(Submission.expires_at < now()))
        db.add(Submission(key=self.key, expires_at=now() + REMEMBERED))
        try:
            db.flush()
        except sa.exc.IntegrityError:
            db.rollback()
            return self.claim(db)
        return None

    def remember(self, db: Session, response: Response) -> None:
        head = orjson.dumps([response.status_code, response.headers.items()])
        lifetime = DOWNLOAD_REMEMBERED if "content-disposition" in response.headers else REMEMBERED
        answer = self.masked(head + b"\n" + response.body)
        own = sa.update(Submission).filter_by(key=self.key)
        db.execute(own.values(answer=answer, expires_at=now() + lifetime))

    def recall(self, answer: bytes) -> Response:
        head, _, body = self.masked(answer).partition(b"\n")
        status, headers = orjson.loads(head)
        response = Response(body, status)
        response.raw_headers = [(name.encode(), text.encode("latin-1")) for name, text in headers]
        return response

    def forget(self, db: Session) -> None:
        db.execute(sa.delete(Submission).filter_by(key=self.key))


async def _once(request: Request, sending: _Sending, run: Run) -> Response:
    state, account_id = request.app.state, await account_id_of(request)

    async def committed[T](work: Callable[[Session], T]) -> T:
        def transact() -> T:
            with state.storage.transaction() as db:
                return work(db)

        # Strangers share one account's turns, so they cannot crowd out trials.
        async with state.account_turns.take(account_id), state.database_turns:
            return await run_in_threadpool(transact)

    deadline = time.monotonic() + LONGEST_WAIT_S
    while earlier := await committed(sending.claim):
        if earlier.answer is not None:
            return sending.recall(earlier.answer)
        if time.monotonic() > deadline:
            raise ConflictError(
                "This was sent already, and has not finished. See whether it has been done "
                "before you fill it in again."
            )
        await asyncio.sleep(0.2)
    try:
        response = await _answer(run)
    except Exception:
        await committed(sending.forget)
        raise
    is_done = response.status_code < 400 and not hasattr(request.state, "failed")
    await committed(lambda db: sending.remember(db, response) if is_done else sending.forget(db))
    return response


async def _answer(run: Run) -> Response:
    messages: list[Message] = []

    async def keep(message: Message) -> None:
        messages.append(message)

    await run(keep)
    start, *pieces = messages
    response = Response(b"".join(piece.get("body", b"") for piece in pieces), start["status"])
    response.raw_headers = start["headers"]
    return response
