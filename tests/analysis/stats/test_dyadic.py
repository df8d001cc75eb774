import numpy as np
import pytest
from scipy import stats

from popout_analysis.search.simulation import all_pairs
from popout_analysis.stats.dyadic import Errors
from popout_analysis.stats.influence import incidence, of_mean, of_pearson, of_spearman
from tests.analysis.stats.oracles import dyadic_variance


def layout(images, pairs):
    chosen = np.random.default_rng(0).permutation(all_pairs(images))[:pairs]
    return chosen, incidence(chosen, images)


def simulated(rng, pairs, studies, image_sd):
    """Values [study, pair] of variance 1, of which `image_sd`² belongs to the two images."""
    own = rng.normal(size=(studies, pairs.max() + 1))[:, pairs].sum(axis=2) / np.sqrt(2)
    return image_sd * own + np.sqrt(1 - image_sd**2) * rng.normal(size=own.shape)


def test_the_variance_of_a_mean_is_the_sum_over_pairs_that_share_an_image():
    pairs, ends = layout(15, 60)
    values = simulated(np.random.default_rng(1), pairs, 1, 0.9)
    found = Errors(of_mean(values, ends), ends).estimate()
    assert found.se**2 == pytest.approx(dyadic_variance(values[0], pairs))


def test_correlations_skip_gaps_and_share_tied_ranks():
    _, ends = layout(15, 60)
    x, y = np.random.default_rng(2).integers(6, size=(2, 60)).astype(float)
    x[0] = y[1] = np.nan
    for ours, theirs in ((of_pearson, stats.pearsonr), (of_spearman, stats.spearmanr)):
        assert ours(x[None], y, ends).value == pytest.approx(theirs(x[2:], y[2:]).statistic)


def test_a_difference_has_the_error_of_the_values_differences():
    pairs, ends = layout(15, 60)
    values = simulated(np.random.default_rng(3), pairs, 3, 0.7)
    found = Errors(of_mean(values, ends), ends).differences(np.array([2]), np.array([0]))
    direct = Errors(of_mean(values[2:] - values[:1], ends), ends).estimate()
    assert (found.value, found.se) == (pytest.approx(direct.value), pytest.approx(direct.se))


def test_pairs_that_all_share_one_image_still_have_an_error():
    ends = incidence(np.array([(0, other) for other in range(1, 41)]), 41)
    values = np.random.default_rng(4).normal(size=(1, 40))
    found = Errors(of_mean(values, ends), ends).estimate()
    assert found.se == pytest.approx(stats.sem(values[0]), rel=0.15)


@pytest.mark.parametrize(("images", "count"), [(20, 60), (20, 190), (160, 400)])
@pytest.mark.parametrize("image_sd", [0, 0.5, 0.9])
def test_the_interval_of_r_covers_93_to_97_in_100(images, count, image_sd):
    (pairs, ends), rng = layout(images, count), np.random.default_rng(5)
    x, noise = (simulated(rng, pairs, 2000, image_sd) for _ in range(2))
    z = Errors(of_pearson(x, 0.6 * x + 0.8 * noise, ends), ends).correlations()
    assert 0.93 <= np.mean(np.abs(z.value - np.arctanh(0.6)) < z.margin) <= 0.97


def test_an_r_that_rests_on_one_pair_falls_to_nothing_without_it():
    _, ends = layout(30, 100)
    observed = np.r_[9, np.random.default_rng(0).normal(size=99)]
    influence = of_pearson(np.eye(1, 100), observed, ends)
    assert influence.by_pair[0, 0] == pytest.approx(0.99 * influence.value[0])
    low, high = np.tanh(Errors(influence, ends).correlations().interval).ravel()
    assert low < 0 < 0.6 < influence.value[0] < high
