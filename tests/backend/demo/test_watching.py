from datetime import timedelta
from queue import SimpleQueue

from popout.analyses.service import KIND
from popout.demo.watching import analysing_newcomers
from popout.storage.base import now
from popout.storage.tables.jobs import Job, JobStatus, Queue
from tests.backend.fixtures import on_sqlite


@on_sqlite
def test_an_analysis_that_ended_while_the_demo_was_drawing_is_announced(storage, db, admin):
    began, said = now(), SimpleQueue()
    for name, seconds in [("earlier", -1), ("search", 1)]:
        job = Job(
            kind=KIND,
            queue=Queue.MODELS,
            owner_id=admin.id,
            request={"name": name, "participants": "simulated"},
            outcome={"summary": {"errors": []}},
            status=JobStatus.DONE,
            finished_at=began + timedelta(seconds=seconds),
        )
        db.add(job)
    db.commit()
    with analysing_newcomers(storage, [], "", said.put, began):
        assert "The search analysis of simulated participants is done" in said.get(timeout=30)
    assert said.empty()
