import json

import numpy as np
import pandas as pd

from popout.cli import main
from tests.analysis.models.networks.small import checkpoint
from tests.analysis.symmetry.detected import write_detected
from tests.analysis.symmetry.drawn import planted, small_objects


def run(*arguments):
    return main(["symmetry", *map(str, arguments)])


def summary(folder):
    assert (folder / "report.html").is_file()
    return json.loads((folder / "summary.json").read_text())


def test_score_writes_item_vertical_horizontal_and_each_axis(tmp_path, capsys):
    small_objects().save(tmp_path / "images")
    out = tmp_path / "new/scores.csv"
    assert run("score", tmp_path / "images", "--out", out, "--report", tmp_path / "report") == 0
    table = pd.read_csv(out)
    assert list(table)[:5] == ["item", "vertical", "horizontal", "axis_0", "axis_22.5"]
    assert table.shape == (16, 11)
    assert table["vertical"][::5].tolist() == table["axis_90"][::5].tolist() == [1] * 4
    assert summary(tmp_path / "report")["objects"] == 16

    (tmp_path / "images/h_drop_hook.png").write_bytes(b"not an image")
    assert run("score", tmp_path / "images", "--out", tmp_path / "other.csv") == 1
    assert "h_drop_hook.png is corrupt" in capsys.readouterr().err
    assert not (tmp_path / "other.csv").exists()


def test_a_checkpoint_goes_through_every_command_for_networks(tmp_path):
    module, model = checkpoint(tmp_path, num_classes=2)
    small_objects().save(objects := tmp_path / "objects")
    planted(np.random.default_rng(0), 8).save(images := tmp_path / "images")
    commands = {
        "advantage": ["--images", objects, "--resamples", 50],
        "importance": [images, "--objects", objects, "--units", 5, "--count", 4],
        "frequency": ["--unit", 2],
        "classifier": [images, "--folds", 3],
    }
    for name, arguments in commands.items():
        assert run(name, *arguments, "--model", model, "--out", tmp_path / name) == 0
    assert summary(tmp_path / "advantage")["contrasts"][-1]["layer"] == "penultimate"
    assert summary(tmp_path / "importance")["units"] == module.num_features
    assert summary(tmp_path / "frequency")["frequency"]["groups"][0]["units"] == 1
    assert summary(tmp_path / "classifier")["accuracy"]["symmetry"] == 1
    assert run("apply", tmp_path / "classifier", images, "--out", tmp_path / "answers.csv") == 0
    assert pd.read_csv(tmp_path / "answers.csv")["category"][7:9].tolist() == ["mirrored", "plain"]


def test_a_fitted_detector_rescores_hits_above_false_alarms(tmp_path):
    before = write_detected(tmp_path)
    found, images, out = tmp_path / "detections.json", tmp_path / "images", tmp_path / "out"
    assert (
        run("detector", found, "--truth", tmp_path / "voc", "--images", images, "--out", out) == 0
    )
    assert run("apply", out, images, "--detections", found, "--out", out / "rescored.json") == 0
    after = json.loads((out / "rescored.json").read_text())
    assert [one["score"] > 0.5 for one in after] == [True, False] * 30
    assert [one["detector_score"] for one in after] == [one["score"] for one in before]
    assert run("apply", out, images, "--out", out / "answers.csv") == 1
