"""The search statistics written plainly, with pandas, statsmodels and rsatoolbox."""

import numpy as np
import pandas as pd
import rsatoolbox
from statsmodels.formula.api import ols
from statsmodels.stats.anova import AnovaRM, anova_lm

PAIR = ["item_a", "item_b"]


def with_pairs(trials):
    first = trials["target"] < trials["distractor"]
    return trials.assign(
        item_a=trials["target"].where(first, trials["distractor"]),
        item_b=trials["distractor"].where(first, trials["target"]),
    )


def without_outliers(trials):
    ordered = [trials["target"], trials["distractor"]]
    deviation = (trials["rt_s"] - trials["rt_s"].groupby(ordered).transform("median")).abs()
    return trials[deviation <= 3 * 1.4826 * deviation.groupby(ordered).transform("median")]


def dissimilarities(trials):
    sides = trials.groupby([*PAIR, "participant", "target"])["rt_s"].mean()
    return 1 / sides.groupby([*PAIR, "participant"]).mean().groupby(PAIR).mean()


def split_half_r(trials, one_half, clean=lambda half: half):
    chosen = trials["participant"].isin(one_half)
    return dissimilarities(clean(trials[chosen])).corr(dissimilarities(clean(trials[~chosen])))


def repeated_measures(pair_trials):
    """F, its error degrees of freedom and p, on those who searched in both directions."""
    both = pair_trials.groupby("participant")["target"].transform("nunique") == 2
    model = AnovaRM(pair_trials[both], "rt_s", "participant", ["target"], aggregate_func="mean")
    return tuple(model.fit().anova_table.iloc[0][["F Value", "Den DF", "Pr > F"]])


def fixed_effect(pair_trials):
    """The same for direction after participant, with the interaction if there are repeats."""
    repeats = pair_trials.duplicated(["participant", "target"]).any()
    formula = f"rt_s ~ C(participant) {'*' if repeats else '+'} C(target)"
    table = anova_lm(ols(formula, pair_trials).fit(), typ=2)
    return table.at["C(target)", "F"], table.at["Residual", "df"], table.at["C(target)", "PR(>F)"]


def rsa_bootstrap(x, y, draws, method):
    """The loop of rsatoolbox's `eval_bootstrap_pattern`, on given draws of the items."""
    matrices = [rsatoolbox.rdm.RDMs(values[None]) for values in (x, y)]
    name = {"pearson": "corr", "spearman": "spearman"}[method]
    samples = ([one.subsample_pattern("index", draw) for one in matrices] for draw in draws)
    return np.array([rsatoolbox.rdm.compare(*sample, name).item() for sample in samples])


def by_name(table, column):
    return pd.Series(table[column].to_numpy(), pd.MultiIndex.from_frame(table[PAIR]))
