import dataclasses
from concurrent.futures import ThreadPoolExecutor

import pytest

from popout.analyses import inputs
from popout.jobs import parts
from popout.worker.execution import Executor
from popout_analysis import registry
from popout_analysis.models.lookup import load_model
from popout_analysis.models.networks import Network
from tests.backend.analyses.conftest import begun
from tests.backend.fixtures import on_sqlite

QUICK = {"models": ["pixels", "coarse-footprint"], "splits": 2, "resamples": 50}


@on_sqlite
def test_a_worker_loads_a_jobs_images_once_for_all_its_models(storage, study, ask, monkeypatch):
    loads, dataset = [], inputs.dataset
    monkeypatch.setattr(
        inputs, "dataset", lambda *each, **more: loads.append(1) or dataset(*each, **more)
    )
    job_id, _ = ask(study, **QUICK)
    needed, other = Executor(storage).run(job_id, 1), Executor(storage)
    for part in [*needed, *needed]:
        other.run(job_id, 1, part)
    assert (len(needed), len(loads)) == (2, 2)
    assert other.run(job_id, 1) == []


def test_a_large_value_is_kept_in_pieces_and_the_first_stays(storage, study, ask, monkeypatch):
    monkeypatch.setattr(parts, "_PIECE_BYTES", 3)
    attempt = begun(storage, ask(study)[0])
    parts.keep(attempt, "value", b"abcabcdefg")
    parts.keep(attempt, "value", b"another")
    assert (parts.kept(attempt, "value"), parts.kept(attempt, "none")) == (b"abcabcdefg", None)


@on_sqlite
@pytest.mark.parametrize("load", [load_model, Network])
def test_an_analysis_that_did_not_declare_a_models_name_still_opens_no_file(
    client, study, analysed, monkeypatch, tmp_path, load
):
    def careless(dataset, options, steps):
        with ThreadPoolExecutor() as threads:
            threads.submit(lambda: load(f"resnet18:{tmp_path}/weights.pt").layers).result()

    search = dataclasses.replace(registry.ANALYSES["search"], run=careless)
    monkeypatch.setitem(registry.ANALYSES, "search", search)
    assert "is not a model name" in client.get(analysed(study)).json()["message"]
