"""Fitting, saving and predicting, as a user does from Python and from the command line."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

from popout.cli import main
from popout_analysis.models.interface import ModelError
from popout_analysis.predictor import FILE_NAME, Predictor, model, nearest
from popout_analysis.running import analyze
from popout_stimuli.errors import InputError, LimitError
from tests.analysis.models.classical.shapes import HOOK, STAR, polygon, stimulus_set
from tests.analysis.predictor.studies import coloured_blobs

pytestmark = pytest.mark.usefixtures("without_networks")


@pytest.fixture(scope="module")
def study():
    return coloured_blobs(24, seed=1)


@pytest.fixture(scope="module")
def new():
    return coloured_blobs(12, seed=2)


@pytest.fixture(scope="module")
def folder(study, new, tmp_path_factory, without_networks):
    folder = tmp_path_factory.mktemp("predictor")
    study.stimuli.save(folder / "images")
    new.stimuli.save(folder / "new")
    study.trials().to_csv(folder / "trials.csv", index=False)
    fit = ["predictor", "fit", folder / "trials.csv", "--images", folder / "images"]
    assert main([*map(str, fit), "--out", str(folder / "fitted")]) == 0
    return folder


@pytest.fixture(scope="module")
def predictor(folder):
    return Predictor.load(folder / "fitted")


def predict(folder, out, *flags):
    arguments = [folder / "fitted", folder / "new", "--out", out, *flags]
    return main(["predictor", "predict", *map(str, arguments)])


def test_fitting_reports_the_score_on_unseen_images(folder, predictor):
    summary = json.loads((folder / "fitted/summary.json").read_text())
    assert summary["r"] == predictor.r == pytest.approx(np.mean(summary["r_by_split"]))
    assert summary["r"] > 0.7
    ceiling = summary["reliability"]["corrected_r"]
    assert summary["explained"] == pytest.approx(summary["r"] ** 2 / ceiling)
    assert (folder / "fitted/predictions.svg").is_file()


def test_a_saved_predictor_predicts_search_times_for_new_images(folder, new, tmp_path, capsys):
    assert predict(folder, tmp_path / "all.csv") == 0
    table = pd.read_csv(tmp_path / "all.csv")
    assert len(table) == 66
    assert np.corrcoef(table["dissimilarity"], new.truth)[0, 1] > 0.8
    assert np.median(np.abs(table["search_time_s"] * new.truth - 1)) < 0.15
    assert table["simulated"].all()
    assert "fitted to simulated data" in capsys.readouterr().out


def test_it_lists_the_pairs_nearest_a_wanted_search_time(folder, predictor, new, tmp_path):
    assert predict(folder, tmp_path / "near.csv", "--near-time-s", 1.0, "--count", 5) == 0
    misses = np.sort(np.abs(predictor.predict(new.stimuli)["search_time_s"] - 1))
    listed = pd.read_csv(tmp_path / "near.csv")["search_time_s"]
    np.testing.assert_allclose(np.abs(listed - 1), misses[:5], atol=1e-6)


def test_listed_pairs_get_the_predictions_that_they_have_among_all(
    folder, predictor, new, tmp_path
):
    (tmp_path / "pairs.csv").write_text("Item_A,Item_B\n00002,00000.png\n")
    assert predict(folder, tmp_path / "out.csv", "--pairs", tmp_path / "pairs.csv") == 0
    expected = predictor.predict(new.stimuli)["dissimilarity"][1]
    assert pd.read_csv(tmp_path / "out.csv")["dissimilarity"].tolist() == [pytest.approx(expected)]


def test_a_listed_pair_without_an_image_is_named_by_its_row(folder, tmp_path, capsys):
    (tmp_path / "pairs.csv").write_text("item_a,item_b\n00002,00000\n00001,dog\n")
    assert predict(folder, tmp_path / "out.csv", "--pairs", tmp_path / "pairs.csv") == 1
    assert 'pairs.csv, row 3: image "dog"' in capsys.readouterr().err
    assert not (tmp_path / "out.csv").exists()


def test_identical_images_have_no_search_time_and_strange_ones_a_positive_one(predictor):
    images = {"a": polygon(HOOK), "b": polygon(HOOK), "c": polygon(STAR, scale=0.05, fill="blue")}
    table = predictor.predict(stimulus_set(images))
    assert table["dissimilarity"][0] == 0
    assert np.isnan(table["search_time_s"][0])
    assert (table["search_time_s"][1:] > 0).all()
    assert table["extrapolated"].all()
    assert nearest(table, "search_time_s", 100, 9)["item_b"].tolist() == ["c", "c"]


def test_too_many_pairs_or_none_are_refused(predictor, new, monkeypatch):
    with pytest.raises(InputError, match="at least two images"):
        predictor.predict(new.stimuli.select(["00000.png"]))
    monkeypatch.setattr(model, "MAX_PAIRS", 65)
    with pytest.raises(LimitError, match="66 pairs"):
        predictor.predict(new.stimuli)


def test_other_weights_are_refused(predictor, new):
    with pytest.raises(ModelError, match="other vgg16 weights"):
        replace(predictor, networks={"vgg16": "0" * 64}).predict(new.stimuli)


def altered(data, **arrays):
    return safetensors.numpy.save(safetensors.numpy.load(data) | arrays)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: b"",
        lambda data: data[:-9],
        lambda data: pickle.dumps({"weights": [1]}),
        lambda data: safetensors.numpy.save({"weights": np.ones(3)}),
        lambda data: altered(data, weights=np.ones(3)),
        lambda data: altered(data, constants=np.full(3, np.nan)),
        lambda data: altered(data, facts=np.frombuffer(b"[]", np.uint8)),
    ],
)
def test_a_file_that_is_no_predictor_is_refused(predictor, spoil):
    with pytest.raises(InputError, match="is damaged, or is not a predictor"):
        Predictor.from_bytes(spoil(predictor.to_bytes()))


def test_ready_made_dissimilarities_give_no_search_times_and_no_ceiling(study, new):
    names = np.array(study.stimuli.names)[study.pairs]
    table = pd.DataFrame(
        {"item_a": names[:, 0], "item_b": names[:, 1], "dissimilarity": study.truth}
    )
    result = analyze("predictor", table, images=study.stimuli)
    assert result.summary["explained"] is None
    assert any("no noise ceiling" in warning for warning in result.warnings)
    predictions = Predictor.from_bytes(result.files[FILE_NAME]).predict(new.stimuli)
    with pytest.raises(InputError, match="no search times"):
        nearest(predictions, "search_time_s", 1, 5)


@pytest.mark.parametrize(
    ("items", "fitted", "warning"), [(4, False, "needs 10"), (6, True, "untested")]
)
def test_a_tiny_study_has_no_score_and_says_why(items, fitted, warning):
    tiny = coloured_blobs(items, seed=3)
    result = analyze("predictor", tiny.trials(), images=tiny.stimuli)
    assert result.document()["r"] is None
    assert (FILE_NAME in result.files) == fitted
    assert any(warning in line for line in result.warnings)


def test_fitting_needs_images(study):
    with pytest.raises(InputError, match="there are none"):
        analyze("predictor", study.trials())
