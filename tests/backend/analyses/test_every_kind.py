import pytest

from popout.sessions.simulation import simulate_participants
from popout.worker.execution import execute
from popout_analysis import registry
from popout_analysis.predictor import appearance
from popout_stimuli.two_part import TwoPartOptions, two_part_set
from tests.backend.fixtures import on_sqlite

KINDS = [name for name, kind in registry.ANALYSES.items() if kind.paradigm == "search"]


@pytest.fixture
def study(client, storage, make_set):
    """A simulated study of nine two-part objects: three parts at either end."""
    stimuli = two_part_set(TwoPartOptions(size_px=64))
    stored = make_set(stimuli.select(stimuli.names[n] for n in (0, 1, 2, 7, 8, 9, 14, 15, 16)))
    wanted = {"name": "Shapes", "paradigm": "search", "stimulus_set_id": stored.id}
    study_id = client.post("/api/v1/studies", json=wanted).json()["id"]
    simulate_participants(storage, study_id, 4)
    return f"/api/v1/studies/{study_id}"


@on_sqlite
@pytest.mark.parametrize("name", sorted(set(KINDS) - {"search", "slopes"}))
def test_each_analysis_has_its_form_result_and_tables(
    client, storage, study, ask, monkeypatch, name
):
    monkeypatch.setattr(appearance, "NETWORKS", {})
    assert client.get(f"{study.removeprefix('/api/v1')}/analyses/new/{name}").status_code == 200
    options = {} if name in ("predictor", "estimate") else {"models": ["coarse-footprint"]}
    job_id, address = ask(study, name, splits=10, **options)
    execute(storage, job_id)
    analysis = client.get(address).json()
    assert analysis["status"] == "done", analysis["message"]
    result, page = analysis["result"], address.removeprefix("/api/v1")
    assert (result["summary"]["pairs"], result["summary"]["errors"]) == (36, [])
    assert result["tables"]
    few = any("only 3.0 pairs" in warning for warning in result["summary"]["warnings"])
    assert few == (name in ("evaluation", "structure", "predictor"))
    shown = client.get(page).text
    for table in result["tables"]:
        assert f"/tables/{table['name']}" in shown
        assert client.get(f"{page}/tables/{table['name']}").status_code == 200
        assert client.get(f"{address}/tables/{table['name']}").json()["items"]
