"""The Plan tab of a draft, and the page of a running study's precision."""

from typing import Any

import sqlalchemy as sa
from fastapi import APIRouter, Request, Response
from starlette.datastructures import FormData

from popout.accounts.access import CurrentAccount
from popout.accounts.roles import visible_to
from popout.analyses import planning
from popout.jobs.service import unheard_queues
from popout.monitoring import latest, precision
from popout.storage.tables.studies import Study
from popout.studies.access import EditableStudy, ReadableStudy
from popout.studies.designs import design_digest
from popout.trials.participants import Participants
from popout.web.alerts import with_labels
from popout.web.dependencies import AppSettings, Database
from popout.web.forms import Form, Posted, refused
from popout.web.once import PageRoute
from popout.web.schemas import In, RowId, validated
from popout.web.templates import redirect, render
from popout_analysis.planning.plans import PLANNERS
from popout_stimuli.errors import PopoutError

router = APIRouter(prefix="/studies/{study_id}", route_class=PageRoute)

_PAGE = "planning/plan.html"


class _Pilot(In):
    pilot: RowId | None


@router.get("/plan")
def plan_page(
    study: ReadableStudy, account: CurrentAccount, request: Request, db: Database
) -> Response:
    try:
        planning.check_plannable(study)
    except PopoutError as error:
        return render(request, _PAGE, study=study, obstacle=str(error))
    fixed = planning.SET_BY_FACTORS if planning.has_factors(study) else planning.SET_BY_THE_STUDY
    form, asked = Form(PLANNERS[study.paradigm].options, omit=fixed), request.query_params
    values = form.read(FormData([*asked.multi_items()]))
    alike = sa.select(Study.id, Study.name).where(
        visible_to(account), Study.paradigm == study.paradigm
    )
    context: dict[str, Any] = {
        "study": study,
        "obstacle": None,
        "form": form.fields(values),
        "pilots": [(None, "None: typical values"), *db.execute(alike.order_by(Study.id))],
        "pilot": asked.get("pilot"),
    }
    try:
        pilot_id = validated(_Pilot, {"pilot": asked.get("pilot") or None}).pilot
        plan, offers = planning.plan_study(db, account, study, values, pilot_id)
    except PopoutError as error:
        return refused(request, db, error, _PAGE, **context, plan=None)
    curves = dict(iter(plan.tables["curves"].frame.groupby("question")))
    found = {"plan": plan, "offers": offers, "curves": curves, "digest": design_digest(study)}
    assumed = with_labels(plan.headlines[-1].detail, context["form"])
    return render(request, _PAGE, **context, **found, assumed=assumed)


@router.post("/plan")
def apply_plan(
    posted: Posted, study: EditableStudy, account: CurrentAccount, db: Database
) -> Response:
    planning.apply(db, account, study, validated(planning.Choice, dict(posted)))
    return redirect(f"/studies/{study.id}/settings?saved")


@router.get("/sessions/precision")
def precision_page(
    study: ReadableStudy,
    account: CurrentAccount,
    settings: AppSettings,
    request: Request,
    db: Database,
    participants: Participants = "real",
) -> Response:
    unheard = unheard_queues(db, settings.worker_timeout_s)
    return render(
        request,
        "planning/precision.html",
        study=study,
        participants=participants,
        precision=precision.so_far(db, study, participants, account),
        unheard=[queue for queue in unheard if queue is latest.QUEUE],
    )
