"""A figure about a running study that the worker works out, and of which the newest is kept."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.jobs import service as jobs
from popout.jobs.attempts import Attempt
from popout.storage.base import now
from popout.storage.database import lock
from popout.storage.tables.jobs import UNFINISHED, Job, Queue
from popout.storage.tables.studies import Study
from popout.trials import query
from popout.trials.participants import Participants

QUEUE = Queue.STATISTICS


@dataclass(frozen=True, kw_only=True)
class Latest:
    job: Job | None  # the last that ended
    stale: bool
    pending: bool

    @property
    def outcome(self) -> dict[str, Any] | None:
        return self.job.outcome if self.job else None

    def is_older_than(self, age: timedelta) -> bool:
        return not (self.job and self.job.finished_at) or self.job.finished_at + age <= now()


def find(db: Session, kind: str, study: Study, participants: Participants) -> Latest:
    own = sa.select(Job).where(_about(kind, study, participants)).order_by(Job.id)
    found = db.scalars(own.execution_options(populate_existing=True)).all()
    ended = [job for job in found if job.status not in UNFINISHED]
    outcome = ended[-1].outcome if ended else None
    return Latest(
        job=ended[-1] if ended else None,
        stale=not outcome
        or outcome["fingerprint"] != query.fingerprint(db, study.id, participants),
        pending=len(ended) < len(found),
    )


def request(
    db: Session, kind: str, study: Study, participants: Participants, account_id: int
) -> Latest:
    """Queue a newer one, unless one is under way."""
    lock(db, study)  # so that two who ask together share one job
    if not (found := find(db, kind, study, participants)).pending:
        wanted = {"participants": participants}
        jobs.enqueue(db, kind, QUEUE, wanted, owner_id=account_id, study_id=study.id)
    return Latest(job=found.job, stale=found.stale, pending=True)


def renew(attempt: Attempt, work: Callable[[Session, Study, Participants], object]) -> None:
    """The worker's side. What `work` gives is stored under the job's kind."""
    kind, participants = attempt.job.kind, attempt.job.request["participants"]
    with attempt.storage.snapshot() as db:
        study = db.get(Study, attempt.job.study_id)
        if study is None:
            return  # and the job went with it
        outcome: dict[str, Any] = {"fingerprint": query.fingerprint(db, study.id, participants)}
        outcome[kind] = work(db, study, participants)
    with attempt.storage.transaction() as db:
        db.execute(sa.delete(Job).where(_about(kind, study, participants), Job.id < attempt.job.id))
        attempt.finish(db, outcome)


def _about(kind: str, study: Study, participants: Participants) -> sa.ColumnElement[bool]:
    whose = Job.request["participants"].as_string() == participants
    return sa.and_(Job.kind == kind, Job.study_id == study.id, whose)
