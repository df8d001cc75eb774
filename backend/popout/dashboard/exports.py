"""The dashboard's export tab."""

from fastapi import APIRouter, Request, Response

from popout.accounts.access import CurrentAccount
from popout.api.exports import Chosen, Snapshot
from popout.studies.access import ReadableStudy
from popout.trials.exports import service
from popout.trials.exports.frames import download
from popout.trials.exports.options import Layout
from popout.trials.query import holds_real, holds_simulated
from popout.web.dependencies import Database
from popout.web.templates import render

router = APIRouter(prefix="/studies/{study_id}/export")


@router.get("")
def export_page(request: Request, study: ReadableStudy, db: Database) -> Response:
    return render(
        request,
        "exports/choose.html",
        study=study,
        offers=service.offers,
        has_real=holds_real(db, study),
        has_simulated=holds_simulated(db, study, "all"),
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
