"""Real search times from S. P. Arun's laboratory, through `popout analyze search`."""

import json

import pandas as pd
import pytest

from popout.cli import main


@pytest.mark.timeout(900)  # VGG-16 on a busy machine
@pytest.mark.parametrize(
    ("name", "outliers"),
    [
        *((name, "mad") for name in ("letters", "bigrams", "two-part")),
        ("letters", "none"),
        *(pytest.param(name, "none", marks=pytest.mark.slow) for name in ("bigrams", "two-part")),
    ],
)
def test_the_command_gives_every_expected_value(
    reference_data, right_answers, tmp_path, name, outliers
):
    folder = reference_data / "search" / name
    study = right_answers["search"][name]
    expected = study["outliers"][outliers]
    command = ["analyze", "search", str(folder / "trials.csv"), "--outliers", outliers]
    if "vgg16_fc7_r" in expected:
        command += ["--images", str(folder / "images"), "--model", "vgg16"]
    assert main([*command, "--out", str(tmp_path)]) == 0

    summary = json.loads((tmp_path / "summary.json").read_text())
    pairs = pd.read_csv(tmp_path / "pairs.csv")
    reliability = summary["reliability"]
    assert (summary["participants"], summary["pairs"]) == (study["participants"], study["pairs"])
    assert summary["trials"] == expected["trials"]
    assert list(pairs.columns[:3]) == ["item_a", "item_b", "dissimilarity"]
    assert pairs["dissimilarity"].mean() == pytest.approx(expected["mean_dissimilarity"], abs=1e-5)
    assert reliability["split_half_r"] == pytest.approx(expected["split_half_r"], abs=0.005)
    assert reliability["odd_even_rt_r"] == pytest.approx(expected["odd_even_rt_r"], abs=1e-4)
    if outliers == "none":
        assert summary["asymmetry"]["uncorrected"] == expected["asymmetric_uncorrected"]
        assert summary["asymmetry"]["significant"] == expected["asymmetric_bonferroni"]
        (fc7,) = (row for row in summary["models"] if row["headline"])
        assert (fc7["model"], fc7["layer"]) == ("vgg16", "fc7")
        assert fc7["r"] == pytest.approx(expected["vgg16_fc7_r"], abs=0.005)
    elif name == "letters":
        published = pd.read_csv(folder / "published_dissimilarities.csv")
        both = published.merge(pairs, on=["item_a", "item_b"])
        assert len(both) == 650
        assert (both["dissimilarity_x"] - both["dissimilarity_y"]).abs().max() < 1e-5
