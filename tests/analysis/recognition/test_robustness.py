import dataclasses

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from statsmodels.formula.api import ols

from popout_analysis.models.networks.catalogue import CATALOGUE
from popout_analysis.recognition.robustness import variance_explained
from tests.analysis.recognition.simulated import analysed, trials_of

FACTS = list(CATALOGUE.values())
DESIGN = pd.DataFrame(FACTS).assign(images=[facts.training_images for facts in FACTS])
TERMS = {
    "architecture": "C(architecture, Sum)",
    "size": "np.log(million_parameters)",
    "objective": "C(objective, Sum)",
    "training data": "np.log(images)",
}


def test_the_regression_equals_statsmodels_on_the_unbalanced_catalogue():
    data = DESIGN.assign(accuracy=np.random.default_rng(0).uniform(size=len(FACTS)))
    found = variance_explained(data["accuracy"].to_numpy(), FACTS).set_index("predictor")
    full = ols("accuracy ~ " + " + ".join(TERMS.values()), data).fit()
    anova = sm.stats.anova_lm(full, typ=2)
    for name, term in TERMS.items():
        alone, unique = ols(f"accuracy ~ {term}", data).fit(), anova.loc[term]
        expected = {
            "alone_r2": alone.rsquared,
            "alone_f": alone.fvalue,
            "alone_p": alone.f_pvalue,
            "unique_r2": unique["sum_sq"] / full.centered_tss,
            "unique_f": unique["F"],
            "unique_df": unique["df"],
            "unique_p": unique["PR(>F)"],
        }
        assert found.loc[name, list(expected)].to_dict() == pytest.approx(expected)
    assert found.loc["all four", ["alone_r2", "alone_p"]].tolist() == pytest.approx(
        [full.rsquared, full.f_pvalue]
    )


def test_a_planted_effect_is_found_and_the_others_keep_their_false_positive_rate():
    rng = np.random.default_rng(0)
    truth = 0.02 * np.log(DESIGN["images"].to_numpy())
    runs = pd.concat(
        variance_explained(truth + rng.normal(0, 0.03, len(FACTS)), FACTS) for _ in range(200)
    )
    found = (runs["unique_p"] < 0.05).groupby(runs["predictor"]).mean()
    assert found["training data"] > 0.8
    assert 0.02 < found[["architecture", "size", "objective"]].mean() < 0.08
    share = runs["alone_r2"][runs["predictor"] == "training data"].mean()
    assert share == pytest.approx(truth.var() / (truth.var() + 0.03**2), abs=0.03)


def test_aliased_predictors_are_not_separable_and_a_constant_one_says_so():
    facts = [
        dataclasses.replace(
            one,
            objective="supervised" if one.architecture == "transformer" else "self-supervised",
            training_set="ImageNet-1k",
        )
        for one in FACTS
    ]
    found = variance_explained(np.random.default_rng(0).uniform(size=len(facts)), facts)
    aliased = "not separable from the others"
    assert found["note"].tolist() == [aliased, "", aliased, "does not vary", ""]
    assert found["unique_r2"].notna().tolist() == [False, True, False, False, False]


def test_a_test_needs_five_residual_degrees_of_freedom():
    found = variance_explained(np.random.default_rng(0).uniform(size=8), FACTS[::5])
    assert found["alone_r2"].notna().tolist() == [True] * 4 + [False]
    assert found["unique_r2"].isna().all()
    assert found["note"].iloc[-1] == "needs 11 models"


def test_simulated_answers_give_the_third_figure_with_the_planted_effect():
    rng = np.random.default_rng(0)
    outcomes = {
        f.name: rng.random(300) < 0.5 + 0.2 * (f.objective == "self-supervised") for f in FACTS
    }
    result = analysed(trials_of(outcomes | {"other": rng.random(300) < 0.5}).assign(kind="model"))
    unique = {row["predictor"]: row["unique_r2"] for row in result.summary["regression"]}
    assert unique["objective"] > 0.6 > 0.05 > max(unique["architecture"], unique["size"])
    assert any(warning.endswith("regression: other.") for warning in result.warnings)
    labels = [text.get_text() for text in result.figures["regression"].figure().axes[0].texts]
    assert f"{unique['objective']:.0%}*" in labels
