"""Whether finding A among B takes as long as finding B among A: two ANOVAs for every pair.

With d the difference between a participant's mean times in the two directions, the
repeated-measures test on n participants is

    F(1, n - 1) = n * mean(d)² / variance(d)

In the paper's test, someone with a and b trials in the two directions has the weight
w = ab / (a + b), and e is the weighted mean of d:

    F(1, df) = sum(w) * e² / (error / df)

With repeats, the error is the sum of squares within cells, and df is the trials less the cells.
Without, it is the interaction, sum(w * (d - e)²), and df is n - 1. The plain versions are
`repeated_measures` and `fixed_effect` in tests/analysis/search/oracles.py.
"""

import numpy as np
import pandas as pd
from scipy import special

from popout_analysis.search.trials import Trials
from popout_analysis.stats.arrays import Floats, group_sum, ratio
from popout_analysis.stats.inference import bonferroni, false_discovery_rate, group_estimates

MIN_TRIALS = 8
DEFAULT_TEST = "repeated-measures ANOVA on each participant's mean time in each direction"
PAPER_TEST = (
    "the paper's fixed-effect ANOVA of participant and direction on single trials, with Type II "
    "sums of squares, and their interaction wherever there are repeats"
)
_ROUNDING_S = 1e-9  # a spread below this is no spread


def asymmetries(trials: Trials) -> pd.DataFrame:
    """One row for each pair. `effect_s` is how much longer `item_a` takes to find than `item_b`.

    With two directions, the repeated-measures F is the square of the paired t. Columns that begin
    with `paper_` are the fixed-effect test, which does not allow for people's own asymmetries.
    """
    size = len(trials.pairs)
    means = trials.side_means()
    counts = np.bincount(trials.side, minlength=means.size).reshape(-1, 2)
    difference = means[:, 0] - means[:, 1]
    effect = group_estimates(trials.cell_pair, difference, size)
    people = np.asarray(effect.df) + 1
    total = np.bincount(trials.cell_pair[trials.cell], minlength=size)
    reasons = {
        f"fewer than {MIN_TRIALS} correct trials": total < MIN_TRIALS,
        "fewer than two participants with both directions": people < 2,
        "no variance between participants": ~(effect.se > _ROUNDING_S),
    }
    untested = np.select(list(reasons.values()), list(reasons), "")
    f = np.where(untested == "", ratio(effect.value, effect.se) ** 2, np.nan)
    paper_f, paper_df = _fixed_effect(trials, means, counts.astype(float))
    low, high = effect.interval
    return trials.named(trials.pairs).assign(
        effect_s=effect.value,
        effect_low_s=low,
        effect_high_s=high,
        **_test("", f, people - 1.0),
        **_test("paper_", np.where(total < MIN_TRIALS, np.nan, paper_f), paper_df),
        trials=total,
        participants=people,
        untested=untested,
    )


def _fixed_effect(trials: Trials, means: Floats, counts: Floats) -> tuple[Floats, Floats]:
    """F and its error degrees of freedom, for direction after participant."""

    def by_pair(values: Floats) -> Floats:
        return group_sum(trials.cell_pair, values, len(trials.pairs))

    weight = counts[:, 0] * counts[:, 1] / np.maximum(counts[:, 0] + counts[:, 1], 1)
    difference = np.nan_to_num(means[:, 0] - means[:, 1])
    effect = ratio(by_pair(weight * difference), by_pair(weight))
    interaction = by_pair(weight * (difference - effect[trials.cell_pair]) ** 2)
    squares = (trials.value - means.ravel()[trials.side]) ** 2
    within = by_pair(group_sum(trials.cell, squares, len(means)))
    repeats = by_pair(np.maximum(counts - 1, 0) @ np.ones(2))
    df = np.where(repeats > 0, repeats, by_pair(np.sign(weight)) - 1)
    error = ratio(np.where(repeats > 0, within, interaction), df)
    return ratio(by_pair(weight) * effect**2, np.where(error > _ROUNDING_S**2, error, 0)), df


def _test(prefix: str, f: Floats, df_error: Floats) -> dict[str, Floats]:
    made = np.where(np.isnan(f), np.nan, 1)
    p = special.fdtrc(made, df_error * made, f)
    columns = {"f": f, "df_effect": made, "df_error": df_error * made, "p": p}
    columns |= {"p_bonferroni": bonferroni(p), "p_fdr": false_discovery_rate(p)}
    return {prefix + name: values for name, values in columns.items()}
