import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from popout_analysis.search.simulation import all_pairs
from popout_analysis.stats.bootstrap import bootstrap_correlation
from popout_analysis.stats.correlation import WeightedPearson, WeightedSpearman, pearson
from popout_analysis.stats.inference import bonferroni, false_discovery_rate, group_estimates
from tests.analysis.search.oracles import rsa_bootstrap


def test_pearson_skips_gaps_and_survives_a_large_offset():
    x, y = np.random.default_rng(0).normal(size=(2, 30))
    expected = stats.pearsonr(x[2:], y[2:]).statistic
    x[0] = y[1] = np.nan
    assert pearson(x + 1e7, y) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("x", [[0.1] * 5, [1, 2, np.nan, np.nan, np.nan], [np.nan] * 5])
def test_a_constant_or_two_points_have_no_correlation(x):
    y = np.array([1.0, 3, 2, 5, 4])
    assert np.isnan(pearson(x, y))
    assert np.isnan(WeightedPearson(np.array([x]))(y, np.ones((1, 5)))).all()


def test_weights_count_as_repeats_with_ties_and_gaps():
    rng = np.random.default_rng(1)
    x, y = rng.integers(6, size=(2, 40)).astype(float)
    weights = rng.integers(4, size=(5, 40))
    x[0] = y[1] = np.nan
    repeated = [(np.repeat(x[2:], w[2:]), np.repeat(y[2:], w[2:])) for w in weights]
    r = WeightedPearson(y[None])(x, weights * 1.0)[:, 0]
    assert r == pytest.approx([stats.pearsonr(*xy).statistic for xy in repeated])
    rho = WeightedSpearman(x, y)(weights * 1.0)
    assert rho == pytest.approx([stats.spearmanr(*xy).statistic for xy in repeated])


@pytest.mark.parametrize("method", ["pearson", "spearman"])
def test_the_bootstrap_over_items_equals_rsatoolbox(method):
    pairs = all_pairs(15)
    x, y = np.random.default_rng(2).random((2, len(pairs)))
    found = bootstrap_correlation(x, x + y, pairs, 20, np.random.default_rng(3), method)
    draws = np.random.default_rng(3).integers(15, size=(20, 15))
    assert found == pytest.approx(rsa_bootstrap(x, x + y, draws, method))


def test_group_means_have_the_interval_and_p_of_a_t_test():
    values = np.array([1.0, 2.5, 2, 4, np.nan, 7])
    found = group_estimates(np.array([0, 0, 0, 0, 0, 1]), values, 3)
    expected = stats.ttest_1samp(values[:4], 0)
    assert found.p[0] == pytest.approx(expected.pvalue)
    assert np.array(found.interval)[:, 0] == pytest.approx(tuple(expected.confidence_interval()))
    assert np.isnan(found.margin[1:]).all()


@pytest.mark.parametrize(
    ("correct", "method"), [(bonferroni, "bonferroni"), (false_discovery_rate, "fdr_bh")]
)
def test_corrections_count_only_the_tests_that_were_made(correct, method):
    p = np.random.default_rng(4).random(30) ** 4
    found = correct(np.insert(p, 3, np.nan))
    assert np.isnan(found[3])
    assert np.delete(found, 3) == pytest.approx(multipletests(p, method=method)[1])
