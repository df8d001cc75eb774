"""Symmetry across categories, in drawn images."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy

from popout.cli import main
from popout_analysis.symmetry.scoring import read_boxes, score_images
from popout_stimuli.tables import NamedBytes
from tests.analysis.symmetry.drawn import image_set, noise, planted


def test_the_command_gives_scipys_kruskal_wallis_test(tmp_path):
    stimuli = planted(np.random.default_rng(0), 8)
    stimuli.save(tmp_path / "images")
    arguments = [tmp_path / "images", "--out", tmp_path / "s.csv", "--report", tmp_path / "report"]
    assert main(["symmetry", "score", *map(str, arguments)]) == 0
    found = json.loads((tmp_path / "report/summary.json").read_text())["categories"]
    scores = pd.read_csv(tmp_path / "s.csv").merge(stimuli.items)
    scores["all_axes"] = scores.filter(like="axis_").mean(axis="columns")
    for name, test in found.items():
        h, p = scipy.stats.kruskal(*(own.round(6) for _, own in scores.groupby("category")[name]))
        assert test == pytest.approx({"h": h, "df": 1, "p": p})
    assert found["vertical"]["p"] < 0.001 < 0.05 < found["horizontal"]["p"]


def test_copies_count_once():
    rng = np.random.default_rng(0)
    images = {f"{'ab'[n % 2]}/{n}.png": noise(rng, mirrored=n % 2) for n in range(10)}
    copies = {f"{name}.copy.png": pixels for name, pixels in images.items()}
    once, twice = (score_images(image_set(one)) for one in (images, images | copies))
    assert once.summary["categories"] == twice.summary["categories"]
    assert twice.table("categories")["objects"].tolist() == [5, 5]


def test_boxes_have_categories_of_their_own_and_plain_images_none():
    rng = np.random.default_rng(0)
    stimuli = image_set({f"{n}.png": noise(rng, mirrored=True) for n in range(6)})
    assert "categories" not in score_images(stimuli).summary
    rows = [
        f"{n}.png,0,0,{w},16,{name}" for n in range(6) for w, name in [(16, "all"), (8, "half")]
    ]
    text = "\n".join(["item,x,y,width,height,category", *rows])
    result = score_images(stimuli, boxes=read_boxes(NamedBytes("boxes.csv", text.encode())))
    assert result.summary["categories"]["vertical"]["p"] < 0.01
