"""The participant's routes, but for saving trials. `protocol` describes them."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing
from typing import Annotated, cast

from fastapi import APIRouter, Depends, FastAPI, Path, Request, Response

from popout.erasure import withdraw
from popout.sessions import running, starting
from popout.sessions.assignments import Assignment, bearer_token, find_assignment
from popout.sessions.images import BlockImages
from popout.sessions.protocol import (
    Closed,
    Closing,
    Exit,
    Run,
    RunRequest,
    Started,
    StartRequest,
    StudyInfo,
    TurnedAway,
)
from popout.sessions.recruiters import RefusedError, way_back
from popout.storage.tables.studies import Study
from popout.studies.invitation import recruiting_of
from popout.web.dependencies import AppStorage, Database
from popout.web.errors import ErrorOut, Problem


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    with closing(BlockImages(app.state.storage)) as app.state.block_images:
        yield


def _linked_study(code: str, db: Database) -> Study:
    return starting.find_study(db, code)


def _own_assignment(request: Request, db: Database) -> Assignment:
    return find_assignment(db, bearer_token(request))


async def _images(request: Request) -> BlockImages:
    return cast(BlockImages, request.app.state.block_images)


LinkedStudy = Annotated[Study, Depends(_linked_study)]
OwnAssignment = Annotated[Assignment, Depends(_own_assignment)]
Images = Annotated[BlockImages, Depends(_images)]

router = APIRouter(tags=["Taking part"], lifespan=_lifespan)


@router.get("/participate/{code}")
def describe_to_participant(study: LinkedStudy, db: Database) -> StudyInfo:
    """What the participant's page shows before consent."""
    return starting.study_info(db, study)


@router.post("/participate/{code}/sessions", response_model=Started)
def start_session(study: LinkedStudy, body: StartRequest, db: Database) -> Started | Response:
    """Record consent and start a session, or find the one that this person has."""
    try:
        return Started(token=starting.start(db, study, body))
    except RefusedError as error:
        refusal = ErrorOut(error=Problem(code=error.reason, message=str(error), fields={}))
        return Response(refusal.model_dump_json(), 409, media_type="application/json")


@router.post("/participate/{code}/exit")
def turn_away(study: LinkedStudy, body: TurnedAway) -> Exit:
    """The way back for someone who will not start. Nothing is stored."""
    recruiting = recruiting_of(study)
    return Exit() if body.key else way_back(recruiting, recruiting.entry, body.reason)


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
    return Response(images.bundle(assignment, block), media_type="application/octet-stream")


@router.post("/session/close")
def close_session(assignment: OwnAssignment, body: Closing, db: Database) -> Closed:
    """Compare counts. The completion code comes only once the server holds every trial."""
    return running.close(db, assignment, body.counts)


@router.post("/session/withdraw")
def withdraw_session(assignment: OwnAssignment, db: Database) -> Exit:
    """Erase this participant's data."""
    return running.exit_of(db, withdraw(db, assignment.session_id)) or Exit()
