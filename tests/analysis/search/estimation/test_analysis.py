import numpy as np
import pandas as pd
import pytest

from popout_analysis import datasets, running
from popout_analysis.search.estimation import analysis
from popout_analysis.search.estimation.analysis import ANALYSIS, EstimateOptions
from popout_analysis.search.measurement import measure
from popout_analysis.search.simulation import all_pairs, simulate
from popout_analysis.steps import Steps
from popout_stimuli.errors import InputError


@pytest.fixture(scope="module")
def trials():
    """Two sets that no pair joins: 16 items with 100 of their 120 pairs, and 4 items with all 6."""
    rng = np.random.default_rng(0)
    points = rng.normal(size=(20, 2))
    pairs = np.concatenate([rng.permutation(all_pairs(16))[:100], 16 + all_pairs(4)])
    truth = 0.3 + 0.3 * np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1)
    return simulate(pairs, truth, range(4), rng)


def estimate(trials, **options):
    dataset = datasets.load(trials, "search")
    return running.run(ANALYSIS, dataset, EstimateOptions(splits=10, **options), Steps())


def test_every_connected_pair_is_written_with_what_pooling_bought(trials, tmp_path):
    result = estimate(trials)
    result.save(tmp_path)
    table = pd.read_csv(tmp_path / "estimates.csv")
    assert list(table)[:6] == ["item_a", "item_b", "estimate", "low", "high", "trials"]
    assert table["trials"].value_counts().to_dict() == {8: 106, 0: 20}
    assert ((table["low"] < table["estimate"]) & (table["estimate"] < table["high"])).all()
    assert f"Accuracy: r = {result.summary['expected_r']:.2f}" in result.text()
    pooling = result.summary["pooling"]
    assert pooling["estimate_r"] > pooling["plain_r"]
    assert f"As accurate as: {pooling['times_the_trials']:.1f} times the trials" in str(result)


def test_chosen_pairs_keep_their_order_and_unconnected_ones_are_blank(trials):
    result = estimate(trials, pairs=[("00019", "00016.png"), ("00000.png", "00019.png")])
    table = result.tables["estimates"].frame
    assert table["item_a"].tolist() == ["00019.png", "00000.png"]
    assert table["estimate"].isna().tolist() == [False, True]
    assert "no estimate for 1 of the pairs: no trials connect the items." in result.text()
    with pytest.raises(InputError, match=r'"dog\.png" is not in the trials'):
        estimate(trials, pairs=[("dog.png", "00001.png")])


def test_past_the_limit_only_measured_pairs_are_estimated(trials, monkeypatch):
    monkeypatch.setattr(analysis, "MAX_PAIRS", 110)
    result = estimate(trials[trials["participant"] == "sim001"])
    assert (result.summary["estimated_pairs"], result.summary["pooling"]) == (106, None)
    assert any("The items make 126 pairs" in warning for warning in result.warnings)
    assert "Pooling is not tested: it takes two participants." in result.warnings


def test_shuffled_times_get_no_figure_for_accuracy(trials):
    result = estimate(trials.assign(rt_s=np.random.default_rng(0).permutation(trials["rt_s"])))
    assert result.summary["expected_r"] is None
    assert "Accuracy: r below 0.7" in result.text()
    with pytest.raises(InputError, match=r'use tables\["estimates"\]\.square'):
        result.dissimilarities()
    assert result.tables["estimates"].square("estimate").shape == (20, 20)


def test_too_few_pairs_are_no_error(trials):
    result = estimate(trials.head(6))
    assert result.document()["estimated_pairs"] is None
    assert "Estimates need 10 measured pairs, and there are 3." in result.warnings


@pytest.fixture(scope="module")
def written(trials):
    return estimate(trials).tables["estimates"].frame


@pytest.mark.parametrize("name", ["search", "evaluation", "residuals", "estimate"])
def test_estimates_given_back_cannot_test_anything(written, name):
    with pytest.raises(InputError, match="These are estimates, and not measurements"):
        running.analyze(name, written)


def test_estimates_are_known_under_other_names(written):
    for table, columns in [
        (written, "dissimilarity=estimate"),
        (written, "dissimilarity=low"),
        (written[["item_a", "item_b", "estimate"]], "dissimilarity=estimate"),
        (written.rename(columns={"estimate": "dissimilarity"}), ()),
        (datasets.load(written, "search").trials, ()),
    ]:
        with pytest.raises(InputError, match="These are estimates"):
            running.analyze("search", table, columns=columns)


def test_people_s_own_estimates_and_the_plain_table_are_data(trials, written):
    rated = written.assign(participant="p1")
    assert (
        running.analyze("search", rated, columns="dissimilarity=estimate").summary["pairs"] == 126
    )
    plain = measure(trials).table().drop(columns="mean_rt_s")
    assert running.analyze("search", plain).summary["pairs"] == 106


def test_estimates_make_a_map_with_no_ceiling(written):
    summary = running.analyze("structure", written).summary
    assert (summary["pairs"], summary["reliability"]["corrected_r"]) == (126, None)
    assert summary["map_r"] > 0.9
