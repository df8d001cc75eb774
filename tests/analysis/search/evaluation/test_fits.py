import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from popout_analysis.search.evaluation import fits
from popout_analysis.stats.splits import Split, by_image
from tests.analysis.search.studies import World


@pytest.mark.parametrize("exact_images", [500, 5])
@pytest.mark.parametrize("standardise", [False, True])
def test_reweighting_equals_scikit_learn_fitted_in_the_fold(standardise, exact_images, monkeypatch):
    monkeypatch.setattr(fits, "_EXACT_IMAGES", exact_images)
    world = World(24)
    features = (world.rng.normal(size=(24, 40)) * world.rng.uniform(1, 5, 40)).astype(np.float32)
    fit = fits.Reweighting(features, world.pairs, world.truth, 8, standardise)
    for split in by_image(world.pairs, range(24), world.rng, repeats=2):
        pipeline = make_pipeline(StandardScaler(with_std=standardise), PCA(8, svd_solver="full"))
        scores = pipeline.fit(features[np.unique(world.pairs[split.train])]).transform(features)
        terms = np.abs(scores[world.pairs[:, 0]] - scores[world.pairs[:, 1]])
        line = LinearRegression().fit(terms[split.train], world.truth[split.train])
        assert fit.predict(split) == pytest.approx(line.predict(terms[split.test]), abs=2e-3)


@pytest.mark.parametrize("dimensions", [3, 60])
def test_an_image_without_features_has_no_predictions_and_spoils_no_others(dimensions):
    world = World(dimensions=dimensions)
    features = np.where(np.arange(20)[:, None] == 0, np.nan, world.places).astype(np.float32)
    rows = np.arange(len(world.pairs))
    found = fits.Reweighting(features, world.pairs, world.truth).predict(Split("", rows, rows))
    assert np.isnan(found).tolist() == (world.pairs[:, 0] == 0).tolist()


def test_a_weighted_sum_recovers_its_weights_beside_constant_and_missing_terms():
    terms = np.random.default_rng(0).random((50, 4)) * [1, 1000, 0, np.nan]
    fitted = fits.Linear.fit(terms, 0.5 + 2 * terms[:, 0] - 0.003 * terms[:, 1])
    assert (fitted.weights / fitted.scale)[:2] == pytest.approx([2, -0.003])
    assert fitted.predict(np.array([[1.0, 1000, 0, np.nan]])) == pytest.approx([-0.5])


def test_the_layer_is_chosen_on_the_training_pairs():
    observed = np.arange(12.0)
    split = Split("", np.arange(4), np.arange(4, 12))
    good_in_training = np.r_[observed[:4], -observed[4:]]
    good_in_testing = np.r_[observed[3::-1], observed[4:]]
    layers = np.column_stack([good_in_testing, good_in_training])
    assert fits.best_layer(layers, observed, split) == pytest.approx(-observed[4:])
