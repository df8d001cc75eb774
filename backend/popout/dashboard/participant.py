"""The participant's page."""

from fastapi import APIRouter, Request
from fastapi.responses import HTMLResponse

from popout.api.taking_part import ClientAddress, LinkedStudy
from popout.sessions.starting import study_info
from popout.web.dependencies import Database
from popout.web.templates import render

# Browsers give their finest clock only to a page that is isolated from other origins.
_ISOLATED = {
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-embedder-policy": "require-corp",
}

router = APIRouter()


@router.get("/s/{code}")
def participant_page(
    study: LinkedStudy, request: Request, address: ClientAddress, db: Database
) -> HTMLResponse:
    page = render(
        request, "participant/page.html", study=study_info(db, study, address).model_dump()
    )
    page.headers.update(_ISOLATED)
    return page
