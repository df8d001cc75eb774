"""Asking for a set's distorted versions, and finding the job again."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import Depends
from sqlalchemy.orm import Session

from popout.accounts.access import CurrentAccount
from popout.errors import NotFoundError
from popout.jobs import service as jobs
from popout.jobs.schemas import JobOut
from popout.stimulus_sets import store
from popout.stimulus_sets.access import ReadableSet, find_set
from popout.stimulus_sets.distorting.schemas import DistortionIn, DistortionOut
from popout.storage.database import lock
from popout.storage.tables.accounts import Account
from popout.storage.tables.jobs import UNFINISHED, Job, Queue
from popout.storage.tables.stimulus_sets import StoredSet
from popout.web.dependencies import Database, Id
from popout_stimuli.distortions import item_table

KIND = "distortion"


def _usable(stored: ReadableSet, account: CurrentAccount, db: Database) -> StoredSet:
    """The versions become the account's own, so it must be one that may reuse the images."""
    return find_set(db, account, stored.id)


UsableSet = Annotated[StoredSet, Depends(_usable)]


def request(db: Session, account: Account, source: StoredSet, wanted: DistortionIn) -> Job:
    """Queue the work if it is within the limits. Asking again meanwhile finds the same job."""
    item_table(store.item_table(db, source), wanted.options)
    stored = wanted.model_dump(mode="json") | {"source_id": source.id}
    lock(db, source)
    waiting = sa.select(Job).where(
        Job.kind == KIND, Job.owner_id == account.id, Job.status.in_(UNFINISHED)
    )
    same = next((job for job in db.scalars(waiting).all() if job.request == stored), None)
    return same or jobs.enqueue(db, KIND, Queue.MODELS, stored, owner_id=account.id)


def _find(distortion_id: Id, account: CurrentAccount, db: Database) -> Job:
    job = db.get(Job, distortion_id)
    if job and job.kind == KIND and (account.is_admin or job.owner_id == account.id):
        return job
    raise NotFoundError(f"You have no distortion {distortion_id}.")


OwnDistortion = Annotated[Job, Depends(_find)]


def describe(job: Job) -> DistortionOut:
    asked = {name: job.request[name] for name in ("name", "source_id")}
    return DistortionOut(**dict(JobOut.model_validate(job)), **asked, **job.outcome or {})
