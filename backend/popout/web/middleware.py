"""What surrounds every request: a limit on its size, security headers, and a line in the log.

It is plain ASGI, in one layer, because it also surrounds every trial that is saved.
"""

import logging
import time
from collections.abc import Callable

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

log = logging.getLogger("popout.requests")

API_PREFIX = "/api/v1"
MB = 2**20
ANONYMOUS_LIMIT = 4 * MB
IN_MEMORY_LIMIT = 32 * MB

_HEADERS = (
    (
        b"content-security-policy",
        b"default-src 'self'; img-src 'self' data: blob:; object-src 'none'; base-uri 'none'; "
        b"form-action 'self'; frame-ancestors 'none'",
    ),
    (b"x-content-type-options", b"nosniff"),
    # Links that carry a secret stay out of other sites' logs.
    (b"referrer-policy", b"same-origin"),
    (b"cache-control", b"no-store"),
)


class Guard:
    def __init__(self, app: ASGIApp, is_signed_in: Callable[[Request], bool]) -> None:
        self.app, self._is_signed_in = app, is_signed_in

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started = time.perf_counter()
        received, limit = 0, ANONYMOUS_LIMIT

        async def receive_within_limit() -> Message:
            nonlocal received, limit
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                limit = await _raised_limit(Request(scope), received, self._is_signed_in)
            return message

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = message.get("headers", ())
                own = {name for name, _ in headers}
                message["headers"] = [*headers, *(h for h in _HEADERS if h[0] not in own)]
                _log(scope, message["status"], started)
            await send(message)

        await self.app(scope, receive_within_limit, send_with_headers)


async def _raised_limit(
    request: Request, received: int, is_signed_in: Callable[[Request], bool]
) -> int:
    """Only an account may send more than a little. Uploads go to disk, so they may be largest."""
    is_upload = request.headers.get("content-type", "").startswith("multipart/form-data")
    limit, whose = ANONYMOUS_LIMIT, "a request that is not signed in"
    if await run_in_threadpool(is_signed_in, request):
        limit, whose = IN_MEMORY_LIMIT, "a request that is not a file upload"
        if is_upload:
            limit = request.app.state.settings.max_upload_mb * MB
            whose = "an upload (POPOUT_MAX_UPLOAD_MB)"
    if max(received, int(request.headers.get("content-length", 0))) > limit:
        # FastAPI lets no other exception out of its reading of the body.
        raise HTTPException(413, f"This is over the limit of {limit // MB} MB for {whose}.")
    return limit


def _log(scope: Scope, status: int, started: float) -> None:
    """Log the route's pattern. The address itself may hold a token or a recruiter's ID."""
    level = logging.INFO if status >= 400 else logging.DEBUG
    if log.isEnabledFor(level):
        prefix = API_PREFIX if scope["path"].startswith(f"{API_PREFIX}/") else ""
        route = prefix + scope["route"].path if "route" in scope else "(no route)"
        elapsed_ms = round(1000 * (time.perf_counter() - started))
        fields = {"method": scope["method"], "route": route, "status": status, "ms": elapsed_ms}
        log.log(level, "%(method)s %(route)s %(status)d %(ms)d ms", fields, extra=fields)
