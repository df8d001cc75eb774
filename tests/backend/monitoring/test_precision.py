import pytest

from popout.sessions.simulation import simulate_participants
from popout.worker.execution import execute


@pytest.mark.parametrize(("paradigm", "items"), [("search", 7), ("recognition", 60)])
def test_the_worker_measures_a_study_s_precision(client, make_study, storage, paradigm, items):
    study = make_study(paradigm, items)
    simulate_participants(storage, study.id, 4)
    url = f"/api/v1/studies/{study.id}/precision?participants=simulated"
    assert [client.get(url).json()["pending"] for _ in range(2)] == [True, True]
    execute(storage, 1)
    found = client.get(url).json()
    assert (found["participants"], found["stale"], found["pending"]) == (4, False, False)
    page = client.get(f"/studies/{study.id}/sessions/precision?participants=simulated")
    assert f"<strong>{found['value']:.3f}</strong>" in page.text
    simulate_participants(storage, study.id, 1)
    assert client.get(url).json() == found | {"stale": True}
