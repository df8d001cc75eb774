import numpy as np
import pandas as pd
import pytest
import scipy

from popout_analysis.running import analyze
from popout_analysis.search.measurement import measure
from popout_analysis.search.simulation import all_pairs, simulate
from tests.analysis.search import oracles
from tests.analysis.search.studies import Known, World, drawn, shuffled, use_models


def evaluate(world, trials, models):
    return analyze("evaluation", trials, images=world.stimuli(), models=models, resamples=100)


def scores(result, split):
    table = result.tables["models"].frame
    return table[table["split"] == split].set_index(["model", "fit"])


def test_fitting_finds_what_each_model_hides(monkeypatch):
    world = World(36, dimensions=2)
    noise = world.rng.normal(size=(36, 1))
    models = use_models(
        monkeypatch,
        first=world.places[:, :1],
        second=world.places[:, 1:],
        drowned=np.hstack([world.places, 8 * noise]),
        net=Known("net", {"early": world.places[:, :1], "late": noise}),
    )
    result = evaluate(world, world.trials(12), models)
    r = scores(result, "image")["r"]
    assert r["drowned", "direct"] < 0.3 < 0.8 < r["drowned", "reweighted"]
    assert r["net", "direct"] < 0.3
    assert r["net", "best layer"] == pytest.approx(r["first", "direct"])
    assert min(r["comb1", "comb1"], r["comb2", "comb2"]) > 0.75 > r["first", "direct"]
    assert scores(result, "image")["rmse"]["comb2", "comb2"] < 0.15

    weights = {w["term"]: w["weight"] for w in result.summary["weights"] if w["model"] == "comb2"}
    assert [weights["first"], weights["second"]] == pytest.approx([0.22, 0.22], abs=0.06)
    assert sum(w["share"] for w in result.summary["weights"][:4]) == pytest.approx(1)

    gaps = result.tables["differences"].frame.set_index(["split", "better", "worse"])
    assert gaps["p_bonferroni"]["image", "comb2", "drowned"] < 0.05
    assert gaps.loc["none"].query("better != 'drowned' != worse != 'net'")["p"].item() > 0.05
    assert {"leaderboard_image", "leaderboard_pair", "layers", "weights"} <= drawn(result)


def test_a_line_through_a_models_own_layer_does_not_differ_from_that_layer(monkeypatch):
    world = World(24)
    layers = {"early": world.rng.normal(size=(24, 1)), "late": world.places}
    result = evaluate(world, world.trials(), use_models(monkeypatch, net=Known("net", layers)))
    gaps = result.tables["differences"].frame
    same = gaps[(gaps[["better", "worse"]] != "net, reweighted").all(axis="columns")]
    assert same[["r_difference", "low", "high", "p"]].to_numpy().tolist() == [[0, 0, 0, 1]] * 2


def test_tests_of_a_few_pairs_are_not_to_be_trusted(monkeypatch):
    world = World(12)
    result = evaluate(world, world.trials(4), use_models(monkeypatch, true=world.places))
    (warning,) = (line for line in result.warnings if "unsteady" in line)
    assert warning.startswith("Held out by image, a test has only 6.0 pairs")


def test_shuffled_times_score_nothing_however_flexible_the_model(monkeypatch):
    world = World(36)
    models = use_models(monkeypatch, true=world.places, wide=world.rng.normal(size=(36, 200)))
    table = evaluate(world, shuffled(world.trials(), world.rng), models).tables["models"].frame
    assert len(table) == 14
    assert table["r"].abs().max() < 0.12
    assert ((table["r_low"] < 0) & (table["r_high"] > 0)).all()


def test_a_model_fails_on_the_one_experiment_that_follows_another_rule(monkeypatch):
    world = World(48, dimensions=2)
    sets = {
        name: np.flatnonzero((world.pairs // 16 == k).all(axis=1)) for k, name in enumerate("abc")
    }
    across = np.abs(np.diff(world.places[world.pairs], axis=1))[:, 0]
    world.truth = 0.4 + 0.4 * np.where(world.pairs[:, 0] < 32, across[:, 0], across[:, 1])
    trials = pd.concat(
        world.trials(range(8 * k, 8 * k + 8), rows).assign(experiment=name)
        for k, (name, rows) in enumerate(sets.items())
    )
    models = use_models(monkeypatch, first=world.places[:, :1], second=world.places[:, 1:])
    result = evaluate(world, trials, models)
    table = result.tables["experiments"].frame.set_index(["trained_on", "experiment"])
    assert table["explained"]["the other experiments", "c"] < 0.15
    assert table["explained"]["the other experiments", "a"] > 0.3
    assert table["explained"]["its other pairs"].tolist() == pytest.approx([1, 1, 1], abs=0.1)
    own = measure(trials[trials["experiment"] == "c"]).reliability.corrected_r
    assert table["ceiling"]["its other images", "c"] == own
    mean_r = table["r"]["the other experiments"].mean()
    assert scores(result, "experiment")["r"]["comb2", "comb2"] == pytest.approx(mean_r)
    assert "experiments" in drawn(result)


def test_two_studies_are_compared_on_the_pairs_that_they_share():
    world = World()
    one = oracles.with_pairs(world.trials(range(6), slice(120)))
    other = oracles.with_pairs(world.trials(range(6, 12), slice(70, None)))
    trials = pd.concat([one.assign(experiment="one"), other.assign(experiment="other")])
    result = analyze("evaluation", trials.drop(columns=oracles.PAIR))
    (row,) = result.summary["agreement"]
    expected = oracles.dissimilarities(one).corr(oracles.dissimilarities(other))
    assert (row["pairs"], row["r"]) == (50, pytest.approx(expected))
    assert row["r_low"] < row["r_expected"] < row["r_high"]
    assert drawn(result) == {"agreement"}
    a, b = oracles.dissimilarities(one).align(oracles.dissimilarities(other), join="inner")
    assert row["paper_p"] == pytest.approx(scipy.stats.mannwhitneyu(a, b).pvalue)
    assert row["difference"] == pytest.approx((a - b).mean())
    assert row["difference_low"] < 0 < row["difference_high"]
    trials["rt_s"] *= np.where(trials["experiment"] == "other", 2, 1)
    (slower,) = analyze("evaluation", trials.drop(columns=oracles.PAIR)).summary["agreement"]
    assert slower["difference_low"] > 0
    assert slower["p"] < 0.05


def test_a_model_with_only_distances_joins_comb2_and_nothing_that_needs_features(monkeypatch):
    world = World(12)
    models = use_models(monkeypatch, one=world.places[:, :1], other=world.places[:, 1:])
    monkeypatch.setattr(Known, "features", lambda self, stimuli: None)
    result = evaluate(world, world.trials(), models)
    assert {row["fit"] for row in result.summary["models"]} == {"direct", "comb2"}
    assert "Models with no features are not reweighted: one, other." in result.warnings


@pytest.mark.parametrize(("images", "has_interval"), [(11, False), (14, True)])
def test_tests_of_three_pairs_give_no_interval_and_those_of_six_do(images, has_interval):
    rng, pairs = np.random.default_rng(0), all_pairs(images)
    points = rng.normal(size=(images, 4))
    truth = 0.3 + np.linalg.norm(points[pairs[:, 0]] - points[pairs[:, 1]], axis=1) / 4
    trials = simulate(pairs, truth, range(6), rng)
    model = {"own": pd.DataFrame(points[:, :2], sorted(set(trials["target"])))}
    result = analyze("evaluation", trials, models=[model], splits=10)
    table = result.tables["models"].frame.set_index("split")
    widths = table["r_high"] - table["r_low"]
    assert (widths["pair"] > 0.1).all()
    assert (widths["image"] > 0.1).all() if has_interval else widths["image"].isna().all()
    assert any("has no interval" in line for line in result.warnings) != has_interval
    assert result.tables["differences"].frame.query("split == 'image'")["p"].notna().all() == (
        has_interval
    )
