"""A study's settings, in two forms: the experiment, and its name and stimuli."""

from base64 import b64encode
from collections.abc import Collection, Iterable
from copy import deepcopy
from dataclasses import replace
from functools import cache, reduce
from operator import getitem
from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from sqlalchemy.orm import Session
from starlette.datastructures import FormData

from popout.accounts.access import CurrentAccount
from popout.api.taking_part import Images
from popout.dashboard.stimulus_sets import set_choices
from popout.dashboard.studies import design_context
from popout.paradigms.factors.settings import FactorSettings
from popout.paradigms.plans import NONE
from popout.paradigms.registry import get_paradigm
from popout.paradigms.settings import ParadigmSettings
from popout.stimulus_sets.uploads import named_bytes
from popout.storage.database import lock
from popout.storage.tables.accounts import Account
from popout.storage.tables.studies import Study
from popout.studies.access import EditableStudy, ReadableStudy
from popout.studies.designs import design_of, is_frozen
from popout.studies.schemas import About, StudyChange
from popout.studies.service import change_study
from popout.studies.settings import changed, merged, settings_of
from popout.web.alerts import Field
from popout.web.dependencies import Database
from popout.web.forms import Form, Posted, refused, uploaded
from popout.web.once import PageRoute
from popout.web.schemas import validated
from popout.web.stale import Values, check_fresh, marks, to_show
from popout.web.templates import redirect, render
from popout_stimuli.errors import PopoutError
from popout_stimuli.images import encode_png

router = APIRouter(prefix="/studies/{study_id}/settings", route_class=PageRoute)

ABOUT = Form(About)
_EXPERIMENT, _ABOUT = "settings/experiment.html", "settings/about.html"
_VARYING = FactorSettings.model_fields.keys() - ParadigmSettings.model_fields.keys()


@cache
def _form(paradigm: str) -> Form[ParadigmSettings]:
    return Form(get_paradigm(paradigm).settings_model)


def _parted(fields: Iterable[Field], names: Collection[str]) -> tuple[list[Field], list[Field]]:
    """The named fields, out of any groups; and the rest, still in theirs."""
    named: list[Field] = []
    rest: list[Field] = []
    for field in fields:
        if field.name in names:
            named.append(field)
            continue
        within, others = _parted(field.children, names)
        named += within
        rest.append(replace(field, children=tuple(others)))
    return named, rest


def _experiment(db: Session, study: Study, values: Values, shown: str) -> Values:
    paradigm = get_paradigm(study.paradigm)
    usual, rest = _parted(_form(study.paradigm).fields(values), paradigm.usual_settings)
    varying, rest = _parted(rest, _VARYING)
    return {
        "study": study,
        "paradigm": paradigm,
        "usual": sorted(usual, key=lambda field: paradigm.usual_settings.index(field.name)),
        "varying": varying,
        # The settings that every paradigm has come after the experiment's own.
        "rest": sorted(rest, key=lambda field: field.name in ParadigmSettings.model_fields),
        "shown": shown,
        "frozen": is_frozen(db, study.id),
        **design_context(db, study),
    }


@router.get("")
def experiment_settings_page(study: ReadableStudy, request: Request, db: Database) -> Response:
    saved = settings_of(study).model_dump()
    return render(request, _EXPERIMENT, **_experiment(db, study, saved, marks(saved)))


@router.get("/trial")
def sample_trial(study: ReadableStudy, images: Images, db: Database) -> Response:
    """What the picture of a trial is drawn from, besides the form."""
    design = design_of(db, study)
    stimuli = images.stimuli(study.stimulus_set_id)
    plan = design.plan(0, np.random.default_rng(study.seed))
    pictures = {
        name: b64encode(encode_png(design.picture(stimuli, image))).decode()
        for name, image in plan[len(plan) - 1].images.items()
        if image != NONE
    }
    return JSONResponse({"settings": design.runner_settings(stimuli), "pictures": pictures})


def _with_files(study: Study, posted: FormData, typed: dict[str, Any]) -> dict[str, Any]:
    values = deepcopy(typed)
    for path, read in get_paradigm(study.paradigm).setting_files.items():
        *groups, name = path.split(".")
        # The form gives a value for a file's field only where its `only_if` hides it.
        hidden = name in reduce(getitem, groups, typed)
        if (files := uploaded(posted, path)) and not hidden:
            reduce(getitem, groups, values)[name] = read(named_bytes(files[0]))
        elif posted.get(f"{path}.remove"):
            reduce(getitem, groups, values)[name] = []
    return values


@router.post("")
def submit_experiment_settings(
    posted: Posted, study: EditableStudy, account: CurrentAccount, request: Request, db: Database
) -> Response:
    typed = _form(study.paradigm).read(posted)
    try:
        changes = _with_files(study, posted, typed)
        lock(db, study)
        saved = settings_of(study)
        wanted = changed(saved, changes).model_dump()
        check_fresh(posted, saved.model_dump(), wanted)
        change_study(db, account, study, StudyChange(settings=wanted))
    except PopoutError as error:
        db.rollback()
        context = _experiment(db, study, *to_show(posted, merged(settings_of(study), typed), error))
        return refused(request, db, error, _EXPERIMENT, **context)
    return redirect(f"/studies/{study.id}/settings?saved")


def _saved_about(study: Study) -> dict[str, Any]:
    return {name: getattr(study, name) for name in ("name", "description", "stimulus_set_id")}


def _about(db: Session, account: Account, study: Study, values: Values, shown: str) -> Values:
    sets = set_choices(db, account)
    if study.stimulus_set and study.stimulus_set_id not in dict(sets):
        sets.insert(0, (study.stimulus_set_id, study.stimulus_set.name))
    return {
        "study": study,
        "form": ABOUT.fields(values),
        "sets": None if is_frozen(db, study.id) else sets,
        "chosen_set": values.get("stimulus_set_id"),
        "shown": shown,
    }


@router.get("/about")
def about_settings_page(
    study: EditableStudy, account: CurrentAccount, request: Request, db: Database
) -> Response:
    saved = _saved_about(study)
    return render(request, _ABOUT, **_about(db, account, study, saved, marks(saved)))


@router.post("/about")
def submit_about_settings(
    posted: Posted, study: EditableStudy, account: CurrentAccount, request: Request, db: Database
) -> Response:
    values = ABOUT.read(posted)
    if "stimulus_set_id" in posted:
        values["stimulus_set_id"] = posted["stimulus_set_id"] or None
    try:
        change = validated(StudyChange, values)
        lock(db, study)
        check_fresh(posted, _saved_about(study), change.model_dump(exclude_unset=True))
        change_study(db, account, study, change)
    except PopoutError as error:
        db.rollback()
        context = _about(db, account, study, *to_show(posted, values, error))
        return refused(request, db, error, _ABOUT, **context)
    return redirect(f"/studies/{study.id}/settings/about?saved")
