"""The route that saves trials. It is nearly every request, so it does its own parsing."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import orjson
from cachetools import LRUCache
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import TypeAdapter

from popout.paradigms.records import TrialRecord
from popout.sessions.assignments import Assignment, assignment_of
from popout.sessions.protocol import MAX_UPLOAD_TRIALS, Receipt, Status
from popout.sessions.running import locked_session, status_with_place
from popout.sessions.saving import Upload
from popout.sessions.scoring import judge
from popout.sessions.tokens import bearer_token, find_token
from popout.sessions.writer import Writer
from popout.storage.database import Storage
from popout.storage.tables.sessions import StudySession
from popout.studies.designs import DESIGNS
from popout_stimuli.errors import InputError, LimitError

ASSIGNMENT_CACHE_BYTES = 256 * 2**20


def _inlined(schema: Any, definitions: dict[str, Any]) -> Any:
    """FastAPI collects definitions only for the bodies that it parses itself."""
    match schema:
        case {"$ref": str(path)}:
            return _inlined(definitions[path.rpartition("/")[2]], definitions)
        case dict():
            return {key: _inlined(part, definitions) for key, part in schema.items()}
        case list():
            return [_inlined(part, definitions) for part in schema]
    return schema


_RECORD = TypeAdapter(TrialRecord).json_schema()
_TRIAL = _inlined(_RECORD, _RECORD.pop("$defs"))
_BODY = {
    "type": "object",
    "required": ["trials"],
    "properties": {"trials": {"type": "array", "items": _TRIAL, "maxItems": MAX_UPLOAD_TRIALS}},
}


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    app.state.writer = Writer(app.state.storage)
    app.state.assignments = LRUCache[str, Assignment](
        ASSIGNMENT_CACHE_BYTES, getsizeof=lambda assignment: 4096 + assignment.plan.rows.nbytes
    )
    app.state.design_evictions = DESIGNS.evictions
    yield
    await app.state.writer.close()


router = APIRouter(tags=["Taking part"], lifespan=_lifespan)


@router.post(
    "/session/trials",
    response_model=Receipt,
    openapi_extra={
        "requestBody": {"required": True, "content": {"application/json": {"schema": _BODY}}}
    },
)
async def save_trials(request: Request) -> Response:
    """Store trial records, in the order they were run. Sending one again changes nothing.

    A record that is not valid is listed under `refused`, and holds up no other.
    """
    state, token = request.app.state, bearer_token(request)
    if state.design_evictions != DESIGNS.evictions:  # or these would keep every design in memory
        state.design_evictions = DESIGNS.evictions
        state.assignments.clear()
    assignment = state.assignments.get(token)
    if assignment is None:
        async with state.database_turns:
            assignment, lasts = await run_in_threadpool(_look_up, state.storage, token)
        if lasts:
            state.assignments[token] = assignment
    await state.writer.next_group()
    trials = [judge(assignment, sent) for sent in _sent_trials(await request.body())]
    receipt = await state.writer.save(Upload(assignment, trials))
    if receipt["status"] == "full":
        async with state.database_turns:
            receipt["status"] = await run_in_threadpool(_seek_place, state.storage, assignment)
    return Response(orjson.dumps(receipt), media_type="application/json")


def _look_up(storage: Storage, secret: str) -> tuple[Assignment, bool]:
    """With whether the token lasts. One that came through a link may end at any moment."""
    with storage.session() as db:
        token = find_token(db, secret)
        return assignment_of(db, db.get_one(StudySession, token.session_id)), token.link_id is None


def _seek_place(storage: Storage, assignment: Assignment) -> Status:
    with storage.transaction() as db:
        return status_with_place(db, *locked_session(db, assignment.session_id))


def _sent_trials(body: bytes) -> list[Any]:
    try:
        trials = _parsed(body)["trials"]
    except ValueError, RecursionError, KeyError, TypeError:
        trials = None
    if not isinstance(trials, list):
        raise InputError('The body should be JSON such as {"trials": [...]}.')
    if len(trials) > MAX_UPLOAD_TRIALS:
        raise LimitError(
            f"That is {len(trials):,} trials; send at most {MAX_UPLOAD_TRIALS} at once."
        )
    return trials


def _parsed(body: bytes) -> Any:
    try:
        return orjson.loads(body)
    except orjson.JSONDecodeError:
        # This is slower, but takes half a surrogate pair, which then fails its own trial only.
        return json.loads(body)
