from typing import Annotated

from fastapi import APIRouter, File, Form, UploadFile
from pydantic import Json

from popout.accounts.access import CurrentAccount
from popout.jobs import service as jobs
from popout.stimulus_sets.rendering import service
from popout.stimulus_sets.rendering.schemas import RenderIn, RenderOut
from popout.stimulus_sets.rendering.service import OwnRender
from popout.storage.tables.jobs import Job
from popout.web.dependencies import Database
from popout.web.paging import Page, Paging
from popout.web.schemas import validated

router = APIRouter(prefix="/renders", tags=["Stimulus sets"])

_EXAMPLE = '{"name": "Cars", "variants": 2, "options": {"axes": ["yaw"], "angles": [0, 45, 90]}}'


@router.post("", status_code=202)
def request_render(
    account: CurrentAccount,
    db: Database,
    settings: Annotated[str, Form(examples=[_EXAMPLE])] = "{}",
    meshes: Annotated[
        list[UploadFile] | None, File(description="Zips of <category>/<mesh>.")
    ] = None,
) -> RenderOut:
    """Queue a render of meshes or, with none, of the built-in objects.

    `settings` is JSON. Its `options` are those of `popout stimuli rotate`.
    """
    wanted = validated(Json[RenderIn], settings, "settings")
    return service.describe(service.request(db, account, wanted, meshes or []))


@router.get("")
def list_renders(account: CurrentAccount, paging: Paging, db: Database) -> Page[RenderOut]:
    return paging.fetch(
        db, service.visible_to(account), Job.id, service.describe, newest_first=True
    )


@router.get("/{render_id}")
def get_render(job: OwnRender) -> RenderOut:
    return service.describe(job)


@router.post("/{render_id}/cancel")
def cancel_render(job: OwnRender, db: Database) -> RenderOut:
    jobs.cancel(db, job)
    return service.describe(job)
