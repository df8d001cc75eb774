"""Asking for a render, and finding it again."""

from collections.abc import Sequence
from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends
from sqlalchemy.orm import Session
from starlette.datastructures import UploadFile

from popout.accounts.access import CurrentAccount
from popout.errors import NotFoundError
from popout.jobs import service as jobs
from popout.jobs.schemas import JobOut
from popout.stimulus_sets.rendering.schemas import RenderIn, RenderOut
from popout.stimulus_sets.store import MAX_ITEMS
from popout.stimulus_sets.uploads import uploaded_files
from popout.storage.database import commit_and_make_way
from popout.storage.tables.accounts import Account
from popout.storage.tables.jobs import FileRole, Job, JobStatus, Queue
from popout.web.dependencies import Database, Id
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.render import RotationOptions, builtin_objects
from popout_stimuli.render.meshes.assets import MAX_BYTES
from popout_stimuli.render.meshes.folder import SUFFIXES

KIND = "render"


def request(db: Session, account: Account, wanted: RenderIn, meshes: Sequence[UploadFile]) -> Job:
    """Queue a render of the uploaded meshes or, with none, of the built-in objects."""
    files = uploaded_files(meshes, MAX_BYTES, in_folders=SUFFIXES)
    if meshes and not files:
        raise InputError("The upload holds no files.")
    uploaded = sum(file.name.lower().endswith(SUFFIXES) for file in files)
    check_size(
        uploaded if files else len(builtin_objects(variants=wanted.variants)), wanted.options
    )
    stored = wanted.model_dump(mode="json")
    job = jobs.enqueue(db, KIND, Queue.MODELS, stored, owner_id=account.id)
    # Files are committed one by one, so that trials never wait long. No worker may start on half.
    job.status, job.message = JobStatus.FAILED, "The upload did not finish."
    try:
        for file in files:
            jobs.add_files(db, job.id, FileRole.INPUT, {file.name: file.read()})
            commit_and_make_way(db)
    except InputError:
        db.delete(job)
        db.commit()
        raise
    jobs.requeue(job, "")
    return job


def check_size(objects: int, options: RotationOptions) -> None:
    views = len(options.views())
    if objects * views > MAX_ITEMS:
        raise LimitError(
            f"{objects:,} objects in {views:,} views are {objects * views:,} images; the limit is "
            f"{MAX_ITEMS:,} in a set. Choose fewer objects, axes or angles."
        )


def visible_to(account: Account) -> sa.Select[Job]:
    renders = sa.select(Job).where(Job.kind == KIND)
    return renders if account.is_admin else renders.where(Job.owner_id == account.id)


def _find(render_id: Id, account: CurrentAccount, db: Database) -> Job:
    if job := db.scalar(visible_to(account).where(Job.id == render_id)):
        return job
    raise NotFoundError(f"You have no render {render_id}.")


OwnRender = Annotated[Job, Depends(_find)]


def describe(job: Job) -> RenderOut:
    return RenderOut(
        **dict(JobOut.model_validate(job)), name=job.request["name"], **job.outcome or {}
    )
