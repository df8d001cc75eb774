import json
import shutil

import pandas as pd
import pytest

from popout.cli import main


@pytest.mark.parametrize("experiment", ["edge", "silhouette", "rotation", "contrast"])
def test_the_command_gives_the_published_values(
    reference_data, right_answers, tmp_path, experiment
):
    expected = right_answers["recognition"][experiment]
    folder = reference_data / "recognition" / experiment
    flags = [f"--exclude-condition={name}" for name in expected["excluded_conditions"]]
    if experiment == "silhouette":
        flags += ["--images", str(folder / "images"), "--model", "resnet50.tv_in1k"]
    assert (
        main(["analyze", "recognition", str(folder / "trials"), *flags, "--out", str(tmp_path)])
        == 0
    )

    summary = json.loads((tmp_path / "summary.json").read_text())
    observers = {one["name"]: one for one in summary["observers"]}
    assert summary["human_kappa"] == pytest.approx(expected["human_kappa"], abs=1e-5)
    for name in ["resnet50"] + ["resnet50.tv_in1k"] * (experiment == "silhouette"):
        found = observers[name]
        assert found["kind"] == "model"
        assert found["kappa_with_humans"] == pytest.approx(
            expected["resnet50_kappa_with_humans"], abs=1e-5
        )
        if "resnet50_accuracy" in expected:
            assert found["accuracy"] == pytest.approx(expected["resnet50_accuracy"], abs=1e-12)
    assert (
        len(pd.read_csv(tmp_path / "consistency.csv")) == len(observers) * (len(observers) - 1) / 2
    )


def test_meshes_become_views_and_four_real_networks_answer_them(reference_data, tmp_path):
    for category in ("chair", "bottle"):
        shutil.copytree(reference_data / "meshes" / category, tmp_path / "meshes" / category)
    views, out = str(tmp_path / "views"), tmp_path / "out"
    angles = ["--axis=yaw", "--axis=pitch", "--angle=0", "--angle=40", "--quality=draft"]
    assert main(["stimuli", "rotate", str(tmp_path / "meshes"), *angles, "--out", views]) == 0
    models = [
        f"--model={n}" for n in ("resnet18.a1_in1k", "resnet50", "resnet50.a1_in1k", "convnext")
    ]
    assert main(["analyze", "recognition", "--images", views, *models, "--out", str(out)]) == 0

    summary = json.loads((out / "summary.json").read_text())
    assert [one["accuracy"] > 4 * summary["chance"] for one in summary["observers"]] == [True] * 4
    points = pd.read_csv(out / "curves.csv")[["axis", "level"]].to_numpy().tolist()
    assert points == [["yaw", 0], ["yaw", 40], ["pitch", 0], ["pitch", 40]]
