import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.contingency_tables import mcnemar

from popout_analysis.models.interface import ModelError
from popout_analysis.symmetry.augmentation import Augmentation
from popout_analysis.symmetry.classifier import augment_classifier, classify
from popout_analysis.symmetry.discriminants import Examples, discriminant, log_odds
from popout_analysis.symmetry.fitted import FILE_NAME, Fitted
from popout_analysis.symmetry.labels import labels_of
from popout_analysis.symmetry.options import ClassifierOptions, FoldOptions
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet
from tests.analysis.models.networks.small import png
from tests.analysis.symmetry import oracles
from tests.analysis.symmetry.drawn import linear_network, planted

QUICK = ClassifierOptions(folds=4)


def examples(rng, count=100, width=5, signal=(0.0, 0.0)):
    positive = np.arange(count) % 2 == 0
    output, scores = rng.normal(size=(count, width)), rng.normal(size=(count, 8))
    output[:, 0] += signal[0] * positive
    scores[:, 0] += signal[1] * positive
    return Examples(output, scores, positive, np.arange(count))


@pytest.mark.parametrize(("count", "width"), [(60, 6), (20, 50)])
def test_the_discriminant_is_fishers_with_ledoit_and_wolfs_covariance(count, width):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(count, 3)) @ rng.normal(size=(3, width)) + rng.random(
        (count, width)
    )
    positive = np.arange(count) < count // 3
    expected = oracles.discriminant(features, positive)
    np.testing.assert_allclose(discriminant(features, positive), expected, rtol=1e-6)


def test_constant_and_perfect_features_do_not_break_the_discriminant():
    positive = np.arange(10) < 5
    features = np.column_stack([np.full(10, 0.1), positive])
    assert ((log_odds(discriminant(features, positive), features) > 0) == positive).all()
    assert not discriminant(features[:, :1], positive).any()


def test_a_network_that_only_memorises_is_not_trusted_by_the_third_discriminant():
    rng, found = np.random.default_rng(0), Augmentation(FoldOptions(folds=5))
    found.add("a", *(examples(rng, n, 400, (0, 3)) for n in (80, 400)), rng)
    (row,) = found.result().summary["categories"]
    assert row["baseline"] < 0.6
    assert row["augmented"] > 0.88
    assert row["concatenated"] < row["augmented"] - 0.1
    table = pd.crosstab(found.outcomes["a"]["baseline"], found.outcomes["a"]["augmented"])
    assert row["p"] == pytest.approx(mcnemar(table, exact=True).pvalue)


def test_copies_of_an_example_never_cross_folds():
    rng, found = np.random.default_rng(0), Augmentation(FoldOptions(folds=4))
    found.add("a", examples(rng, 40, 200)[np.repeat(np.arange(40), 4)], None, rng)
    (row,) = found.result().summary["categories"]
    assert row["tested"] == 160
    assert row["baseline"] < 0.7


def test_the_gain_is_related_to_each_categorys_baseline_and_symmetry():
    rng, found = np.random.default_rng(0), Augmentation(FoldOptions(folds=3))
    for cue in np.linspace(0, 4, 8):
        found.add(f"{cue}", *(examples(rng, 300, signal=(4 - cue, cue)) for _ in range(2)), rng)
    baseline, symmetry = found.result().summary["relations"]
    assert baseline["high"] < -0.5
    assert symmetry["low"] > 0.4


def test_a_planted_cue_gains_and_the_saved_classifier_carries_it_to_new_images(tmp_path):
    rng, network = np.random.default_rng(0), linear_network()
    result = augment_classifier(network, planted(rng, 100), QUICK)
    assert result.summary["accuracy"]["baseline"] < 0.65
    assert result.summary["gain"]["low"] > 0.25
    assert all(row["p"] < 0.001 for row in result.summary["categories"])
    (tmp_path / FILE_NAME).write_bytes(result.files[FILE_NAME])
    fitted, new = Fitted.load(tmp_path), planted(rng, 10)
    assert classify(fitted, new, network)["category"].tolist() == new.items["category"].tolist()
    with pytest.raises(ModelError, match="other weights"):
        classify(fitted, new, linear_network(seed=1))
    (tmp_path / FILE_NAME).write_bytes(result.files[FILE_NAME][:-9])
    with pytest.raises(InputError, match="is corrupt"):
        Fitted.load(tmp_path)


def test_shuffled_labels_gain_nothing():
    images = planted(np.random.default_rng(0), 150, shuffled=True)
    summary = augment_classifier(linear_network(), images, QUICK).summary
    assert summary["gain"]["low"] < 0 < summary["gain"]["high"]
    assert summary["accuracy"]["augmented"] == pytest.approx(0.5, abs=0.08)


def test_test_images_that_were_trained_on_are_left_out():
    rng = np.random.default_rng(0)
    images, new = planted(rng, 10), planted(rng, 6)
    files = {f"{c}/{n}": new.read(n) for n, c in new.items.to_numpy()}
    test = StimulusSet.from_files({**files, "plain/copy.png": images.read("19.png")})
    result = augment_classifier(linear_network(), images, QUICK, test=test)
    assert [row["tested"] for row in result.summary["categories"]] == [12, 12]
    assert "1 test images are copies" in result.warnings[0]


def test_copies_and_views_of_an_object_are_one_group():
    files = {"a.png": b"1", "b.png": b"2", "c.png": b"2", "d.png": b"3", "e.png": b"4"}
    columns = {"item": list(files), "category": list("xxxyy"), "object": ["1", "1", "", "1", ""]}
    labels = labels_of(StimulusSet.from_files(files, items=pd.DataFrame(columns)))
    assert labels.group.tolist() == [0, 0, 0, 1, 2]


def test_one_picture_at_several_contrasts_is_one_group():
    pictures = np.random.default_rng(0).uniform(-120, 120, (4, 24, 24, 3))
    files = {
        f"{'xy'[number // 2]}/{number} {contrast}.png": png((128 + contrast * one).astype(np.uint8))
        for number, one in enumerate(pictures)
        for contrast in (1, 0.3)
    }
    groups = labels_of(StimulusSet.from_files(files), versions=True).group
    assert groups.tolist() == [0, 0, 1, 1, 2, 2, 3, 3]


def test_too_few_images_and_missing_labels_are_explained():
    with pytest.raises(InputError, match="fewer than 5 independent"):
        augment_classifier(linear_network(), planted(np.random.default_rng(0), 4))
    with pytest.raises(InputError, match=r'"loose\.png" has no category'):
        labels_of(StimulusSet.from_files({"a/b.png": b"", "loose.png": b""}))


@pytest.mark.parametrize("name", ["silhouette", "edge"])
def test_symmetry_alone_tells_real_categories_apart(reference_data, name):
    images = StimulusSet.from_folder(reference_data / "recognition" / name / "images")
    summary = augment_classifier(linear_network(), images, QUICK).summary
    assert len(summary["categories"]) == 16
    assert summary["accuracy"]["symmetry"] > 0.6


def test_cross_validated_tests_hold_their_error_rate_when_nothing_is_a_cue():
    rng, found = np.random.default_rng(0), Augmentation(FoldOptions(folds=4))
    for number in range(150):
        found.add(str(number), examples(rng, 80), None, rng)
    assert (found.result().tables["categories"].frame["p"] < 0.05).mean() <= 0.05
