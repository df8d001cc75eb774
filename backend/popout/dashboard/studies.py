"""Studies: the list, creating one, its overview, and what its buttons do."""

from typing import Any

from fastapi import APIRouter, Request, Response
from sqlalchemy.orm import Session

from popout import erasure
from popout.accounts.access import CurrentAccount
from popout.dashboard.stimulus_sets import sample_items, set_choices
from popout.monitoring import methods
from popout.monitoring.counts import count_participants
from popout.paradigms.registry import PARADIGMS
from popout.stimulus_sets.access import visible_sets
from popout.stimulus_sets.uploads import named_bytes
from popout.storage.tables.accounts import Account
from popout.storage.tables.studies import Status, Study
from popout.studies import service, settings_file
from popout.studies.access import EditableStudy, OwnedStudy, ReadableStudy
from popout.studies.invitation import public_link, recruiting_of
from popout.studies.recruiting import Consent
from popout.studies.schemas import About, StudyChange, StudyIn, StudySummary
from popout.studies.settings import describe_design
from popout.web.dependencies import BaseUrl, Database
from popout.web.forms import Form, Posted, refused, uploaded
from popout.web.once import PageRoute
from popout.web.paging import Paging
from popout.web.schemas import SearchText, validated
from popout.web.templates import redirect, render
from popout_stimuli.errors import FieldError, PopoutError

router = APIRouter(route_class=PageRoute)

NAME = Form(About, omit=["description"])
_NEW, _FROM_FILE = "studies/new.html", "studies/from_file.html"


@router.get("/")
def home_page(_: CurrentAccount) -> Response:
    return redirect("/studies")


@router.get("/studies")
def studies_page(
    account: CurrentAccount,
    paging: Paging,
    request: Request,
    db: Database,
    search: SearchText = "",
    archived: bool = False,
) -> Response:
    query = service.find_studies(account, search, Status.ARCHIVED if archived else None)
    page = paging.fetch(db, query, Study.id, StudySummary.model_validate, newest_first=True)
    return render(
        request,
        "studies/list.html",
        page=page,
        archived=archived,
        paradigms=PARADIGMS,
        counts=count_participants(db, [study.id for study in page.items]),
        samples=sample_items(db, (study.stimulus_set_id for study in page.items), 3),
    )


def _new(db: Session, account: Account, given: dict[str, Any]) -> dict[str, Any]:
    """No set is chosen unasked: models would be scored on whichever happened to be the newest."""
    chosen = given.get("stimulus_set_id")
    suggested = _suggestions(db, account)
    return {
        "form": NAME.fields(given),
        "paradigms": PARADIGMS.values(),
        "experiment": given.get("experiment") or suggested.get(str(chosen), _experiment_for([])),
        "suggested": {} if given.get("experiment") else suggested,
        "sets": set_choices(db, account),
        "chosen_set": chosen,
    }


def _suggestions(db: Session, account: Account) -> dict[str, str]:
    """By set, the experiment that its item table points to."""
    sets = db.scalars(visible_sets(account))
    return {str(stored.id): _experiment_for(stored.columns) for stored in sets}


def _experiment_for(columns: list[str]) -> str:
    every = list(PARADIGMS.values())
    fitting = (one for one in every if one.suggested_by and set(one.suggested_by) <= set(columns))
    paradigm = next(fitting, every[0])
    return f"{paradigm.name}/{next(iter(paradigm.presets))}"


@router.get("/studies/new")
def new_study_page(account: CurrentAccount, request: Request, db: Database) -> Response:
    return render(request, _NEW, **_new(db, account, dict(request.query_params)))


@router.post("/studies/new")
def submit_new_study(
    posted: Posted, account: CurrentAccount, request: Request, db: Database
) -> Response:
    paradigm, _, preset = str(posted.get("experiment", "")).partition("/")
    values = NAME.read(posted) | {"paradigm": paradigm, "preset": preset}
    values["stimulus_set_id"] = posted.get("stimulus_set_id") or None
    try:
        study = service.create_study(db, account, validated(StudyIn, values))
    except PopoutError as error:
        return refused(request, db, error, _NEW, **_new(db, account, dict(posted)))
    return redirect(f"/studies/{study.id}")


@router.get("/studies/from-file")
def study_from_file_page(account: CurrentAccount, request: Request, db: Database) -> Response:
    return render(request, _FROM_FILE, **_new(db, account, {}))


@router.post("/studies/from-file")
def submit_study_file(
    posted: Posted, account: CurrentAccount, request: Request, db: Database
) -> Response:
    try:
        if not (files := uploaded(posted, "file")):
            raise FieldError({"file": "Choose a settings file"})
        chosen = validated(StudyChange, {"stimulus_set_id": posted.get("stimulus_set_id") or None})
        study = settings_file.import_study(
            db, account, named_bytes(files[0]), chosen.stimulus_set_id
        )
    except PopoutError as error:
        return refused(request, db, error, _FROM_FILE, **_new(db, account, dict(posted)))
    return redirect(f"/studies/{study.id}")


def design_context(db: Session, study: Study) -> dict[str, Any]:
    """What the settings come to, or why the study cannot run."""
    try:
        return {"design": describe_design(db, study), "obstacle": None}
    except PopoutError as error:
        return {"design": None, "obstacle": str(error)}


@router.get("/studies/{study_id}")
def overview_page(study: ReadableStudy, url: BaseUrl, request: Request, db: Database) -> Response:
    return render(
        request,
        "studies/overview.html",
        study=study,
        paradigm=PARADIGMS[study.paradigm],
        methods=methods.describe_methods(db, study),
        link=public_link(study, url),
        has_stock_consent=recruiting_of(study).consent.text == Consent().text,
        next_statuses=service.NEXT_STATUSES[study.status],
        samples=sample_items(db, [study.stimulus_set_id], 12),
        **design_context(db, study),
    )


@router.post("/studies/{study_id}/status")
def submit_status(
    posted: Posted, study: EditableStudy, account: CurrentAccount, db: Database
) -> Response:
    service.change_study(
        db, account, study, validated(StudyChange, {"status": posted.get("status")})
    )
    return redirect(f"/studies/{study.id}")


@router.post("/studies/{study_id}/duplicate")
def submit_duplication(study: EditableStudy, account: CurrentAccount, db: Database) -> Response:
    return redirect(f"/studies/{service.duplicate_study(db, account, study).id}")


@router.post("/studies/{study_id}/delete")
def submit_study_deletion(study: OwnedStudy, account: CurrentAccount, db: Database) -> Response:
    erasure.delete_study(db, account, study)
    return redirect("/studies")
