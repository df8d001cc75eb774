"""The Sessions tab."""

from fastapi import APIRouter, Request, Response

from popout.accounts.access import CurrentAccount
from popout.api.imports import EditableImport
from popout.api.monitoring import NamedSession, Target
from popout.erasure import withdraw
from popout.jobs.service import unheard_queues
from popout.monitoring import listings, overview, precision, reliability, sessions
from popout.monitoring.schemas import Exclusion
from popout.paradigms.registry import get_paradigm
from popout.storage.tables.imports import Import
from popout.storage.tables.sessions import Kind, StudySession
from popout.studies.access import EditableStudy, OwnedStudy, ReadableStudy, StudyRole
from popout.trials.imports import people
from popout.trials.participants import Participants
from popout.web.dependencies import AppSettings, Database
from popout.web.forms import Posted
from popout.web.once import PageRoute
from popout.web.paging import Paging
from popout.web.schemas import validated
from popout.web.templates import redirect, render

USUAL_TARGET = 0.9

router = APIRouter(prefix="/studies/{study_id}/sessions", route_class=PageRoute)


@router.get("")
def sessions_page(
    study: ReadableStudy, request: Request, db: Database, paging: Paging, kind: Kind | None = None
) -> Response:
    kinds = overview.count_kinds(db, study)
    kind = kind or (
        Kind.SIMULATED if Kind.SIMULATED in kinds and Kind.REAL not in kinds else Kind.REAL
    )
    totals = overview.overview(db, study, kind)
    query, describe = overview.sessions_query(study, kind), sessions.describer(db, study)
    measurable = get_paradigm(study.paradigm).reliability is not None and kind != Kind.PREVIEW
    gauged = precision.is_measured(study) and kind != Kind.PREVIEW
    who: Participants = "simulated" if kind == Kind.SIMULATED else "real"
    return render(
        request,
        "sessions/list.html",
        study=study,
        kind=kind,
        kinds=kinds,
        totals=totals,
        page=paging.fetch(db, query, StudySession.id, describe, newest_first=True),
        participants=who,
        reliability=reliability.so_far(db, study, who, USUAL_TARGET) if measurable else None,
        precision=precision.so_far(db, study, who) if gauged else None,
    )


@router.get("/reliability")
def reliability_page(
    study: ReadableStudy,
    account: CurrentAccount,
    settings: AppSettings,
    request: Request,
    db: Database,
    participants: Participants = "real",
    target: Target = USUAL_TARGET,
) -> Response:
    unheard = unheard_queues(db, settings.worker_timeout_s)
    return render(
        request,
        "sessions/reliability.html",
        study=study,
        participants=participants,
        reliability=reliability.so_far(db, study, participants, target, account),
        unheard=[queue for queue in unheard if queue is reliability.QUEUE],
    )


@router.get("/imported")
def imported_page(study: ReadableStudy, request: Request, db: Database, paging: Paging) -> Response:
    kinds, page = overview.count_kinds(db, study), people.listing(db, study, paging)
    return render(request, "sessions/imported.html", study=study, kinds=kinds, page=page)


@router.post("/imported/{import_id}/{number}/exclude")
def exclude_imported(
    posted: Posted,
    batch: EditableImport,
    number: int,
    account: CurrentAccount,
    request: Request,
    db: Database,
) -> Response:
    people.set_exclusion(db, account, batch, number, validated(Exclusion, dict(posted)).reason)
    return _back_to_row(request, batch, number)


@router.post("/imported/{import_id}/{number}/include")
def include_imported(
    batch: EditableImport, number: int, account: CurrentAccount, request: Request, db: Database
) -> Response:
    people.set_exclusion(db, account, batch, number, None)
    return _back_to_row(request, batch, number)


def _back_to_row(request: Request, batch: Import, number: int) -> Response:
    page = f"/studies/{batch.study_id}/sessions/imported?{request.url.query}".rstrip("?")
    return redirect(f"{page}#person-{batch.id}-{number}")


@router.get("/{session_id}")
def session_page(
    study: ReadableStudy,
    session: NamedSession,
    role: StudyRole,
    request: Request,
    db: Database,
    paging: Paging,
) -> Response:
    return render(
        request,
        "sessions/one.html",
        study=study,
        session=sessions.detail(db, study, session, role),
        page=listings.session_trial_page(db, paging, session),
    )


@router.post("/{session_id}/exclude")
def exclude_from_page(
    posted: Posted, _: EditableStudy, session: NamedSession, account: CurrentAccount, db: Database
) -> Response:
    sessions.set_exclusion(db, account, session, validated(Exclusion, dict(posted)).reason)
    return _back_to(session)


@router.post("/{session_id}/include")
def include_from_page(
    _: EditableStudy, session: NamedSession, account: CurrentAccount, db: Database
) -> Response:
    sessions.set_exclusion(db, account, session, None)
    return _back_to(session)


@router.post("/{session_id}/withdraw")
def withdraw_from_page(
    _: OwnedStudy, session: NamedSession, account: CurrentAccount, db: Database
) -> Response:
    return _back_to(withdraw(db, session.id, account))


def _back_to(session: StudySession) -> Response:
    return redirect(f"/studies/{session.study_id}/sessions/{session.id}")
