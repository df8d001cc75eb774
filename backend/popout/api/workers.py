from fastapi import APIRouter

from popout.accounts.access import CurrentAccount
from popout.jobs import service
from popout.jobs.schemas import WorkerOut
from popout.web.dependencies import AppSettings, Database

router = APIRouter(tags=["Analyses"])


@router.get("/workers")
def list_workers(_: CurrentAccount, settings: AppSettings, db: Database) -> list[WorkerOut]:
    """The workers that are alive, and the queues that each takes jobs from."""
    return list(map(WorkerOut.model_validate, service.live_workers(db, settings.worker_timeout_s)))
