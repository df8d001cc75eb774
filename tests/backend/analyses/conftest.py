import pytest

from popout.jobs.attempts import Attempt
from popout.sessions.simulation import simulate_participants
from popout.storage.tables.jobs import Job
from popout.worker.execution import execute
from popout_stimuli.two_part import TwoPartOptions, two_part_set


@pytest.fixture
def study(client, storage, make_set):
    """The address of a search study with five simulated participants."""
    stimuli = two_part_set(TwoPartOptions(size_px=64))
    stored = make_set(stimuli.select(stimuli.names[:6]))
    wanted = {"name": "Shapes", "paradigm": "search", "stimulus_set_id": stored.id}
    study_id = client.post("/api/v1/studies", json=wanted).json()["id"]
    simulate_participants(storage, study_id, 5)
    return f"/api/v1/studies/{study_id}"


@pytest.fixture
def ask(client):
    """Queues an analysis, and returns its id and address."""

    def ask(study, name="search", participants="simulated", others=(), **options):
        wanted = {"name": name, "participants": participants, "other_study_ids": others}
        response = client.post(f"{study}/analyses", json=wanted | {"options": options})
        assert response.status_code == 202, response.text
        return response.json()["id"], f"{study}/analyses/{response.json()['id']}"

    return ask


def begun(storage, job_id):
    """The job's attempt, as a worker that has just taken it holds it."""
    with storage.session() as db:
        attempt = Attempt(storage, db.get_one(Job, job_id))
    attempt.begin()
    return attempt


@pytest.fixture
def analysed(ask, storage):
    """Runs an analysis in this process, and returns its address."""

    def analysed(*arguments, **options):
        job_id, address = ask(*arguments, **options)
        execute(storage, job_id)
        return address

    return analysed
