import numpy as np
import pandas as pd
import pytest
from scipy import stats

from popout_analysis.models import lookup
from popout_analysis.running import analyze
from popout_analysis.search.simulation import all_pairs
from popout_analysis.symmetry.advantage import both_orientations, model_advantage
from popout_analysis.symmetry.contrasts import find_design
from popout_analysis.symmetry.modulation import dyadic_index, modulation
from popout_analysis.symmetry.options import AdvantageOptions
from popout_stimuli.errors import InputError
from popout_stimuli.two_part import TwoPartOptions, two_part_set
from tests.analysis.symmetry.drawn import linear_network, small_objects

PAIRS = all_pairs(49)
MIRRORED = np.arange(49) % 8 == 0
QUICK = {"resamples": 500, "splits": 5}


@pytest.fixture(scope="module")
def objects():
    return two_part_set(TwoPartOptions(size_px=64))


@pytest.fixture(scope="module")
def contrast(objects):
    (found,) = find_design(objects.items, PAIRS, None).contrasts
    return found


def simulated(rng, studies, advantage=0.0, object_sd=0.06):
    """Distances [pair, study] to which each object adds something of its own."""
    own = rng.normal(0, object_sd, (49, studies)) + advantage / 2 * MIRRORED[:, None]
    return 1 + own[PAIRS].sum(axis=1) + rng.normal(0, 0.12, (len(PAIRS), studies))


def study(names, values):
    columns = {"target": names[PAIRS[:, 0]], "distractor": names[PAIRS[:, 1]]}
    return pd.DataFrame({**columns, "dissimilarity": values})


def test_49_objects_give_21_and_420_pairs_and_equation_5(contrast):
    distances = simulated(np.random.default_rng(0), 1, advantage=0.4)
    (row,) = modulation(contrast, distances, 2000, np.random.default_rng(0)).table.to_dict(
        "records"
    )
    parts = [len({*divmod(a, 7), *divmod(b, 7)}) for a, b in PAIRS]
    special, other = distances[MIRRORED[PAIRS].all(axis=1), 0], distances[np.equal(parts, 4), 0]
    assert (row["pairs"], row["other_pairs"]) == (len(special), len(other)) == (21, 420)

    def index(a, b, axis=-1):
        return (a.mean(axis) - b.mean(axis)) / (a.mean(axis) + b.mean(axis))

    assert row["index"] == pytest.approx(index(special, other))
    assert row["paper_p"] == pytest.approx(stats.ranksums(special, other).pvalue, rel=0.02)
    oracle = stats.bootstrap((special, other), index, method="percentile", rng=0)
    assert (row["paper_low"], row["paper_high"]) == pytest.approx(
        oracle.confidence_interval, abs=0.003
    )


def test_the_test_over_objects_holds_its_error_rate_where_the_rank_sum_test_does_not(contrast):
    rng = np.random.default_rng(1)
    table = modulation(contrast, simulated(rng, 400), 500, rng).table
    assert (table["p"] < 0.05).equals((table["low"] > 0) | (table["high"] < 0))
    assert (table["permutation_p"] < 0.05).mean() <= 0.05
    assert (table["paper_p"] < 0.05).mean() > 0.15
    planted = modulation(contrast, simulated(rng, 100, advantage=0.25), 500, rng).table
    assert (planted["p"] < 0.05).mean() > 0.9


@pytest.mark.parametrize("object_sd", [0, 0.06, 0.2])
@pytest.mark.parametrize("advantage", [0, 0.4])
def test_the_interval_of_the_index_covers_95_in_100(contrast, object_sd, advantage):
    rng = np.random.default_rng(2)
    distances = simulated(rng, 1500, advantage, object_sd)
    found = dyadic_index(np.zeros(1500), 6, (contrast, distances[contrast.rows], 1))
    special, other = (
        distances[contrast.rows[k]].mean(0) for k in (contrast.within, contrast.without)
    )
    error = (special - other) / (special + other) - advantage / (2 + advantage)
    assert 0.93 <= np.mean(np.abs(error) < found.margin) <= 0.975


@pytest.mark.parametrize("orientation", ["horizontal", "vertical"])
def test_scores_find_the_objects_that_the_item_table_would_name(orientation):
    objects = two_part_set(TwoPartOptions(orientation=orientation, size_px=64))
    design = find_design(objects.items[["item", "part_1", "part_2"]], PAIRS, objects)
    assert design.objects["symmetric"].tolist() == MIRRORED.tolist()
    assert [one.kind for one in design.contrasts] == ["symmetric"]


def test_equal_parts_alone_are_never_called_symmetric(objects):
    design = find_design(objects.items.drop(columns="symmetric"), PAIRS, None)
    assert [one.kind for one in design.contrasts] == ["repeated parts"]
    assert "no objects that are known to be symmetric" in design.warnings[0]


def test_a_word_that_is_neither_true_nor_false_is_refused(objects):
    with pytest.raises(InputError, match=r'"sort of" for h_drop_drop\.png'):
        find_design(objects.items.assign(symmetric="sort of"), PAIRS, None)


def test_orientations_are_compared_on_the_same_objects():
    items, rng = both_orientations().items, np.random.default_rng(0)
    names, vertical = items["item"].to_numpy(), simulated(rng, 1, object_sd=0.1)[:, 0]
    horizontal = vertical + 0.05 * MIRRORED[PAIRS].all(axis=1)
    trials = pd.concat([study(names[:49], horizontal), study(names[49:], vertical)])
    summary = analyze("symmetry", trials, items=items, **QUICK).summary
    first, second = summary["contrasts"]
    (row,) = summary["orientations"]
    assert row["difference"] == pytest.approx(first["index"] - second["index"])
    # Far smaller than either index's interval, so only pairing can find it.
    assert 0 < row["low"] < row["high"] < (first["high"] - first["low"]) / 3


def test_three_symmetric_objects_get_no_interval(objects):
    items = objects.items.assign(symmetric=np.where(MIRRORED & (np.arange(49) < 17), "1", "0"))
    trials = study(items["item"].to_numpy(), simulated(np.random.default_rng(0), 1)[:, 0])
    result = analyze("symmetry", trials, items=items, **QUICK)
    row = result.document()["contrasts"][1]
    assert (row["contrast"], row["pairs"], row["low"]) == ("symmetric", 3, None)
    assert any("has no interval" in warning for warning in result.warnings)


def sparse_contrast(special_pairs):
    """Many objects of each kind, of which few symmetric ones were paired with each other."""
    items = pd.DataFrame(
        {"item": np.arange(80).astype(str), "symmetric": np.repeat(["1", "0"], 40)}
    )
    pairs = np.vstack([np.arange(2 * special_pairs).reshape(-1, 2), 40 + all_pairs(40)[::5]])
    return find_design(items, pairs, None).contrasts[0]


@pytest.mark.parametrize("special_pairs", [2, 4])
def test_symmetric_objects_that_are_in_no_pair_do_not_narrow_the_interval(special_pairs):
    rng, contrast = np.random.default_rng(0), sparse_contrast(special_pairs)
    table = modulation(contrast, rng.normal(1, 0.1, (len(contrast.rows), 400)), 300, rng).table
    assert ((table["low"] > 0) | (table["high"] < 0)).mean() <= 0.06
    assert table["low"].notna().all() == (special_pairs == 4)


def test_a_gap_in_one_source_leaves_the_others_as_they_are(contrast):
    distances = simulated(np.random.default_rng(0), 3)
    distances[::3, 0] = distances[::7, 2] = np.nan
    together, *alone = (
        modulation(contrast, own, 200, np.random.default_rng(0)).table
        for own in (distances, *np.hsplit(distances, 3))
    )
    np.testing.assert_allclose(together, pd.concat(alone))
    assert (together["high"] - together["low"]).between(0.03, 0.3).all()


def test_many_sets_are_all_in_the_table_and_few_in_the_headlines():
    rng, names = np.random.default_rng(0), np.arange(49).astype(str).astype(object)
    sets = [f"set {n} " for n in range(24)]
    items = pd.concat(
        pd.DataFrame({"item": name + names, "set": name, "symmetric": MIRRORED & (n < 12)})
        for n, name in enumerate(sets)
    )
    trials = pd.concat(study(name + names, simulated(rng, 1)[:, 0]) for name in sets)
    result = analyze("symmetry", trials, items=items.astype(str), resamples=50, splits=5)
    assert len(result.summary["contrasts"]) == 12
    assert sum(line.label.startswith("Symmetric") for line in result.headlines) == 6
    assert "4 more contrasts are missing." in result.warnings


def test_chosen_units_are_a_source_and_a_bad_model_spares_the_rest(monkeypatch):
    network, objects = linear_network(), small_objects()
    monkeypatch.setitem(lookup._registered, "linear", network)
    options = AdvantageOptions(models=("linear", "no-such-model"), units=(3,), resamples=50)
    result = model_advantage(options, objects)
    whole, unit = result.summary["contrasts"]
    responses = network.features(objects)[::5, 3]
    assert unit["mean"] == pytest.approx(np.abs(np.diff(responses[all_pairs(4)])).mean(), rel=1e-4)
    assert whole["mean"] > unit["mean"]
    assert "no-such-model" in result.errors[0]
    beyond = model_advantage(AdvantageOptions(models=("linear",), units=(12,)), objects)
    assert "its units are 0 to 11" in beyond.errors[0]


def reference(folder):
    files = {"images": folder / "images", "items": folder / "items.csv"}
    return analyze("symmetry", folder / "trials.csv", **files, **QUICK)


def test_repeated_letters_are_named_as_that(reference_data):
    repeated, symmetric = reference(reference_data / "search/bigrams").summary["contrasts"]
    assert (repeated["contrast"], repeated["pairs"]) == ("repeated parts", 21)
    assert (repeated["mean"], repeated["other_mean"]) == pytest.approx((1.046, 0.902), abs=5e-4)
    assert symmetric["pairs"] == 10  # five of the seven doubled letters are mirror images


def test_the_laboratorys_two_part_objects_have_no_symmetric_ones(reference_data):
    result = reference(reference_data / "search/two-part")
    assert result.summary["contrasts"] == []
    assert sum("has no symmetric objects" in warning for warning in result.warnings) == 2


def test_a_study_with_no_correct_trial_has_no_contrast(objects):
    row = {"participant": "a", "target": objects.names[0], "distractor": objects.names[8]}
    trials = pd.DataFrame([{**row, "rt_s": 1.0, "correct": False}])
    assert analyze("symmetry", trials, images=objects, **QUICK).document()["contrasts"] == []
