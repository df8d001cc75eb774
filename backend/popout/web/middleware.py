"""What surrounds every request: a limit on its size, security headers, and a line in the log.

It is plain ASGI, in one layer, because it also surrounds every trial that is saved.
"""

import logging
import time
from collections.abc import Iterable
from typing import Any

from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from popout.web.bodies import LimitedBody
from popout.web.errors import answer_error
from popout.web.read_ahead import ReadAhead, ReaderLostError

log = logging.getLogger("popout.requests")

API_PREFIX = "/api/v1"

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
    """`shortcuts` are routes of the API that take the request alone, and have no parameters.

    They are called from here, as the framework's further layers cost more than saving a trial.
    """

    def __init__(self, app: ASGIApp, shortcuts: Iterable[Any]) -> None:
        self.app = app
        self._shortcuts = {
            (method, API_PREFIX + route.path): route
            for route in shortcuts
            for method in route.methods
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        started = time.perf_counter()
        stream: ReadAhead | None = None

        async def send_with_headers(message: Message) -> None:
            nonlocal stream
            if message["type"] == "http.response.start":
                headers = message.get("headers", ())
                own = {name for name, _ in headers}
                message["headers"] = [*headers, *(h for h in _HEADERS if h[0] not in own)]
                _log(scope, message["status"], started)
            elif stream is None and message.get("more_body"):
                stream = ReadAhead(send)
            await (stream.add if stream else send)(message)

        app = self.app
        if route := self._shortcuts.get((scope["method"], scope["path"])):
            scope["route"], app = route, _call_endpoint
        try:
            await app(scope, LimitedBody(scope, receive), send_with_headers)
            if stream:
                await stream.finish()
        except ReaderLostError:
            log.info("A download was not read to its end")
        finally:
            if stream:
                stream.close()


async def _call_endpoint(scope: Scope, receive: Receive, send: Send) -> None:
    request = Request(scope, receive)
    try:
        response = await scope["route"].endpoint(request)
    except Exception as error:
        response = await answer_error(request, error)
    await response(scope, receive, send)


def _log(scope: Scope, status: int, started: float) -> None:
    """Log the route's pattern. The address itself may hold a token or a recruiter's ID."""
    level = logging.INFO if status >= 400 else logging.DEBUG
    if log.isEnabledFor(level):
        prefix = API_PREFIX if scope["path"].startswith(f"{API_PREFIX}/") else ""
        route = prefix + scope["route"].path if "route" in scope else "(no route)"
        elapsed_ms = round(1000 * (time.perf_counter() - started))
        fields = {"method": scope["method"], "route": route, "status": status, "ms": elapsed_ms}
        log.log(level, "%(method)s %(route)s %(status)d %(ms)d ms", fields, extra=fields)
