import numpy as np
import pandas as pd
import pingouin
import pytest
from statsmodels.formula.api import ols

from popout_analysis.running import analyze
from popout_analysis.search.asymmetry import asymmetries
from popout_analysis.search.measurement import measure
from tests.analysis.search import oracles
from tests.analysis.search.studies import World


def anovas(trials):
    return asymmetries(measure(trials).trials)


def design(name):
    trials = World(3).trials(7, asymmetry=0.1, repeats=1 if name == "one trial a cell" else 3)
    if name == "unbalanced":
        spare = trials[trials.duplicated(["participant", "target", "distractor"])]
        trials = trials.drop(spare.sample(frac=0.5, random_state=0).index)
    return oracles.with_pairs(trials)


@pytest.mark.filterwarnings("ignore:The inplace keyword")  # pingouin's use of pandas
@pytest.mark.parametrize("name", ["balanced", "unbalanced", "one trial a cell"])
def test_both_anovas_equal_statsmodels_and_pingouin(name):
    trials = design(name)
    table = anovas(trials).set_index(oracles.PAIR)
    for pair, rows in trials.groupby(oracles.PAIR):
        row = table.loc[pair]
        default, paper = ([row[k + c] for c in ("f", "df_error", "p")] for k in ("", "paper_"))
        assert default == pytest.approx(oracles.repeated_measures(rows))
        assert paper == pytest.approx(oracles.fixed_effect(rows))
        within = pingouin.rm_anova(rows, "rt_s", "target", "participant")
        assert row["f"] == pytest.approx(within["F"].item())
        if name != "one trial a cell":
            between = pingouin.anova(rows, "rt_s", ["target", "participant"], ss_type=2)
            assert row["paper_f"] == pytest.approx(between["F"].iloc[0])


def test_someone_with_one_direction_adds_to_the_error_term_alone():
    rows = design("unbalanced").query("item_a == '00000.png' and item_b == '00001.png'")
    rows = rows[(rows["participant"] != "sim001") | (rows["target"] == rows["item_a"])]
    row = anovas(rows).iloc[0]
    assert (row["f"], row["df_error"], row["p"]) == pytest.approx(oracles.repeated_measures(rows))
    without, additive = (ols(f"rt_s ~ participant{more}", rows).fit() for more in ("", "+ target"))
    cells = ols("rt_s ~ cell", rows.assign(cell=rows["participant"] + rows["target"])).fit()
    assert row["paper_f"] == pytest.approx((without.ssr - additive.ssr) / cells.mse_resid)
    assert row["paper_df_error"] == cells.df_resid


def test_planted_asymmetries_are_found_with_their_size():
    world = World(20)
    planted = np.arange(len(world.pairs)) % 10 == 0
    table = anovas(world.trials(16, asymmetry=0.3 * planted, repeats=4, speed_sd=0))
    assert (table["p_bonferroni"] < 0.05).tolist() == planted.tolist()
    effect_s = 0.6 * planted / world.truth
    covered = (table["effect_low_s"] < effect_s) & (effect_s < table["effect_high_s"])
    assert covered.mean() > 0.9


@pytest.mark.parametrize("outliers", ["none", "mad"])
def test_peoples_own_asymmetries_fool_only_the_papers_test(outliers):
    trials = World(70).trials(8, repeats=3, own_asymmetry_sd=0.2)
    found = analyze("search", trials, outliers=outliers, splits=1).summary["asymmetry"]
    assert found["uncorrected"] / found["tested"] == pytest.approx(0.05, abs=0.015)
    assert found["significant"] == 0
    assert found["paper"]["uncorrected"] / found["tested"] > 0.1


def test_a_pair_that_cannot_be_tested_says_why():
    world = World(4)
    steady = world.trials(4, [2]).assign(
        rt_s=lambda t: np.where(t["target"] < t["distractor"], 1.1, 0.7)
    )
    parts = [world.trials(3, [0]), world.trials(1, [1], repeats=4), steady, world.trials(4, [3])]
    table = anovas(pd.concat(parts))
    assert table["untested"].tolist() == [
        "fewer than 8 correct trials",
        "fewer than two participants with both directions",
        "no variance between participants",
        "",
    ]
    assert table["p"].notna().tolist() == [False, False, False, True]
    assert table["paper_p"].notna().tolist() == [False, True, False, True]
    assert table["p_bonferroni"].iloc[3] == table["p"].iloc[3]
