"""The dashboard's export tab."""

from fastapi import APIRouter, Request, Response

from popout.accounts.access import CurrentAccount
from popout.exports import service
from popout.exports.api import Chosen, Snapshot
from popout.exports.frames import download
from popout.exports.options import Layout
from popout.imports.stored import imported_count
from popout.studies.access import ReadableStudy
from popout.trials.query import sessions_of
from popout.web.dependencies import Database
from popout.web.templates import render

router = APIRouter(prefix="/studies/{study_id}/export")


@router.get("")
def export_page(request: Request, study: ReadableStudy, db: Database) -> Response:
    return render(
        request,
        "transfer/export.html",
        study=study,
        offers=service.offers,
        has_real=bool(imported_count(db, study.id) or sessions_of(db, study, "real")),
        has_simulated=bool(sessions_of(db, study, "simulated")),
    )


@router.get("/{layout}")
def export_download(
    study: ReadableStudy,
    layout: Layout,
    options: Chosen,
    account: CurrentAccount,
    db: Database,
    snapshot: Snapshot,
) -> Response:
    made = service.export(db, snapshot, account, study.id, layout, options)
    return download(made.content, made.filename)
