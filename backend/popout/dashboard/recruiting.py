"""The Recruiting tab."""

from typing import Any

import pandas as pd
from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from popout.accounts.access import CurrentAccount
from popout.sessions import links
from popout.sessions.schemas import LinksIn
from popout.storage.database import lock
from popout.storage.tables.recruiting import Purpose
from popout.storage.tables.studies import Study
from popout.studies.access import EditableStudy
from popout.studies.invitation import public_link, recruiting_of
from popout.studies.recruiting import RecruitingSettings
from popout.studies.schemas import StudyChange
from popout.studies.service import change_study
from popout.studies.settings import changed
from popout.studies.wording import editable_texts, edits
from popout.trials.exports.frames import frame_response
from popout.web.alerts import Field
from popout.web.dependencies import BaseUrl, Database, Id
from popout.web.forms import Form, Posted, refused
from popout.web.once import PageRoute
from popout.web.paging import Paging
from popout.web.schemas import validated
from popout.web.stale import Values, check_fresh, marks, to_show
from popout.web.templates import redirect, render
from popout_stimuli.errors import PopoutError

_FORM = Form(RecruitingSettings, omit=["texts"])
_PAGE, _TEXTS = "recruiting/settings.html", "recruiting/texts.html"

router = APIRouter(prefix="/studies/{study_id}", route_class=PageRoute)


def _saved(study: Study) -> dict[str, Any]:
    return recruiting_of(study).model_dump(mode="json", exclude={"texts"})


def _context(db: Session, study: Study, base_url: str, values: Values, shown: str) -> Values:
    return {
        "study": study,
        "entry": recruiting_of(study).entry,
        "link": public_link(study, base_url),
        "single_use": links.count_single_use(db, study),
        "form": _FORM.fields(values),
        "shown": shown,
    }


@router.get("/recruiting")
def recruiting_page(
    study: EditableStudy, request: Request, base_url: BaseUrl, db: Database
) -> Response:
    saved = _saved(study)
    return render(request, _PAGE, **_context(db, study, base_url, saved, marks(saved)))


@router.post("/recruiting")
def save_recruiting_page(
    posted: Posted,
    study: EditableStudy,
    account: CurrentAccount,
    request: Request,
    base_url: BaseUrl,
    db: Database,
) -> Response:
    values = _FORM.read(posted)
    try:
        lock(db, study)
        typed = changed(recruiting_of(study), values).model_dump(mode="json", exclude={"texts"})
        check_fresh(posted, _saved(study), typed)
        change_study(db, account, study, StudyChange(recruiting=typed))
    except PopoutError as error:
        context = _context(db, study, base_url, *to_show(posted, values, error))
        return refused(request, db, error, _PAGE, **context)
    return redirect(f"/studies/{study.id}/recruiting?saved")


def _saved_texts(study: Study, defaults: dict[str, str]) -> dict[str, str]:
    edited = recruiting_of(study).texts
    return {name: edited.get(name, default) for name, default in defaults.items()}


def _texts_context(study: Study, defaults: dict[str, str], values: Values, shown: str) -> Values:
    form = [
        Field(
            name=name,
            widget="textarea",
            schema={"default": default},
            label=name.capitalize().replace(".", " · ", 1).replace("_", " "),
            value=values[name],
            required=False,
            children=(),
        )
        for name, default in defaults.items()
    ]
    return {"study": study, "form": form, "shown": shown}


@router.get("/recruiting/texts")
def texts_page(study: EditableStudy, request: Request, db: Database) -> Response:
    defaults = editable_texts(db, study)
    saved = _saved_texts(study, defaults)
    return render(request, _TEXTS, **_texts_context(study, defaults, saved, marks(saved)))


@router.post("/recruiting/texts")
def save_texts_page(
    posted: Posted, study: EditableStudy, account: CurrentAccount, request: Request, db: Database
) -> Response:
    typed = {
        name: str(text).replace("\r\n", "\n") for name, text in posted.items() if name != "shown"
    }
    defaults = editable_texts(db, study)
    lock(db, study)
    saved = _saved_texts(study, defaults)
    values = saved | typed
    try:
        check_fresh(posted, saved, values)
        texts = edits(recruiting_of(study).texts, defaults, typed)
        change_study(db, account, study, StudyChange(recruiting={"texts": texts}))
    except PopoutError as error:
        context = _texts_context(study, defaults, *to_show(posted, values, error))
        return refused(request, db, error, _TEXTS, **context)
    return redirect(f"/studies/{study.id}/recruiting/texts?saved")


@router.get("/recruiting/links")
def links_page(study: EditableStudy, request: Request, db: Database, paging: Paging) -> Response:
    page = links.list_links(db, study, paging, newest_first=True)
    return render(request, "recruiting/links.html", study=study, page=page)


@router.post("/recruiting/links/{link_id}/revoke")
def revoke_link_page(
    study: EditableStudy, link_id: Id, account: CurrentAccount, db: Database
) -> Response:
    links.revoke_link(db, account, study, link_id)
    return redirect(f"/studies/{study.id}/recruiting/links")


@router.post("/recruiting/links")
def download_links_page(
    posted: Posted, study: EditableStudy, account: CurrentAccount, base_url: BaseUrl, db: Database
) -> Response:
    count = validated(LinksIn, dict(posted)).count
    made = links.make_links(db, account, study, base_url, Purpose.SINGLE_USE, count)
    return frame_response(pd.DataFrame(map(dict, made)), "csv", f"{study.name}-links")


@router.post("/preview")
def preview_page(study: EditableStudy, account: CurrentAccount, db: Database) -> Response:
    return redirect(links.make_links(db, account, study, "", Purpose.PREVIEW)[0].url)


@router.post("/sessions/{session_id}/link")
def resume_link_page(
    study: EditableStudy,
    session_id: Id,
    account: CurrentAccount,
    request: Request,
    base_url: BaseUrl,
    db: Database,
) -> Response:
    link = links.resume_link(db, account, study, base_url, session_id)
    return render(request, "recruiting/resume.html", study=study, session_id=session_id, link=link)
