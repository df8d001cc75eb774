"""`popout serve` and its worker, as an analyst meets them."""

import re
import subprocess
import sys
from pathlib import Path

import httpx
import pandas as pd
import pytest

import popout
from popout.client import ServerError
from popout_stimuli.two_part import TwoPartOptions, two_part_set
from tests.backend.fixtures import on_postgres, on_sqlite
from tests.backend.processes import Running
from tests.product.examples import run_example


@pytest.fixture
def server(settings):
    with Running("serve", "--port", 0, settings=settings) as running:
        yield running.says(r"Popout is at (\S+)")[1]


@pytest.fixture
def token(admin_and_headers):
    return admin_and_headers[1]["Authorization"].removeprefix("Bearer ")


@on_postgres
@pytest.mark.parametrize("models", [[], pytest.param(["vgg16"], marks=pytest.mark.slow)])
def test_the_worker_gives_the_published_numbers_for_letters(
    models, server, token, reference_data, right_answers, tmp_path
):
    letters = reference_data / "search" / "letters"
    expected = right_answers["search"]["letters"]
    with popout.Client(server, token) as client:
        stimuli = client.upload_stimuli("Letters", letters / "images")
        study = client.create_study("Letters", "search", stimulus_set_id=stimuli["id"])["id"]
        client.import_trials(study, letters / "trials.csv")
        plain = client.analyze(study, "search", models=models, layers="penultimate")
        filtered = client.analyze(study, "search", outliers="mad")
        pairs = filtered.table("pairs")
        assert filtered.save(tmp_path).is_file()
        with pytest.raises(ServerError, match="no trials of simulated participants"):
            client.analyze(study, "search", participants="simulated")

    for result, wanted in zip([plain, filtered], expected["outliers"].values(), strict=True):
        summary, reliability = result.summary, result.summary["reliability"]
        assert (summary["pairs"], summary["trials"]) == (expected["pairs"], wanted["trials"])
        assert summary["mean_dissimilarity"] == pytest.approx(
            wanted["mean_dissimilarity"], abs=1e-5
        )
        assert reliability["split_half_r"] == pytest.approx(wanted["split_half_r"], abs=0.005)
        assert reliability["odd_even_rt_r"] == pytest.approx(wanted["odd_even_rt_r"], abs=1e-4)
    wanted = expected["outliers"]["none"]
    assert plain.summary["asymmetry"]["uncorrected"] == wanted["asymmetric_uncorrected"]
    found = [row["r"] for row in plain.summary["models"]]
    assert found == pytest.approx([wanted["vgg16_fc7_r"]] * len(models), abs=0.005)
    local = popout.analyze("search", letters / "trials.csv", outliers="mad")
    assert filtered.summary["reliability"] == local.document()["reliability"]
    pd.testing.assert_frame_equal(pairs, local.tables["pairs"].frame)


@on_sqlite
@pytest.mark.not_on_windows("the examples need sh")
def test_the_manuals_python_and_curl_examples_run(server, token, tmp_path, monkeypatch):
    stimuli = two_part_set(TwoPartOptions(size_px=64))
    a, b, c = stimuli.names[:3]
    stimuli.select([a, b, c]).save(tmp_path / "images")
    rows = [(f"p{n}", *pair, 2) for n in range(4) for pair in [(a, b), (b, c), (c, a)]]
    trials = pd.DataFrame(rows, columns=["participant", "target", "distractor", "rt_s"])
    trials.to_csv(tmp_path / "trials.csv", index=False)
    monkeypatch.setenv("POPOUT_TOKEN", token)

    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text(encoding="utf-8")
    manual = page.partition("## The REST API")[2]
    for language, program in [("python", [sys.executable]), ("sh", ["sh", "-e"])]:
        example = re.search(rf"```{language}\n(.*?)```", manual, re.DOTALL)[1]
        example = example.replace("http://127.0.0.1:8000", server)
        subprocess.run([*program, "-c", example], cwd=tmp_path, check=True, timeout=120)
    for written in ["results/pairs.csv", "pairs.csv"]:
        assert pd.read_csv(tmp_path / written)["dissimilarity"].tolist() == [0.5, 0.5, 0.5]

    monkeypatch.chdir(tmp_path)
    remote = run_example("Client", popout.Client, url=server)["result"]  # whose client is closed
    check_alike(remote, popout.analyze.search("trials.csv"))


def check_alike(remote, local):
    assert isinstance(remote, popout.Result)
    assert remote.headlines == local.headlines
    assert remote.summary["errors"] == []
    assert remote.document() == remote.summary
    assert list(remote.tables) == list(local.tables)
    for name in local.tables:
        pd.testing.assert_frame_equal(remote.table(name), local.table(name), check_dtype=False)
    assert list(remote.figures) == list(local.figures)
    assert "dissimilarity (1/s)" in remote.figures["matrix"]._repr_svg_()
    with pytest.raises(popout.PopoutError, match="The server drew this figure"):
        remote.figures["matrix"].figure()
    saved = {file.name for file in remote.save("remote").parent.iterdir()}
    assert saved == {*local.document()["files"], "summary.json", "report.html"}


def test_the_server_listens_on_loopback_and_prints_a_set_up_link(tmp_path):
    with Running("serve", "--port", 0, "--data-dir", tmp_path, "--no-worker") as running:
        link = running.says(r"(http://127\.0\.0\.1:(\d+))/join/\S+")
        assert httpx.get(link[0], timeout=60).status_code == 200
        assert httpx.get(f"{link[1]}/healthz").status_code == 200
        assert httpx.get(f"{link[1]}/api/v1/studies").status_code == 401
        with Running("serve", "--port", link[2], "--data-dir", tmp_path) as second:
            second.says(f"Error: Cannot listen on 127.0.0.1, port {link[2]}")
