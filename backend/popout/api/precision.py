from fastapi import APIRouter

from popout.accounts.access import CurrentAccount
from popout.monitoring import precision
from popout.monitoring.precision import PrecisionOut
from popout.studies.access import ReadableStudy
from popout.trials.participants import Participants
from popout.web.dependencies import Database

router = APIRouter(prefix="/studies/{study_id}", tags=["Monitoring"])


@router.get("/precision")
def study_precision(
    study: ReadableStudy, account: CurrentAccount, db: Database, participants: Participants = "real"
) -> PrecisionOut:
    """The estimates' accuracy so far, or the width of kappa's interval. See `pending`."""
    return precision.so_far(db, study, participants, account)
