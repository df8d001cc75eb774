from fastapi import APIRouter, Request, Response

from popout.accounts.access import CurrentAccount
from popout.jobs import service as jobs
from popout.stimulus_sets.rendering import service
from popout.stimulus_sets.rendering.schemas import RenderIn
from popout.stimulus_sets.rendering.service import OwnRender
from popout.storage.tables.jobs import Job
from popout.web.dependencies import AppSettings, Database
from popout.web.forms import Form, Posted, refused, uploaded
from popout.web.once import PageRoute
from popout.web.templates import redirect, render
from popout_stimuli.errors import PopoutError

router = APIRouter(prefix="/renders", route_class=PageRoute)

_FORM = Form(RenderIn, omit=("options.seed",))


@router.get("/new")
def new_render_page(request: Request, account: CurrentAccount, db: Database) -> Response:
    recent = db.scalars(service.visible_to(account).order_by(Job.id.desc()).limit(10))
    shown = [service.describe(job) for job in recent]
    return render(request, "renders/new.html", shown=_FORM.fields(), recent=shown)


@router.post("/new")
def start_render(
    request: Request, posted: Posted, account: CurrentAccount, db: Database
) -> Response:
    values = _FORM.read(posted)
    try:
        job = service.request(db, account, _FORM.check(values), uploaded(posted, "meshes"))
    except PopoutError as error:
        return refused(
            request, db, error, "renders/new.html", shown=_FORM.fields(values), recent=[]
        )
    return redirect(f"/renders/{job.id}")


@router.get("/{render_id}")
def render_page(request: Request, job: OwnRender, settings: AppSettings, db: Database) -> Response:
    unheard = jobs.unheard_queues(db, settings.worker_timeout_s)
    return render(request, "renders/one.html", job=service.describe(job), unheard=unheard)


@router.post("/{render_id}/cancel")
def stop_render(job: OwnRender, db: Database) -> Response:
    jobs.cancel(db, job)
    return redirect(f"/renders/{job.id}")
