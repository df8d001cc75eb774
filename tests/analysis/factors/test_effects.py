import itertools

import numpy as np
import pandas as pd
import pingouin
import pytest
from scipy import stats
from statsmodels.stats.anova import AnovaRM
from statsmodels.stats.multitest import multipletests

from popout_analysis.factors.differences import differences
from popout_analysis.factors.effects import effects

pytestmark = pytest.mark.filterwarnings("ignore:The inplace keyword")  # in pingouin


def design(people, **levels):
    cells = pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))
    rng = np.random.default_rng(0)
    noise = rng.normal(size=(people, len(cells))) * rng.uniform(0.3, 2, len(cells))
    return cells, noise + rng.normal(size=(people, 1)) + rng.normal(size=len(cells))


def long(cells, values):
    who, cell = np.nonzero(~np.isnan(values))
    return cells.iloc[cell].assign(who=who, score=values[who, cell]).reset_index(drop=True)


def found(cells, values):
    return effects(cells, values, "score").tables["effects"].frame.set_index("effect")


def test_repeated_measures_equal_statsmodels_and_leave_out_who_is_incomplete():
    cells, values = design(9, a="xy", b="pqr", c="1234")
    theirs = AnovaRM(long(cells, values[1:]), "score", "who", ["a", "b", "c"]).fit().anova_table
    values[0, 3] = np.nan
    ours = found(cells, values).loc[theirs.index.str.replace(":", " × ")]
    np.testing.assert_allclose(ours[["f", "df", "error_df", "p"]], theirs)
    assert "leave out 1 of the 9" in effects(cells, values, "score").warnings[0]


def test_the_correction_for_sphericity_equals_pingouins():
    cells, values = design(10, a="wxyz")
    theirs = pingouin.rm_anova(long(cells, values), "score", "a", "who", True, effsize="np2")
    theirs = theirs.rename(columns=lambda name: name.replace("-", "_"))
    ours = found(cells, values)[["p_corrected", "partial_eta_squared"]]
    np.testing.assert_allclose(ours, theirs[["p_GG_corr", "np2"]])


def test_a_mixed_design_with_unequal_groups_equals_pingouins():
    cells, values = design(11, group="gh", a="xyz")
    values[:4, :3] = values[4:, 3:] = np.nan
    theirs = pingouin.mixed_anova(long(cells, values), "score", "a", "who", "group")
    ours = found(cells, values).loc[["group", "a", "group × a"], ["f", "df", "error_df"]]
    np.testing.assert_allclose(ours, theirs[["F", "DF1", "DF2"]])


def test_a_design_between_participants_equals_pingouins():
    cells, values = design(19, a="xy", b="pqr")
    values[np.arange(19)[:, None] % 6 != np.arange(6)] = np.nan
    theirs = pingouin.anova(long(cells, values), "score", ["a", "b"], ss_type=2)
    np.testing.assert_allclose(found(cells, values)["f"], theirs["F"][:3])


def test_sets_of_people_with_different_levels_are_tested_apart_and_compared_by_welch():
    cells, values = design(12, duration=["40", "150", "unlimited"])
    values[:5, 1:] = values[5:, 0] = np.nan
    paired = stats.ttest_rel(values[5:, 1], values[5:, 2])
    (effect,) = found(cells, values).to_dict("records")
    assert (effect["levels"], effect["participants"]) == ("duration 150, unlimited", 7)
    assert effect["p"] == pytest.approx(paired.pvalue)

    table = differences(cells, values, "difference")
    tests = [stats.ttest_ind(values[:5, 0], values[5:, n], equal_var=False) for n in (1, 2)]
    tests.append(paired)
    assert table["test"].tolist() == ["Welch", "Welch", "paired"]
    np.testing.assert_allclose(table[["low", "high"]], [t.confidence_interval() for t in tests])
    holm = multipletests([test.pvalue for test in tests], method="holm")[1]
    np.testing.assert_allclose(table["p_holm"], holm)


def test_no_variance_and_one_participant_give_no_test():
    cells, values = design(4, a="xy")
    assert found(cells, np.ones_like(values))["p"].isna().all()
    assert "No effect is tested" in effects(cells, values[:1], "score").warnings[0]


def test_a_combination_that_nobody_had_is_named():
    cells, values = design(4, a="xy", b="pq")
    (warning,) = effects(cells[:3], values[:, :3], "score").warnings
    assert "nobody had a y, b q." in warning
