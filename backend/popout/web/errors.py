"""One shape for every error: JSON for programs, and a page for a browser."""

import logging
from typing import Any
from urllib.parse import urlencode, urlsplit

import sqlalchemy as sa
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from popout import errors
from popout.web.alerts import alerts_of
from popout.web.dependencies import own_origins
from popout.web.templates import back_with, redirect, render
from popout_stimuli.errors import FieldError, InputError, LimitError, PopoutError

log = logging.getLogger(__name__)

_STATUSES: dict[type[Exception], int] = {
    errors.NotSignedInError: 401,
    errors.ForbiddenError: 403,
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    LimitError: 413,
    InputError: 422,
    errors.ThrottledError: 429,
    errors.UnavailableError: 503,
}
_CODES = {
    401: "not_signed_in",
    403: "forbidden",
    404: "not_found",
    405: "method_not_allowed",
    409: "conflict",
    413: "too_large",
    422: "invalid",
    429: "throttled",
    500: "server_error",
    503: "unavailable",
}
_TITLES = {403: "Not allowed", 404: "Not found", 413: "Too large", 429: "Too many tries"}
_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    429: {"Retry-After": "900"},
    503: {"Retry-After": "2"},
}


class Problem(BaseModel):
    code: str = Field(examples=["invalid"])
    message: str = Field(examples=["name: This is required"])
    fields: dict[str, str] = Field(
        description="What is wrong with each field at fault, by its dotted path.",
        examples=[{"name": "This is required"}],
    )


class ErrorOut(BaseModel):
    error: Problem


ERROR_RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": ErrorOut, "description": "The request was refused."},
    503: {"model": ErrorOut, "description": "The database is unavailable. Try again."},
}


def status_of(error: PopoutError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)


def error_response(
    request: Request, status: int, message: str, fields: dict[str, str] | None = None
) -> Response:
    if "text/html" in request.headers.get("accept", "") and not request.url.path.startswith(
        "/api/"
    ):
        return _error_page(request, status, _encodable(message), fields or {})
    problem = Problem(
        code=_CODES.get(status, "bad_request"),
        message=_encodable(message),
        fields={_encodable(path): _encodable(text) for path, text in (fields or {}).items()},
    )
    body = ErrorOut(error=problem).model_dump_json()
    return Response(body, status, _HEADERS.get(status), "application/json")


def _error_page(request: Request, status: int, message: str, fields: dict[str, str]) -> Response:
    request.state.failed = True  # which the status of a redirection does not say
    path, is_post = request.url.path, request.method == "POST"
    here = f"{path}?{request.url.query}".rstrip("?")
    if f"{path}/".startswith("/s/"):
        return render(request, "participant/bad_link.html", status, is_gone=status == 404)
    if status == 401 and is_post and request.headers.get("origin") in own_origins(request):
        # The browser still holds what it sent, files too, for as long as it stays at this address.
        return render(request, "shared/expired.html", status)
    if status == 401:
        return redirect(f"/sign-in?{urlencode({'next': '/' if is_post else here})}")
    if status == 405 and not is_post:  # the address at which a form was refused
        return redirect("/" + path.strip("/").rpartition("/")[0].lstrip("/\\"))
    if fields:
        message = _encodable("; ".join(map(str, alerts_of(fields, ()))))
    is_slip = status in (409, 422) or (status == 404 and is_post)
    if is_slip and (last := _last_page(request)) and (is_post or last != here):
        return back_with(last, message)
    title = _TITLES.get(status, "That could not be done")
    return render(request, "shared/error.html", status, title=title, message=message)


def _last_page(request: Request) -> str | None:
    """The page of this site that the browser was on."""
    referrer = urlsplit(request.headers.get("referer", ""))
    if f"{referrer.scheme}://{referrer.netloc}" not in own_origins(request):
        return None
    query = "&".join(part for part in referrer.query.split("&") if part != "saved")
    return f"/{referrer.path.lstrip('/')}?{query}".rstrip("?")


def _encodable(text: str) -> str:
    """Messages quote the input, which may hold half of a surrogate pair."""
    return text.encode(errors="replace").decode()


async def answer_error(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        # The first step of a location only says "body" or "query".
        error = FieldError.from_details(
            {**each, "loc": each["loc"][1:] or each["loc"]} for each in error.errors()
        )
    if isinstance(error, sa.exc.StatementError) and isinstance(error.orig, PopoutError):
        error = error.orig
    match error:
        case PopoutError():
            fields = error.fields if isinstance(error, FieldError) else None
            return error_response(request, status_of(error), str(error), fields)
        case HTTPException():
            response = error_response(request, error.status_code, str(error.detail))
            response.headers.update(error.headers or {})
            return response
        case ClientDisconnect():
            return error_response(request, 400, "The connection closed before the request ended.")
        case sa.exc.IntegrityError():
            log.warning("A change broke a constraint: %s", type(error.orig).__name__)
            return error_response(request, 409, "Another change got there first. Try again.")
        case sa.exc.DataError():
            return error_response(
                request, 422, "A value is out of range, or holds a NUL character."
            )
        case sa.exc.OperationalError() | sa.exc.InternalError() | sa.exc.TimeoutError():
            log.error("The database is unavailable: %s", getattr(error, "orig", error))
            return error_response(request, 503, "The database is unavailable or full. Try again.")
    raise error  # on to the last resort, after which the server logs it


async def _last_resort(request: Request, _: Exception) -> Response:
    return error_response(request, 500, "Popout failed on this request. The server's log says why.")


def handle_errors(app: FastAPI) -> None:
    for kind in (
        PopoutError,
        RequestValidationError,
        HTTPException,
        ClientDisconnect,
        sa.exc.StatementError,
        sa.exc.TimeoutError,
    ):
        app.add_exception_handler(kind, answer_error)
    app.add_exception_handler(Exception, _last_resort)
