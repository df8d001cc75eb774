"""The route that saves trials. It is nearly every request, so it does its own parsing."""

import json
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from typing import Any

import orjson
from cachetools import LRUCache
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.routing import APIRoute

from popout.sessions.protocol import MAX_UPLOAD_TRIALS, Receipt
from popout.sessions.saving import Upload
from popout.sessions.scoring import judge
from popout.sessions.seats import Seat, bearer_token, find_seat
from popout.sessions.writer import Writer
from popout.storage.database import Storage
from popout_stimuli.errors import InputError, LimitError

SEAT_CACHE_BYTES = 256 * 2**20
_BODY = {
    "type": "object",
    "required": ["trials"],
    "properties": {"trials": {"type": "array", "items": {}, "maxItems": MAX_UPLOAD_TRIALS}},
}


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.writer = Writer(app.state.storage)
    app.state.seats = LRUCache[str, Seat](
        SEAT_CACHE_BYTES, getsizeof=lambda seat: 4096 + seat.plan.rows.nbytes
    )
    yield
    await app.state.writer.close()


class _DirectRoute(APIRoute):
    """Documented like any route, and called without FastAPI's search for arguments."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        return self.endpoint


router = APIRouter(tags=["Taking part"], lifespan=_lifespan, route_class=_DirectRoute)


@router.post(
    "/session/trials",
    response_model=Receipt,
    openapi_extra={
        "requestBody": {"required": True, "content": {"application/json": {"schema": _BODY}}}
    },
)
async def save_trials(request: Request) -> Response:
    """Store trial records, in the order they were run. Sending one again changes nothing."""
    state, token = request.app.state, bearer_token(request)
    seat = state.seats.get(token)
    if seat is None:
        async with state.database_turns:
            seat = state.seats[token] = await run_in_threadpool(_find_seat, state.storage, token)
    trials = [judge(seat, sent) for sent in _sent_trials(await request.body())]
    receipt = await state.writer.save(Upload(seat, trials))
    return Response(orjson.dumps(receipt), media_type="application/json")


def _find_seat(storage: Storage, token: str) -> Seat:
    with storage.session() as db:
        return find_seat(db, token)


def _sent_trials(body: bytes) -> list[Any]:
    try:
        # Unlike orjson, this takes half a surrogate pair, which then fails its own trial only.
        trials = json.loads(body)["trials"]
    except (ValueError, RecursionError, KeyError, TypeError):
        trials = None
    if not isinstance(trials, list):
        raise InputError('The body should be JSON such as {"trials": [...]}.')
    if len(trials) > MAX_UPLOAD_TRIALS:
        raise LimitError(
            f"That is {len(trials):,} trials; send at most {MAX_UPLOAD_TRIALS} at once."
        )
    return trials
