import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from popout.storage.tables.jobs import UNFINISHED, Job
from tests.backend.analyses.conftest import analysed, ask, study  # noqa: F401
from tests.backend.processes import Running

PROGRAM = [sys.executable, "-P", Path(__file__).with_name("awkward_worker.py")]


@pytest.fixture
def start_worker(settings, tmp_path):
    with ExitStack() as stack:
        yield lambda *flags: stack.enter_context(
            Running("worker", *flags, settings=settings, program=PROGRAM, MODEL_NOTES=str(tmp_path))
        )


@pytest.fixture
def runs(tmp_path):
    """The process of each run of a model."""
    return lambda name: [int(pid) for f in tmp_path.glob(name) for pid in f.read_text().split()]


def ended(storage, job_id):
    with storage.session() as db:
        job = db.get_one(Job, job_id)
    return None if job.status in UNFINISHED else job
