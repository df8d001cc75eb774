"""The participant's routes, but for saving trials. `protocol` describes them."""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager, closing
from typing import Annotated, Any, cast

from fastapi import APIRouter, Depends, FastAPI, Path, Request, Response
from fastapi.routing import APIRoute

from popout.erasure import withdraw_with_token
from popout.errors import NotFoundError
from popout.sessions import arrivals, running, sources, starting
from popout.sessions.assignments import Assignment, assignment_of, find_assignment
from popout.sessions.images import BlockImages
from popout.sessions.protocol import (
    Arrival,
    Browser,
    Closed,
    Closing,
    Exit,
    Run,
    RunRequest,
    Standing,
    Started,
    StartRequest,
    StudyInfo,
    TurnedAway,
    Welcome,
)
from popout.sessions.recruiters import RefusedError
from popout.sessions.tokens import bearer_token, find_token, link_of
from popout.storage.tables.sessions import SessionToken, StudySession
from popout.storage.tables.studies import Study
from popout.web.dependencies import AppStorage, Database
from popout.web.errors import ErrorOut, Problem


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    with closing(BlockImages(app.state.storage)) as app.state.block_images:
        forgetting = asyncio.create_task(sources.keep_forgetting(app.state.storage))
        yield
        forgetting.cancel()


def _linked_study(code: str, db: Database) -> Study:
    return starting.find_study(db, code)


def _own_token(request: Request, db: Database) -> SessionToken:
    return find_token(db, bearer_token(request))


OwnToken = Annotated[SessionToken, Depends(_own_token)]


def _own_assignment(token: OwnToken, db: Database) -> Assignment:
    return assignment_of(db, db.get_one(StudySession, token.session_id))


async def _address(request: Request) -> str:
    return request.client.host if request.client else ""


async def _images(request: Request) -> BlockImages:
    return cast(BlockImages, request.app.state.block_images)


ClientAddress = Annotated[str, Depends(_address)]
LinkedStudy = Annotated[Study, Depends(_linked_study)]
OwnAssignment = Annotated[Assignment, Depends(_own_assignment)]
Images = Annotated[BlockImages, Depends(_images)]


class _RefusingRoute(APIRoute):
    """A refusal's code is its reason, which names a screen of the page."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def handle(request: Request) -> Response:
            try:
                return await handler(request)
            except RefusedError as error:
                refusal = ErrorOut(error=Problem(code=error.reason, message=str(error), fields={}))
                return Response(refusal.model_dump_json(), 409, media_type="application/json")

        return handle


router = APIRouter(tags=["Taking part"], lifespan=_lifespan, route_class=_RefusingRoute)


@router.get("/participate/{code}")
def describe_to_participant(study: LinkedStudy, address: ClientAddress, db: Database) -> StudyInfo:
    """What the participant's page shows before consent."""
    return starting.study_info(db, study, address)


@router.post("/participate/{code}/arrival")
def welcome(study: LinkedStudy, body: Arrival, address: ClientAddress, db: Database) -> Welcome:
    """Find this person's session, or say whether they could start one, storing nothing."""
    return starting.welcome(db, study, body, address)


@router.post("/participate/{code}/sessions")
def start_session(
    study: LinkedStudy, body: StartRequest, address: ClientAddress, db: Database
) -> Started:
    """Record consent and start a session, or find the one that this person has."""
    return Started(token=starting.start(db, study, body, address))


@router.post("/participate/{code}/exit")
def turn_away(study: LinkedStudy, body: TurnedAway, db: Database) -> Exit:
    """The way back for someone who will not start. Nothing is stored."""
    return arrivals.turn_away(db, study, body)


@router.post("/session/standing")
def session_standing(token: OwnToken, body: Browser, db: Database) -> Standing:
    """Whether the session is over, and whether this token may erase it."""
    return running.standing(db, token, body.client_key)


@router.post("/session/runs")
def begin_run(assignment: OwnAssignment, body: RunRequest, db: Database, images: Images) -> Run:
    """Take a run number for this page load, with the plan and the trials so far."""
    return running.begin_run(db, assignment, images.stimuli(assignment.stimulus_set_id), body)


@router.get(
    "/session/blocks/{block}/images",
    response_class=Response,
    responses={200: {"content": {"application/octet-stream": {}}}},
)
def download_block(
    block: Annotated[int, Path(ge=0)], request: Request, storage: AppStorage, images: Images
) -> Response:
    """For each of the block's images, a little-endian uint32 length and then a PNG."""
    with storage.session() as db:  # let go before encoding, which can take seconds
        assignment = find_assignment(db, bearer_token(request))
        session = db.get_one(StudySession, assignment.session_id)
        if block >= running.open_blocks(assignment, session):
            raise NotFoundError(f"This session has no block {block} for now.")
    return Response(images.bundle(assignment, block), media_type="application/octet-stream")


@router.post("/session/close")
def close_session(
    assignment: OwnAssignment, token: OwnToken, body: Closing, db: Database
) -> Closed:
    """Compare counts. The completion code comes only once the server holds the whole plan."""
    return running.close(db, assignment, body.counts, link_of(db, token))


@router.post("/session/leave")
def leave_session(assignment: OwnAssignment, token: OwnToken, db: Database) -> Exit:
    """End the session because the screen will not do. It takes the right to withdraw."""
    return running.leave(db, assignment, token)


@router.post("/session/withdraw")
def withdraw_session(token: OwnToken, db: Database) -> Exit:
    """Erase this participant's data. A recruiter's ID or an editor's link gives no such right."""
    return withdraw_with_token(db, token)
