"""The Analyses tab of a study."""

from dataclasses import replace
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Request, Response
from sqlalchemy.orm import Session

from popout.accounts.access import CurrentAccount
from popout.accounts.roles import visible_to
from popout.analyses import results, service, thumbnails
from popout.analyses.access import EditableAnalysis, ReadableAnalysis
from popout.analyses.schemas import REQUESTS, RowOrder
from popout.dashboard import model_menus
from popout.jobs import service as jobs
from popout.stimulus_sets.uploads import named_bytes
from popout.storage.tables.accounts import Account
from popout.storage.tables.jobs import Job
from popout.storage.tables.studies import Study
from popout.studies.access import EditableStudy, ReadableStudy
from popout.trials.query import holds_real, holds_simulated
from popout.web.dependencies import AppSettings, Database
from popout.web.forms import Form, Posted, refused, uploaded
from popout.web.once import PageRoute
from popout.web.paging import Paging
from popout.web.templates import environment, redirect, render
from popout_analysis import registry, report
from popout_analysis.option_tables import tables_of
from popout_stimuli.errors import PopoutError

router = APIRouter(prefix="/studies/{study_id}/analyses", route_class=PageRoute)

environment.filters.update(cell=report.format_cell)

_FORMS = {
    name: Form(
        request,
        omit=(
            "name",
            "other_study_ids",
            "same_items",
            *(f"options.{one}" for one in model_menus.field_names(registry.lookup(name))),
        ),
    )
    for name, request in REQUESTS.items()
}
_ROWS_ON_A_PAGE = 50


def _address(job: Job) -> str:
    return f"/studies/{job.study_id}/analyses/{job.id}"


@router.get("")
def analyses_page(
    request: Request,
    study: ReadableStudy,
    account: CurrentAccount,
    paging: Paging,
    settings: AppSettings,
    db: Database,
) -> Response:
    describe = service.describer(db, account)
    return render(
        request,
        "analyses/list.html",
        study=study,
        model_scores=results.model_scores,
        kinds={n: kind for n, kind in registry.ANALYSES.items() if kind.paradigm == study.paradigm},
        page=paging.fetch(db, service.of_study(study), Job.id, describe, newest_first=True),
        unheard=jobs.unheard_queues(db, settings.worker_timeout_s),
    )


def _form_context(
    db: Session, account: Account, study: Study, name: str, values: dict[str, Any]
) -> dict[str, Any]:
    alike = sa.select(Study.id, Study.name).where(
        visible_to(account), Study.paradigm == study.paradigm, Study.id != study.id
    )
    return {
        "study": study,
        "kind": registry.lookup(name),
        "menus": model_menus.menus(db, study, registry.lookup(name), values.get("options", {})),
        "shown": _FORMS[name].fields(values),
        "others": db.execute(alike.order_by(Study.id)).all(),
        "chosen": values.get("other_study_ids", ()),
        "same_items": values.get("same_items", False),
    }


@router.get("/new/{name}")
def new_analysis_page(
    request: Request, study: EditableStudy, name: str, account: CurrentAccount, db: Database
) -> Response:
    only_simulated = holds_simulated(db, study, "all") and not holds_real(db, study)
    offered = {"participants": "simulated"} if only_simulated else {}
    return render(request, "analyses/new.html", **_form_context(db, account, study, name, offered))


@router.post("/new/{name}")
def start_analysis(
    request: Request,
    posted: Posted,
    study: EditableStudy,
    name: str,
    account: CurrentAccount,
    db: Database,
) -> Response:
    kind = registry.lookup(name)
    form = _FORMS[kind.name]
    values: dict[str, Any] = form.read(posted) | {
        "name": name,
        "other_study_ids": posted.getlist("other_study_ids"),
        "same_items": "same_items" in posted,
    }
    values["options"] |= model_menus.read(kind, posted)
    try:
        for field, rows in tables_of(registry.lookup(name).options).items():
            for file in uploaded(posted, f"options.{field}"):
                values["options"][field] = rows.read(named_bytes(file))
        return redirect(_address(service.request(db, account, study, form.check(values))))
    except PopoutError as error:
        for field in tables_of(registry.lookup(name).options):
            values["options"].pop(field, None)  # The browser forgets the file.
        context = _form_context(db, account, study, name, values)
        return refused(request, db, error, "analyses/new.html", **context)


@router.get("/{analysis_id}")
def analysis_page(
    request: Request,
    study: ReadableStudy,
    analysis: ReadableAnalysis,
    account: CurrentAccount,
    settings: AppSettings,
    db: Database,
) -> Response:
    return render(
        request,
        "analyses/one.html",
        study=study,
        analysis=service.describer(db, account)(analysis),
        kind=registry.lookup(analysis.request["name"]),
        unheard=jobs.unheard_queues(db, settings.worker_timeout_s),
    )


@router.get("/{analysis_id}/tables/{table}")
def result_table_page(
    request: Request,
    study: ReadableStudy,
    analysis: ReadableAnalysis,
    table: str,
    order: Annotated[RowOrder, Depends()],
    paging: Paging,
    db: Database,
) -> Response:
    described = results.find_table(analysis, table)
    paging = replace(paging, limit=min(paging.limit, _ROWS_ON_A_PAGE))
    page = results.page_of(results.read_table(db, analysis, table), order, paging)
    items = {row[column] for row in page.items for column in described.item_columns}
    return render(
        request,
        "analyses/table.html",
        study=study,
        analysis=analysis,
        described=described,
        order=order,
        page=page,
        first=int(paging.cursor or 0) + 1,
        thumbnails=thumbnails.addresses(db, analysis, items),
    )


@router.post("/{analysis_id}/again")
def repeat_analysis(
    study: EditableStudy, analysis: EditableAnalysis, account: CurrentAccount, db: Database
) -> Response:
    return redirect(_address(service.request(db, account, study, service.wanted_by(analysis))))


@router.post("/{analysis_id}/cancel")
def stop_analysis(analysis: EditableAnalysis, db: Database) -> Response:
    jobs.cancel(db, analysis)
    return redirect(_address(analysis))


@router.post("/{analysis_id}/delete")
def remove_analysis(analysis: EditableAnalysis, account: CurrentAccount, db: Database) -> Response:
    service.delete(db, account, analysis)
    return redirect(f"/studies/{analysis.study_id}/analyses")
