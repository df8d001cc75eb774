"""Analysing each newcomer's trials as they finish, and saying in the terminal where to look."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.analyses.service import KIND
from popout.demo.studies import request_analysis
from popout.storage.database import Storage
from popout.storage.tables.jobs import UNFINISHED, Job
from popout.storage.tables.sessions import Kind, SessionStatus, StudySession
from popout.storage.tables.studies import Study
from popout_stimuli.errors import PopoutError

log = logging.getLogger(__name__)


@contextmanager
def analysing_newcomers(
    storage: Storage,
    studies: Sequence[Study],
    address: str,
    say: Callable[[str], None],
    began: datetime,
) -> Iterator[None]:
    """Announce each analysis that ends after `began`. One may have, while the demo was drawing."""
    stop = threading.Event()
    study_ids = [study.id for study in studies]
    with storage.session() as db:
        unannounced = Job.status.in_(UNFINISHED) | (Job.finished_at >= began)
        first = set(db.scalars(sa.select(Job.id).where(Job.kind == KIND, unannounced)))

    def watch() -> None:
        completed, waiting = None, first
        while not stop.wait(0 if completed is None else 1):
            try:
                with storage.transaction() as db:
                    before, completed = completed, _completed_sessions(db, study_ids)
                    for session in completed.keys() - (completed if before is None else before):
                        request_analysis(db, db.get_one(Study, completed[session]), "real")
                    waiting = _announce(db, waiting, address, say)
            except (PopoutError, sa.exc.DBAPIError) as error:
                log.warning("The demo could not queue an analysis: %s", error)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        stop.set()
        watcher.join()


def _completed_sessions(db: Session, study_ids: list[int]) -> dict[int, int]:
    """The study of each."""
    sessions = sa.select(StudySession.id, StudySession.study_id).where(
        StudySession.study_id.in_(study_ids),
        StudySession.kind == Kind.REAL,
        StudySession.status == SessionStatus.COMPLETE,
    )
    return dict(db.execute(sessions).all())


def _announce(db: Session, waiting: set[int], address: str, say: Callable[[str], None]) -> set[int]:
    """Report those of `waiting` that have ended, and return the analyses still under way."""
    unfinished = set(
        db.scalars(sa.select(Job.id).where(Job.kind == KIND, Job.status.in_(UNFINISHED)))
    )
    for job in db.scalars(sa.select(Job).where(Job.id.in_(waiting - unfinished))):
        say(
            f"The {job.request['name']} analysis of {job.request['participants']} participants "
            f"is {job.status}: {address}/studies/{job.study_id}/analyses/{job.id}"
        )
        for reason in job.outcome["summary"]["errors"] if job.outcome else [job.message]:
            say(f"  {reason}")
    return unfinished
