from dataclasses import replace

import numpy as np
import pytest
from PIL import Image, ImageOps
from sklearn.linear_model import Ridge

from popout_analysis.predictor import ridge
from popout_analysis.predictor.appearance import observe
from popout_analysis.predictor.regression import Regression, cross_validate
from popout_analysis.stats.splits import by_image, by_pair
from popout_stimuli.images import encode_png
from popout_stimuli.sets import StimulusSet
from tests.analysis.models.classical.shapes import HOOK, STAR, polygon, stimulus_set
from tests.analysis.predictor.studies import coloured_blobs

pytestmark = pytest.mark.usefixtures("without_networks")


@pytest.fixture(scope="module")
def study():
    return coloured_blobs(40, seed=1)


@pytest.fixture(scope="module")
def appearance(study, without_networks):
    return observe(study.stimuli, study.pairs)


def score(appearance, observed, repeats=10):
    splits = by_image(appearance.pairs, appearance.identities, np.random.default_rng(0), repeats)
    return cross_validate(appearance, observed, splits)


def test_it_learns_colour_and_size_for_unseen_images(study, appearance):
    held_out = score(appearance, study.truth)
    assert held_out.r > 0.85
    assert held_out.rmse < study.truth.std() / 2


def test_it_learns_from_a_sparse_table_of_pairs(study, appearance):
    rows = np.random.default_rng(0).choice(len(study.truth), 100, replace=False)
    assert score(appearance.rows(rows), study.truth[rows]).r > 0.7


def test_shuffled_dissimilarities_score_nothing(study, appearance):
    rng = np.random.default_rng(0)
    r = [score(appearance, rng.permutation(study.truth)).r for _ in range(8)]
    assert abs(np.mean(r)) < 0.06


def test_images_under_the_wrong_names_score_nothing(study, appearance):
    """Unlike shuffled values, these keep each item's own effect, which a leak would pick up."""
    rng, square = np.random.default_rng(0), np.zeros((40, 40))
    square[*study.pairs.T] = study.truth
    square += square.T
    r = [score(appearance, square[*rng.permutation(40)[study.pairs].T]).r for _ in range(8)]
    assert abs(np.mean(r)) < 0.1


def test_nothing_is_learnt_from_held_out_images_or_values(study, appearance):
    split = by_image(study.pairs, appearance.identities, np.random.default_rng(0), 1)[0]
    spoiled = replace(appearance, profiles=appearance.profiles.copy())
    unseen = np.setdiff1d(np.arange(40), study.pairs[split.train])
    spoiled.profiles[unseen] += 9
    fits = [
        Regression.fit(a.rows(split.train), study.truth[split.train]) for a in (appearance, spoiled)
    ]
    np.testing.assert_array_equal(fits[0].weights, fits[1].weights)

    hidden = np.full_like(study.truth, np.nan)
    hidden[split.train] = study.truth[split.train]
    blind = cross_validate(appearance, hidden, [split]).predictions[0]
    np.testing.assert_array_equal(blind, fits[0].predict(appearance.rows(split.test)))


def test_a_pair_is_predicted_alike_in_either_order(study, appearance):
    fitted = Regression.fit(appearance, study.truth)
    swapped = replace(appearance, pairs=appearance.pairs[:, ::-1])
    np.testing.assert_allclose(fitted.predict(swapped), fitted.predict(appearance))


def test_the_files_margins_make_no_difference():
    images = {"hook": polygon(HOOK), "star": polygon(STAR, scale=0.5)}
    wide = {name: ImageOps.expand(image, (200, 10)) for name, image in images.items()}
    tight, loose = (observe(stimulus_set(one), np.array([(0, 1)])) for one in (images, wide))
    np.testing.assert_array_equal(tight.distances, loose.distances)


def test_one_picture_in_two_kinds_of_file_is_one_image():
    hook = polygon(HOOK)
    files = {"rgb": hook, "grey": hook.convert("L"), "blank": Image.new("L", hook.size)}
    stimuli = StimulusSet.from_files({name: encode_png(image) for name, image in files.items()})
    rgb, grey, blank = observe(stimuli, np.array([(0, 1)])).identities
    assert rgb == grey != blank


def test_ridge_equals_scikit_learns_and_drops_a_group_of_noise(monkeypatch):
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(200, 63))
    observed = terms[:, :3].sum(axis=1) + 5 + rng.normal(size=200)
    folds = by_pair(np.arange(400).reshape(-1, 2), np.arange(400), rng, 5)
    monkeypatch.setattr(ridge, "_CANDIDATES", ((2.0, 2.0), (2.0, 1e9)))
    fit = ridge.tuned_ridge(terms, observed, 3, folds)
    oracle = Ridge(alpha=2).fit(terms[:, :3], observed)
    np.testing.assert_allclose(fit.weights, np.pad(oracle.coef_, (0, 60)), atol=1e-5)
    assert fit.intercept == pytest.approx(oracle.intercept_)
