"""The dashboard's import tab."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from fastapi import APIRouter, Request, Response

from popout import erasure
from popout.accounts.access import CurrentAccount
from popout.api.imports import EditableImport
from popout.paradigms.registry import get_paradigm
from popout.storage.tables.imports import ImportState
from popout.storage.tables.studies import Study
from popout.studies.access import EditableStudy
from popout.trials.imports import service
from popout.trials.imports.schemas import ImportOut
from popout.trials.imports.uploads import read_upload
from popout.trials.items import StudyItems
from popout.web.dependencies import Database
from popout.web.forms import Form, Posted, refused, uploaded
from popout.web.once import PageRoute
from popout.web.paging import Paging
from popout.web.templates import redirect, render
from popout_analysis.reading import ReadOptions
from popout_stimuli.errors import PopoutError

router = APIRouter(prefix="/studies/{study_id}/import", route_class=PageRoute)


@cache
def _form(paradigm: str) -> Form[ReadOptions]:
    return Form(ReadOptions, omit=get_paradigm(paradigm).unused_read_options)


def _context(
    db: Database, study: Study, paging: Paging, values: Mapping[str, Any]
) -> dict[str, Any]:
    return {
        "study": study,
        "help": get_paradigm(study.paradigm).format.help,
        "page": service.listing(db, study, paging),
        "option_fields": _form(study.paradigm).fields(values),
    }


@router.get("")
def import_page(request: Request, study: EditableStudy, paging: Paging, db: Database) -> Response:
    return render(request, "imports/upload.html", **_context(db, study, paging, {}))


@router.post("")
def post_import(
    request: Request, posted: Posted, study: EditableStudy, paging: Paging, db: Database
) -> Response:
    form = _form(study.paradigm)
    values = form.read(posted)
    try:
        trials = read_upload(uploaded(posted, "files"), StudyItems(db, study), form.check(values))
        batch = service.stage(db, study, trials)
    except PopoutError as error:
        context = _context(db, study, paging, values)
        return refused(request, db, error, "imports/upload.html", **context)
    return redirect(f"/studies/{study.id}/import/{batch.id}")


@router.get("/{import_id}")
def import_preview_page(request: Request, study: EditableStudy, batch: EditableImport) -> Response:
    shown = ImportOut.model_validate(batch)
    return render(request, "imports/preview.html", study=study, batch=shown)


@router.post("/{import_id}/commit")
def post_import_commit(
    study: EditableStudy, batch: EditableImport, account: CurrentAccount, db: Database
) -> Response:
    stored = service.commit(db, account, study, batch).state == ImportState.STORED
    return redirect(f"/studies/{study.id}/import{'?saved' if stored else f'/{batch.id}'}")


@router.post("/{import_id}/delete")
def post_import_delete(
    study: EditableStudy, batch: EditableImport, account: CurrentAccount, db: Database
) -> Response:
    erasure.delete_import(db, account, study, batch)
    return redirect(f"/studies/{study.id}/import")
