"""Jobs that the first release stored, after the upgrade."""

from contextlib import closing

import sqlalchemy as sa

from popout.operations.restore import restore
from popout.settings import Settings
from popout.storage.migrate import open_storage
from popout.storage.tables.jobs import Job, JobStatus
from tests.backend.operations.simulated import BACKUPS
from tests.backend.processes import Running, eventually


def test_a_real_worker_finishes_a_job_that_the_first_release_left_running(tmp_path):
    settings = Settings(data_dir=tmp_path / "data", database_url=None)
    restore(settings, BACKUPS / "simulated-0001.zip", without_old_database=True)
    with closing(open_storage(settings)) as storage, Running("worker", settings=settings) as worker:

        def finished():
            with storage.session() as db:
                jobs = db.execute(sa.select(Job.status, Job.sources).order_by(Job.id)).all()
            return jobs[-1].status not in (JobStatus.QUEUED, JobStatus.RUNNING) and jobs

        worker.says("is listening")
        old, resumed = eventually(finished)
    assert tuple(old) == (JobStatus.DONE, None)
    assert resumed.status is JobStatus.DONE
    assert resumed.sources
