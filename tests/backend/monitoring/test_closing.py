from dataclasses import replace
from datetime import timedelta

import sqlalchemy as sa

from popout.monitoring import precision
from popout.storage.tables.jobs import Job, JobStatus
from popout.storage.tables.studies import Member, Role
from popout.worker.execution import execute
from tests.backend.participants import Participant


def test_a_study_closes_itself_at_its_target_and_only_once(
    anonymous, client, make_study, storage, admin, monkeypatch
):
    monkeypatch.setattr(precision, "REST", timedelta(0))
    monkeypatch.setattr(precision, "_RESTS_FOR_EACH_RUN", 0)
    steady = replace(
        precision.GAUGES["search"], of=lambda data, *_: (data.trials["participant"].nunique(), 0.8)
    )
    monkeypatch.setitem(precision.GAUGES, "search", steady)
    study = make_study(items=5, recruiting={"close_at": 0.5})
    url = f"/api/v1/studies/{study.id}"
    with storage.transaction() as db:
        db.add(Member(study_id=study.id, account_id=admin.id, role=Role.OWNER))

    def status_after(people):
        for person in people:
            person.begin()
        precision.watch(storage)
        with storage.session() as db:
            queued = db.scalars(sa.select(Job.id).filter_by(status=JobStatus.QUEUED)).all()
        for job_id in queued:
            execute(storage, job_id)
        precision.watch(storage)
        return client.get(url).json()["status"]

    people = [Participant(anonymous, study) for _ in range(5)]
    assert status_after(people[:3]) == "open"
    assert status_after(people[3:4]) == "closed"
    assert "<strong>0.800</strong>" in client.get(f"/studies/{study.id}/sessions").text
    client.patch(url, json={"status": "open"})
    assert status_after(people[4:]) == "open"
    client.patch(url, json={"recruiting": {"close_at": 0.9}})
    assert status_after([]) == "open"
    client.patch(url, json={"recruiting": {"close_at": 0.75}})
    assert status_after([]) == "closed"


def test_an_accuracy_too_low_to_be_trusted_reaches_no_target():
    assert [precision.GAUGES["search"].reaches(r, 0.5) for r in (0.6, 0.7)] == [False, True]
