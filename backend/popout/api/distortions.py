from fastapi import APIRouter

from popout.accounts.access import CurrentAccount
from popout.jobs import service as jobs
from popout.stimulus_sets.distorting import service
from popout.stimulus_sets.distorting.schemas import DistortionIn, DistortionOut
from popout.stimulus_sets.distorting.service import OwnDistortion, UsableSet
from popout.web.dependencies import Database

router = APIRouter(tags=["Stimulus sets"])


@router.post("/stimulus-sets/{stimulus_set_id}/distortions", status_code=202)
def request_distortion(
    source: UsableSet, wanted: DistortionIn, account: CurrentAccount, db: Database
) -> DistortionOut:
    """Queue a new set, of each image at each combination of levels.

    `options` are those of `popout stimuli distort`.
    """
    return service.describe(service.request(db, account, source, wanted))


@router.get("/distortions/{distortion_id}")
def get_distortion(job: OwnDistortion) -> DistortionOut:
    return service.describe(job)


@router.post("/distortions/{distortion_id}/cancel")
def cancel_distortion(job: OwnDistortion, db: Database) -> DistortionOut:
    jobs.cancel(db, job)
    return service.describe(job)
