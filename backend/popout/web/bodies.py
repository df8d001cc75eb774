"""How much each route may be sent. This is checked as a body arrives, before it is parsed."""

import re
from dataclasses import dataclass
from functools import cache

import numpy as np
from fastapi import Request
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive, Scope

from popout.web.dependencies import account_id_of

KB, MB = 2**10, 2**20


@dataclass(frozen=True, kw_only=True)
class BodyLimit:
    size: int = 64 * KB
    values: int = 2000
    """In JSON. Each may take a hundred times its size to parse, and more again to refuse."""
    pairs: int = 0
    """Lists of two strings, such as a study's listed pairs, that do not count as values."""
    files: int | None = 0
    """The size of a form with files, which go to disk. None stands for `POPOUT_MAX_UPLOAD_MB`."""
    is_public: bool = False
    """Whether someone with no account may send more than the usual size."""


USUAL = BodyLimit()
_STUDY = r"/studies/\{study_id\}"
LARGER = {
    r"POST /session/trials": BodyLimit(size=4 * MB, values=200_000, is_public=True),
    r"POST /participate/\{code\}/sessions": BodyLimit(size=256 * KB, is_public=True),
    rf"POST /studies|PATCH {_STUDY}": BodyLimit(size=32 * MB, values=20_000, pairs=1_000_000),
    rf"POST /studies/(new|from-file)|POST {_STUDY}/settings(/about)?": BodyLimit(
        size=MB, files=64 * MB
    ),
    rf"POST {_STUDY}/recruiting(/texts)?": BodyLimit(size=4 * MB),
    rf"POST {_STUDY}/analyses(/new/\{{name\}})?": BodyLimit(size=256 * KB, values=12_000),
    r"POST /stimulus-sets/\{stimulus_set_id\}/(tables|add-table)": BodyLimit(files=64 * MB),
    rf"POST /(stimulus-sets|renders)(/new)?|POST {_STUDY}/imports?": BodyLimit(files=None),
}
"""The routes that need more than is usual, with or without the API's prefix."""


@cache
def limit_of(method: str, path: str) -> BodyLimit:
    route = f"{method} {path}"
    return next((limit for routes, limit in LARGER.items() if re.fullmatch(routes, route)), USUAL)


class LimitedBody:
    """A request's `receive`. It raises `HTTPException`, since FastAPI lets no other through."""

    def __init__(self, scope: Scope, receive: Receive) -> None:
        self._scope, self._receive = scope, receive
        self._limit: BodyLimit | None = None
        self._received = 0
        self._allowed = USUAL.size
        self._is_files = False
        self._pieces: list[bytes] = []

    async def __call__(self) -> Message:
        if self._limit is None:  # the route is known by the time that it asks for the body
            path = getattr(self._scope.get("route"), "path", "")
            self._limit = limit_of(self._scope["method"], path)
            headers = dict(self._scope["headers"])
            is_multipart = headers.get(b"content-type", b"").startswith(b"multipart/form-data")
            self._is_files = is_multipart and self._limit.files != 0
            await self._admit(self._limit, int(headers.get(b"content-length", 0)))
        message = await self._receive()
        piece = message.get("body", b"")
        self._received += len(piece)
        await self._admit(self._limit, self._received)
        if not self._is_files:
            self._pieces.append(piece)
            if not message.get("more_body"):
                body, self._pieces = b"".join(self._pieces), []
                _check_values(body, self._limit)
        return message

    async def _admit(self, limit: BodyLimit, size: int) -> None:
        if size <= self._allowed:
            return
        request, allowed, what = Request(self._scope), limit.size, "this request"
        if self._is_files and limit.files:
            allowed = limit.files
        elif self._is_files:
            allowed = request.app.state.settings.max_upload_mb * MB
            what = "an upload (POPOUT_MAX_UPLOAD_MB)"
        if size > allowed:
            named = f"{allowed // MB} MB" if allowed >= MB else f"{allowed // KB} KB"
            raise HTTPException(413, f"This is over the limit of {named} for {what}.")
        if not limit.is_public and await account_id_of(request) is None:
            raise HTTPException(
                401, f"Sign in, or send an API token, to send over {USUAL.size // KB} KB."
            )
        self._allowed = allowed


def _check_values(body: bytes, limit: BodyLimit) -> None:
    if len(body) <= limit.values:
        return
    outline = _outline(body)
    pairs = min(outline.count(b'[","]'), limit.pairs)
    if sum(map(outline.count, b",[{")) - 3 * pairs > limit.values:
        besides = f", besides {limit.pairs:,} listed pairs" if limit.pairs else ""
        raise HTTPException(
            413, f"This is over the limit of {limit.values:,} values for this request{besides}."
        )


def _outline(body: bytes) -> bytes:
    """JSON without its spaces, and with each string cut down to one quotation mark."""
    if b"\0" in body:  # UTF-16, which Python reads too, and where any character may hold a quote
        return body
    codes = np.frombuffer(body.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    is_in_string = np.logical_xor.accumulate(codes == ord('"'))
    return codes[~is_in_string].tobytes().translate(None, b" \t\r\n")
