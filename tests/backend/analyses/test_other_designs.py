"""Published studies with factors give the same right values by the command and on a server."""

import io
import json

import pandas as pd
import pytest

from popout.cli import main
from tests.backend.fixtures import on_sqlite

pytestmark = on_sqlite


@pytest.fixture(params=["command", "server"])
def run(request, tmp_path, client, analysed):
    """Gives the analysis's summary, and a function that reads its tables."""

    def by_command(name, trials, by=(), images=None, model=None, classes=None):
        given = {"images": images, "model": model, "classes": classes}
        flags = [f"--{flag}={value}" for flag, value in given.items() if value]
        flags += [f"--by={factor}" for factor in by]
        assert main(["analyze", name, str(trials), *flags, f"--out={tmp_path / 'out'}"]) == 0
        summary = json.loads((tmp_path / "out/summary.json").read_text())
        return summary, lambda table: pd.read_csv(tmp_path / f"out/{table}.csv")

    def on_server(name, trials, by=(), images=None, model=None, classes=None):
        wanted = {"name": "Imported", "paradigm": "search" if name == "slopes" else name}
        study = f"/api/v1/studies/{client.post('/api/v1/studies', json=wanted).json()['id']}"
        files = sorted(trials.glob("*.csv")) if trials.is_dir() else [trials]
        files += sorted(images.iterdir()) if images else []
        sent = [("files", (file.name, file.read_bytes())) for file in files]
        imported = client.post(f"{study}/imports", files=sent, data={"commit": "true"})
        assert imported.is_success, imported.text
        options = {"by": by}
        if model:
            options |= {"models": [model], "classes": pd.read_csv(classes).to_numpy().tolist()}
        address = analysed(study, name, "real", **options)
        analysis = client.get(address).json()
        assert analysis["status"] == "done", analysis["message"]
        return analysis["result"]["summary"], lambda table: pd.read_csv(
            io.BytesIO(client.get(f"{address}/tables/{table}/download").content)
        )

    return by_command if request.param == "command" else on_server


def test_poses(run, reference_data, right_answers):
    folder, right = reference_data / "recognition/poses", right_answers["recognition"]["poses"]
    given = {"images": folder / "images", "classes": folder / "classes.csv"}
    model = "resnet18.a1_in1k"
    summary, table = run(
        "recognition", folder / "trials.csv", ["pose", "duration"], model=model, **given
    )
    cells = table("cells")
    assert {summary["chance"], *cells["chance"]} == {right["chance"]}
    people = cells[cells["kind"] == "human"]
    means = people["accuracy"].groupby(people["pose"] + " " + people["duration"]).mean()
    assert means.to_dict() == pytest.approx(right["mean_human_accuracy"], abs=5e-5)
    network = cells[cells["observer"] == model]
    assert len(network) == 6
    for pose, trials, accuracy in network[["pose", "trials", "accuracy"]].to_numpy():
        assert accuracy == pytest.approx(
            right[f"{model}_two_choice_accuracy"][pose], abs=1.01 / trials
        )
    assert not [line for line in summary["warnings"] if "divides" in line]


def test_cue_conflict(run, reference_data, right_answers):
    summary, _ = run("recognition", reference_data / "recognition/cue-conflict")
    observers = pd.DataFrame(summary["observers"]).set_index("name")
    found = {
        "human_kappa": summary["human_kappa"],
        "mean_human_shape_bias": observers["shape_bias"][observers["kind"] == "human"].mean(),
        **{f"{name}_shape_bias": observers["shape_bias"][name] for name in ("resnet50", "alexnet")},
    }
    assert found == pytest.approx(right_answers["recognition"]["cue-conflict"], abs=5e-5)


def test_faces(run, reference_data, right_answers):
    _, table = run("slopes", reference_data / "search/faces", ["orientation"])
    slopes = table("slopes")
    names = (
        slopes["orientation"]
        + ", target "
        + slopes["target_present"].map({0: "absent", 1: "present"})
    )
    found = dict(zip(names, slopes["slope_ms"], strict=True))
    assert found == pytest.approx(right_answers["slopes"]["faces"], abs=5e-3)
