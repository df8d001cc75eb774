"""The parts of a job, which any worker may do, and what they leave for the rest of it.

That is kept with the job and not by DBOS, so that a withdrawal's own transaction can erase it.
"""

import hashlib
from collections.abc import Callable, Mapping

from popout.jobs import service
from popout.jobs.attempts import Attempt, AttemptOver
from popout.storage.database import commit_and_make_way
from popout.storage.tables.jobs import FileRole

Parts = Mapping[str, Callable[[], object]]
"""By name, which DBOS stores and so must say nothing of the data. Each is safe to run twice."""

_PIECE_BYTES = 4 * 2**20  # a larger one would hold SQLite's write lock too long


class PartsNeeded(BaseException):
    """Raised by a job that wants these parts done, and then to be run again from its start."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts


def keep(attempt: Attempt, name: str, content: bytes) -> None:
    """Store it until the job ends, in pieces and then their list. The first to be whole stays."""
    digests = []
    for start in range(0, len(content), _PIECE_BYTES):
        piece = content[start : start + _PIECE_BYTES]
        digests.append(hashlib.sha256(piece).hexdigest())
        _add(attempt, digests[-1], piece)
    _add(attempt, name, " ".join(digests).encode())


def kept(attempt: Attempt, name: str) -> bytes | None:
    with attempt.storage.session() as db:
        listed = service.find_files(db, attempt.job.id, FileRole.STEP, [name]).get(name)
        if listed is None:
            return None
        digests = listed.decode().split()
        pieces = service.find_files(db, attempt.job.id, FileRole.STEP, digests)
    if pieces.keys() != set(digests):  # they were erased a moment ago
        raise AttemptOver
    return b"".join(pieces[digest] for digest in digests)


def kept_names(attempt: Attempt) -> set[str]:
    with attempt.storage.session() as db:
        return set(service.file_names(db, attempt.job.id, FileRole.STEP))


def forget(attempt: Attempt, name: str) -> None:
    with attempt.writing() as (db, job):
        if file := service.get_file(db, job.id, FileRole.STEP, name):
            db.delete(file)


def _add(attempt: Attempt, name: str, content: bytes) -> None:
    with attempt.writing() as (db, job):
        if not service.get_file(db, job.id, FileRole.STEP, name):
            service.add_files(db, job.id, FileRole.STEP, {name: content})
        commit_and_make_way(db)
