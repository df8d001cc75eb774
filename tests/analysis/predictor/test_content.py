"""The terms for what images are of, and the blend of all the terms. All data is simulated."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from popout_analysis.models.metrics import pair_distances
from popout_analysis.predictor import Predictor, content
from popout_analysis.predictor.appearance import observe
from popout_analysis.predictor.content import Content, Kinds
from popout_analysis.predictor.regression import Regression, cross_validate
from popout_analysis.stats.splits import by_image
from popout_stimuli.errors import InputError
from tests.analysis.predictor.studies import coloured_blobs

pytestmark = pytest.mark.usefixtures("without_networks")


@pytest.fixture(autouse=True)
def _few_components(monkeypatch):
    monkeypatch.setattr(content, "COMPONENTS", 8)


@pytest.fixture(scope="module")
def study():
    return coloured_blobs(36, seed=1)


@pytest.fixture(scope="module")
def appearance(study, without_networks):
    """Each image is of one of three kinds, which only its content shows."""
    rng = np.random.default_rng(0)
    profiles = rng.normal(size=(3, 50))[np.arange(36) % 3] + rng.normal(size=(36, 50)) / 2
    distances = pair_distances(profiles, study.pairs, "correlation")[:, None]
    whole = Content(distances=distances, profiles=profiles.astype(np.float32))
    return replace(observe(study.stimuli, study.pairs), content=whole)


def by_kind(pairs):
    """The kinds are equally far apart in their features, but not to people."""
    return np.array([[1.0, 1, 3], [1, 1, 2], [3, 2, 2]])[*(pairs % 3).T]


def score(appearance, observed):
    splits = by_image(appearance.pairs, appearance.identities, np.random.default_rng(0), 6)
    return cross_validate(appearance, observed, splits)


def test_it_learns_which_kinds_are_alike_where_no_distance_says(appearance):
    observed = by_kind(appearance.pairs)
    assert np.corrcoef(appearance.content.distances[:, 0], observed)[0, 1] < 0.5
    held_out = score(appearance, observed)
    assert held_out.r > 0.9
    assert held_out.rmse < observed.std() / 2


def test_it_is_as_good_as_whichever_ingredient_people_follow(study, appearance):
    assert score(appearance, appearance.content.distances[:, 0]).r > 0.98
    alone = score(replace(appearance, content=None), study.truth).r
    assert score(appearance, study.truth).r > alone - 0.02


def test_shuffled_values_score_nothing(study, appearance):
    rng = np.random.default_rng(0)
    assert abs(np.mean([score(appearance, rng.permutation(study.truth)).r for _ in range(4)])) < 0.1


def test_held_out_images_teach_nothing(appearance):
    train = np.flatnonzero((appearance.pairs < 24).all(axis=1))
    profiles = appearance.content.profiles + 9 * (np.arange(36) >= 24)[:, None].astype(np.float32)
    spoiled = replace(appearance, content=replace(appearance.content, profiles=profiles))
    observed = by_kind(appearance.pairs[train])
    one, other = (Regression.fit(each.rows(train), observed) for each in (appearance, spoiled))
    np.testing.assert_array_equal(one.content.of_kinds, other.content.of_kinds)


def test_ridge_on_the_kinds_is_kernel_ridge_on_pairs(appearance):
    positions, (a, b) = np.random.default_rng(0).normal(size=(36, 4)), appearance.pairs.T
    like, observed = positions @ positions.T, by_kind(appearance.pairs)
    kernel = like[a][:, a] * like[b][:, b] + like[a][:, b] * like[b][:, a]
    terms = Kinds.matrix(appearance.pairs, positions)
    np.testing.assert_allclose(
        Ridge(fit_intercept=False).fit(terms, observed).predict(terms),
        KernelRidge(kernel="precomputed").fit(kernel, observed).predict(kernel),
    )


def test_the_file_says_which_terms_it_uses_and_unknown_ones_are_refused(appearance):
    fitted = Regression.fit(appearance, by_kind(appearance.pairs))
    data = Predictor(regression=fitted, networks={}, timed=False).to_bytes()
    loaded = Predictor.from_bytes(data).regression
    np.testing.assert_array_equal(loaded.predict(appearance), fitted.predict(appearance))
    arrays = safetensors.numpy.load(data)
    facts = json.loads(arrays["facts"].tobytes())
    assert facts["terms"] == ["glimpses", "content"]
    later = json.dumps(facts | {"terms": ["glimpses", "depth"]}).encode()
    with pytest.raises(InputError, match="another version"):
        Predictor.from_bytes(
            safetensors.numpy.save(arrays | {"facts": np.frombuffer(later, np.uint8)})
        )


def test_a_file_of_the_first_format_predicts_what_it_did():
    """Version 0.1.0 fitted it without networks, and gave these values."""
    predictor = Predictor.load(Path(__file__).with_name("simulated-format-1.safetensors"))
    np.testing.assert_allclose(
        predictor.predict(coloured_blobs(4, seed=2).stimuli)["dissimilarity"],
        [1.1751168, 0.9080753, 1.3601177, 1.0077173, 1.2201313, 1.0886345],
        atol=1e-5,
    )
