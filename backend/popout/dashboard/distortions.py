from fastapi import APIRouter, Request, Response

from popout.accounts.access import CurrentAccount
from popout.jobs import service as jobs
from popout.stimulus_sets.distorting import service
from popout.stimulus_sets.distorting.schemas import DistortionIn
from popout.stimulus_sets.distorting.service import OwnDistortion, UsableSet
from popout.web.dependencies import AppSettings, Database
from popout.web.forms import Form, Posted, refused
from popout.web.once import PageRoute
from popout.web.templates import redirect, render
from popout_stimuli.errors import PopoutError

router = APIRouter(route_class=PageRoute)

_FORM, _PAGE = Form(DistortionIn), "distortions/new.html"


@router.get("/stimulus-sets/{stimulus_set_id}/distort")
def new_distortion_page(request: Request, source: UsableSet) -> Response:
    return render(request, _PAGE, source=source, shown=_FORM.fields())


@router.post("/stimulus-sets/{stimulus_set_id}/distort")
def start_distortion(
    request: Request, posted: Posted, source: UsableSet, account: CurrentAccount, db: Database
) -> Response:
    values = _FORM.read(posted)
    try:
        job = service.request(db, account, source, _FORM.check(values))
    except PopoutError as error:
        return refused(request, db, error, _PAGE, source=source, shown=_FORM.fields(values))
    return redirect(f"/distortions/{job.id}")


@router.get("/distortions/{distortion_id}")
def distortion_page(
    request: Request, job: OwnDistortion, settings: AppSettings, db: Database
) -> Response:
    unheard = jobs.unheard_queues(db, settings.worker_timeout_s)
    return render(request, "distortions/one.html", job=service.describe(job), unheard=unheard)


@router.post("/distortions/{distortion_id}/cancel")
def stop_distortion(job: OwnDistortion, db: Database) -> Response:
    jobs.cancel(db, job)
    return redirect(f"/distortions/{job.id}")
