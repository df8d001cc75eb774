"""A withdrawal or a deleted import erases the results that hold its rows, and no others."""

import pytest
import sqlalchemy as sa

from popout.analyses import inputs
from popout.storage.tables.jobs import FileRole, Job, JobFile
from popout.worker.execution import Executor, execute
from tests.backend.fixtures import on_sqlite
from tests.backend.participants import Participant, make_study  # noqa: F401
from tests.backend.trials.imports.studies import TRIALS, new_study, upload

QUICK = {"participants": "real", "splits": 2, "resamples": 50}


@pytest.fixture
def live(anonymous, make_study):  # noqa: F811
    """A study that one person has finished, with its address."""
    study = make_study()
    Participant(anonymous, study).finish()
    return study, f"/api/v1/studies/{study.id}"


def statuses(client, *addresses):
    return [client.get(address).json()["status"] for address in addresses]


def forget_sources(storage):
    with storage.transaction() as db:
        db.execute(sa.update(Job).values(sources=None))


@pytest.mark.parametrize("first_release", [False, True])
def test_a_withdrawal_spares_results_made_before_their_first_trial(
    client, anonymous, storage, live, analysed, first_release
):
    study, address = live
    person = Participant(anonymous, study)
    before = analysed(address, **QUICK)
    person.send(person.record(0))
    after = analysed(address, **QUICK)
    if first_release:
        forget_sources(storage)
    person.post("withdraw").raise_for_status()
    assert statuses(client, before, after) == ["done", "erased"]


def test_only_a_running_job_that_has_read_them_starts_again(
    client, anonymous, storage, live, ask, db
):
    study, address = live
    person, executor = Participant(anonymous, study), Executor(storage)
    asked = [ask(address, models=["pixels", "coarse-footprint"], **QUICK) for _ in range(3)]
    without, holding, _ = (job_id for job_id, _ in asked)
    executor.run(without, 1)
    person.send(person.record(0))
    part, _ = executor.run(holding, 1)
    person.post("withdraw").raise_for_status()

    executor.run(holding, 1, part)  # whose trials are still in this worker's memory
    assert db.scalars(sa.select(Job.attempt).order_by(Job.id)).all() == [1, 2, 1]
    assert set(db.scalars(sa.select(JobFile.job_id).filter_by(role=FileRole.STEP))) == {without}
    execute(storage, holding)
    assert client.get(asked[1][1]).json()["result"]["summary"]["participants"] == 1


def test_a_withdrawal_while_the_trials_are_being_read_has_them_read_again(
    client, anonymous, live, analysed, monkeypatch
):
    study, address = live
    person, read, people = Participant(anonymous, study), inputs.read, []
    person.finish()

    def read_and_withdraw(*arguments):
        tables = read(*arguments)
        people.append(tables[0].frame["participant"].nunique())
        person.post("withdraw").raise_for_status()
        return tables

    monkeypatch.setattr(inputs, "read", read_and_withdraw)
    summary = client.get(analysed(address, **QUICK)).json()["result"]["summary"]
    assert (people, summary["participants"]) == ([2, 1], 1)


@on_sqlite
@pytest.mark.parametrize(("first_release", "meanwhile"), [(False, "done"), (True, "erased")])
def test_deleting_an_import_spares_results_made_before_it_was_stored(
    client, storage, analysed, first_release, meanwhile
):
    study = new_study(client)
    upload(client, study, TRIALS).raise_for_status()
    results = [analysed(study, **QUICK)]
    others = TRIALS.replace("007", "008").replace("NA", "009")
    batch = f"{study}/imports/{upload(client, study, others, commit=False).json()['id']}"
    results.append(analysed(study, **QUICK))
    client.post(f"{batch}/commit").raise_for_status()
    results.append(analysed(study, **QUICK))
    if first_release:
        forget_sources(storage)
    client.delete(batch).raise_for_status()
    assert statuses(client, *results) == ["done", meanwhile, "erased"]
