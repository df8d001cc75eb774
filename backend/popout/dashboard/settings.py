"""A study's settings, in two forms: the experiment, and its name and stimuli."""

from functools import cache, reduce
from operator import getitem
from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from popout.accounts.access import CurrentAccount
from popout.dashboard.stimulus_sets import set_choices
from popout.dashboard.studies import design_context
from popout.paradigms.factors.settings import FactorSettings
from popout.paradigms.registry import get_paradigm
from popout.paradigms.settings import ParadigmSettings
from popout.stimulus_sets.uploads import named_bytes
from popout.storage.tables.accounts import Account
from popout.storage.tables.studies import Study
from popout.studies.access import EditableStudy, ReadableStudy
from popout.studies.designs import is_frozen
from popout.studies.schemas import About, StudyChange, StudySummary
from popout.studies.service import change_study
from popout.studies.settings import merged, settings_of
from popout.web.dependencies import Database
from popout.web.forms import Form, Posted, refused, uploaded
from popout.web.schemas import validated
from popout.web.templates import redirect, render
from popout_stimuli.errors import PopoutError

router = APIRouter(prefix="/studies/{study_id}/settings")

ABOUT = Form(About)
_PAGE = "settings/edit.html"
_VARYING = FactorSettings.model_fields.keys() - ParadigmSettings.model_fields.keys()


@cache
def _form(paradigm: str) -> Form[ParadigmSettings]:
    return Form(get_paradigm(paradigm).settings_model)


def _experiment(db: Session, study: Study, values: dict[str, Any]) -> dict[str, Any]:
    """The settings that every paradigm has come after the experiment's own."""
    fields = _form(study.paradigm).fields(values)
    varying = [field for field in fields if field.name in _VARYING]
    return {
        "study": study,
        "section": "",
        "form": sorted(
            (field for field in fields if field.name not in _VARYING),
            key=lambda field: field.name in ParadigmSettings.model_fields,
        ),
        "varying": varying,
        "frozen": is_frozen(db, study.id),
    }


@router.get("")
def experiment_settings_page(study: ReadableStudy, request: Request, db: Database) -> Response:
    return render(
        request, _PAGE, **_experiment(db, study, study.settings), **design_context(db, study)
    )


@router.post("")
def submit_experiment_settings(
    posted: Posted, study: EditableStudy, account: CurrentAccount, request: Request, db: Database
) -> Response:
    form = _form(study.paradigm)
    typed = form.read(posted)
    values = merged(settings_of(study), typed)
    try:
        for path, read in get_paradigm(study.paradigm).setting_files.items():
            *groups, name = path.split(".")
            # The form gives a value for a file's field only where its `only_if` hides it.
            hidden = name in reduce(getitem, groups, typed)
            if (files := uploaded(posted, path)) and not hidden:
                reduce(getitem, groups, values)[name] = read(named_bytes(files[0]))
            elif posted.get(f"{path}.remove"):
                reduce(getitem, groups, values)[name] = []
        change_study(db, account, study, StudyChange(settings=form.check(values).model_dump()))
    except PopoutError as error:
        return refused(request, db, error, _PAGE, **_experiment(db, study, values))
    return redirect(f"/studies/{study.id}/settings?saved")


def _about(db: Session, account: Account, study: Study, values: dict[str, Any]) -> dict[str, Any]:
    return {
        "study": study,
        "section": "about",
        "form": ABOUT.fields(values),
        "sets": None if is_frozen(db, study.id) else set_choices(db, account),
        "chosen_set": values.get("stimulus_set_id"),
    }


@router.get("/about")
def about_settings_page(
    study: EditableStudy, account: CurrentAccount, request: Request, db: Database
) -> Response:
    values = StudySummary.model_validate(study).model_dump()
    return render(request, _PAGE, **_about(db, account, study, values))


@router.post("/about")
def submit_about_settings(
    posted: Posted, study: EditableStudy, account: CurrentAccount, request: Request, db: Database
) -> Response:
    values = ABOUT.read(posted)
    if "stimulus_set_id" in posted:
        values["stimulus_set_id"] = posted["stimulus_set_id"] or None
    try:
        change_study(db, account, study, validated(StudyChange, values))
    except PopoutError as error:
        return refused(request, db, error, _PAGE, **_about(db, account, study, values))
    return redirect(f"/studies/{study.id}/settings/about?saved")
