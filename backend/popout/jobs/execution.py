"""Running one job to its end, or to a reason that people can read."""

import logging
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress

import sqlalchemy as sa

from popout.analyses import job as analysis_job
from popout.analyses.service import KIND as ANALYSIS
from popout.jobs.claims import Claim, ClaimLost
from popout.jobs.tables import Job
from popout.rendering import job as render_job
from popout.rendering.service import KIND as RENDER
from popout.storage.database import Storage
from popout_stimuli.errors import PopoutError

log = logging.getLogger(__name__)

KINDS: dict[str, Callable[[Claim], None]] = {ANALYSIS: analysis_job.run, RENDER: render_job.run}

# Jobs that were running when a worker died run one at a time, so that the one that kills workers
# does not take an innocent one with it again.
_suspects = threading.Lock()


def execute(storage: Storage, job_id: int) -> None:
    """Run the job, if it is still waiting. Only the loss of the database escapes from here."""
    with storage.session() as db:
        crashes = db.scalar(sa.select(Job.crashes).where(Job.id == job_id))
    with _suspects if crashes else nullcontext(), suppress(ClaimLost):
        claim = Claim.take(storage, job_id)
        if claim is None:
            return
        try:
            KINDS[claim.job.kind](claim)
        except PopoutError as error:
            claim.fail(str(error))
        except MemoryError:
            claim.fail("The worker ran out of memory.")
        except sa.exc.OperationalError:
            raise
        except Exception as error:
            log.exception("Job %d failed", job_id)
            claim.fail(f"Popout failed unexpectedly ({type(error).__name__}: {error}).")
