"""Running one job to its end, or to a reason that people can read."""

import errno
import logging
import threading
from collections.abc import Callable
from contextlib import nullcontext, suppress

import sqlalchemy as sa

from popout.analyses import job as analysis_job
from popout.analyses.service import KIND as ANALYSIS
from popout.jobs.claims import DATABASE_FAULTS, Claim, ClaimLost
from popout.logs import describe
from popout.monitoring import reliability
from popout.stimulus_sets.rendering import job as render_job
from popout.stimulus_sets.rendering.service import KIND as RENDER
from popout.storage.database import Storage
from popout.storage.tables.jobs import Job
from popout_stimuli.errors import PopoutError

log = logging.getLogger(__name__)

KINDS: dict[str, Callable[[Claim], None]] = {
    ANALYSIS: analysis_job.run,
    RENDER: render_job.run,
    reliability.KIND: reliability.run,
}
MAX_DATABASE_FAULTS = 5

# Jobs that were running when a worker died run one at a time, so that the one that kills workers
# does not take an innocent one with it again.
_suspects = threading.Lock()


def execute(storage: Storage, job_id: int) -> None:
    """Run the job, if it is still waiting. Only the loss of the database escapes from here."""
    with storage.session() as db:
        crashes = db.scalar(sa.select(Job.crashes).where(Job.id == job_id))
    with _suspects if crashes else nullcontext(), suppress(ClaimLost):
        claim = Claim.take(storage, job_id)
        if claim is not None and (reason := _run(claim)) is not None:
            claim.fail(reason)


def _run(claim: Claim) -> str | None:
    """Why the job failed, if it did. It waits out the loss of the database, and then carries on."""
    about, tries = {"job": claim.job.id}, 0
    while True:
        try:
            KINDS[claim.job.kind](claim)
            return None
        except PopoutError as error:
            return str(error)
        except MemoryError:
            return "The worker ran out of memory."
        except DATABASE_FAULTS as error:
            log.warning("Job %d lost the database: %s", claim.job.id, error, extra=about)
            tries += 1
            claim.wait_for_database(f"Carrying on, after losing the database ({tries})")
            if tries == MAX_DATABASE_FAULTS:
                return f"The database failed {tries} times, and may be full ({describe(error)})."
        except Exception as error:
            log.exception("Job %d failed", claim.job.id, extra=about)
            if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
                return "The worker's disk is full."
            return f"Popout failed unexpectedly ({type(error).__name__}: {error})."
