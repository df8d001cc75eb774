"""Whether symmetry scores improve on a network's output, category by category (figure 4)."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis.parts import Headline, Part, Plot, Table, evidence
from popout_analysis.stats.arrays import Bools, Ints, group_sum, ratio
from popout_analysis.stats.correlation import pearson
from popout_analysis.stats.inference import Estimate, false_discovery_rate, fisher_z, rank_sum_p
from popout_analysis.symmetry import figures
from popout_analysis.symmetry.discriminants import Examples, Stack, discriminant, log_odds
from popout_analysis.symmetry.score_options import FoldOptions
from popout_stimuli.errors import InputError

MIN_GROUPS = 5  # independent examples of each kind, so that two nested folds leave some
# In cross-validation each of two examples helps to classify the other, which counts a chance
# likeness twice. Without this factor, shuffled labels gave 11-15% false positives.
_CROSS_VALIDATED_VARIANCE = 2
CLASSIFIERS = ["baseline", "symmetry", "augmented", "concatenated"]
_CAPTION = (
    "Accuracy on equal numbers of held-out positive and negative examples, so chance is 0.5. "
    "concatenated is the paper's control: one discriminant on both kinds of feature. gain is "
    "augmented less baseline, with its 95% interval. The views of one object, or the boxes of one "
    "image, count together. p is McNemar's exact test on separate test images, and under "
    "cross-validation a t test with the variance doubled."
)


def balanced(positive: Bools, rng: np.random.Generator) -> Ints:
    """The rows of the rarer kind, and as many of the other at random."""
    kinds = np.flatnonzero(positive), np.flatnonzero(~positive)
    size = min(map(len, kinds))
    return np.sort(np.concatenate([rng.choice(rows, size, replace=False) for rows in kinds]))


@dataclass
class Augmentation:
    """Each category's stack, fitted to all its examples, and its outcomes on held-out ones."""

    options: FoldOptions
    stacks: dict[str, Stack] = field(default_factory=dict)
    outcomes: dict[str, pd.DataFrame] = field(default_factory=dict)
    mean_scores: dict[str, float] = field(default_factory=dict)
    too_few: list[str] = field(default_factory=list)
    inflation: int = 1  # of every variance

    def add(
        self, category: str, examples: Examples, test: Examples | None, rng: np.random.Generator
    ) -> None:
        """Test on `test` or, without one, on each fold with a stack fitted to the others."""
        if examples.fewest_groups < MIN_GROUPS or (test is not None and not test.fewest_groups):
            self.too_few.append(category)
            return
        folds = self.options.folds
        self.stacks[category] = stack = Stack.fit(examples, folds, rng)
        self.mean_scores[category] = float(examples.scores[examples.positive].mean())
        if test is not None:
            self.outcomes[category] = _outcomes(stack, examples, test)
            return
        self.inflation = _CROSS_VALIDATED_VARIANCE
        self.outcomes[category] = pd.concat(
            _outcomes(Stack.fit(examples[~held], folds, rng), examples[~held], examples[held])
            for held in examples.folds(folds, rng)
        )

    def result(self) -> Part:
        lacking = (
            f"{MIN_GROUPS} independent positive and negative examples to fit, or none to test, "
            f'such as "{next(iter(self.too_few), "")}".'
        )
        if not self.outcomes:
            raise InputError(f"Every category has fewer than {lacking}")
        table = pd.DataFrame(
            _row(name, rows, self.inflation) for name, rows in self.outcomes.items()
        )
        table["p_fdr"] = false_discovery_rate(table["p"].to_numpy())
        table["mean_score"] = table["category"].map(self.mean_scores)
        accuracy = table[CLASSIFIERS].mean()
        gain, control = (
            _mean_gain(self.outcomes.values(), name, self.inflation) for name in CLASSIFIERS[2:]
        )
        gain["paper_p"] = rank_sum_p(table["augmented"].to_numpy(), table["baseline"].to_numpy())
        relations = pd.DataFrame(_relation(table, name) for name in ("baseline", "mean_score"))
        warnings = []
        if self.too_few:
            warnings.append(f"Left out: {len(self.too_few):,} categories with fewer than {lacking}")
        if relations["r"].isna().any():
            warnings.append("A relation with the gain takes three categories whose values vary.")
        return Part(
            summary={
                "accuracy": dict(accuracy),
                "gain": gain,
                "control_gain": control,
                "relations": relations.to_dict("records"),
                "categories": table.to_dict("records"),
            },
            headlines=(
                Headline(
                    label="Baseline accuracy",
                    value=f"{accuracy['baseline']:.1%}",
                    detail=f"{len(table):,} categories; symmetry alone {accuracy['symmetry']:.1%}",
                ),
                _headline("Gain from symmetry", gain),
                _headline("Gain from concatenating (control)", control),
            ),
            tables={
                "categories": Table(title="Categories", frame=table, caption=_CAPTION),
                "relations": Table(
                    title="What goes with the gain",
                    frame=relations,
                    caption="Pearson's r over categories. The gain holds the baseline's own "
                    "sampling error with the opposite sign, which pulls their r below zero.",
                ),
            },
            figures={
                "gains": Plot(
                    title="The gain from symmetry",
                    caption="With 95% intervals.",
                    draw=partial(figures.gains, table),
                    size_in=(7.0, 5.6),
                )
            },
            warnings=tuple(warnings),
        )


def _outcomes(stack: Stack, fitted: Examples, test: Examples) -> pd.DataFrame:
    """Whether each classifier is right about each example."""
    control = log_odds(discriminant(fitted.both, fitted.positive), test.both)
    odds = np.column_stack([stack.log_odds(test.output, test.scores), control])
    right = (odds > 0) == test.positive[:, None]
    return pd.DataFrame(right.astype(float), columns=CLASSIFIERS).assign(group=test.group)


def _row(category: str, outcomes: pd.DataFrame, inflation: int) -> dict[str, Any]:
    from scipy.stats import binomtest

    changes = (outcomes["augmented"] - outcomes["baseline"]).groupby(outcomes["group"].to_numpy())
    sums, sizes = changes.sum(), changes.size()
    gain, better, changed = sums.sum() / sizes.sum(), int((sums > 0).sum()), int((sums != 0).sum())
    # Half a group is added to either kind of change, or no change at all would look certain.
    squares = np.sum((sums - gain * sizes) ** 2) + sizes.mean() ** 2
    found = Estimate(gain, np.sqrt(inflation * squares) / sizes.sum(), len(sums) - 1).row()
    if inflation == 1:
        found["p"] = binomtest(better, changed).pvalue if changed else 1.0
    return {
        "category": category,
        "tested": len(outcomes),
        **dict(outcomes[CLASSIFIERS].mean()),
        "gain": gain,
        **found,
    }


def _mean_gain(
    outcomes: Iterable[pd.DataFrame], classifier: str, inflation: int
) -> dict[str, float]:
    """The mean over categories, with the larger of two standard errors.

    One is over categories. The other is over groups, since an image serves several categories.
    """
    changes = [((one[classifier] - one["baseline"]).to_numpy(), one["group"]) for one in outcomes]
    gains = np.array([change.mean() for change, _ in changes])
    shares = np.concatenate([(c - c.mean()) / len(c) / len(gains) for c, _ in changes])
    group, distinct = pd.factorize(np.concatenate([groups for _, groups in changes]))
    by_group = np.sqrt(inflation) * group_sum(group, shares, len(distinct))
    by_category = (gains - gains.mean()) / len(gains)
    estimates = [
        Estimate(gains.mean(), np.sqrt(ratio(len(e) * np.sum(e**2), len(e) - 1)), len(e) - 1)
        for e in (by_group, by_category)
    ]
    estimate = max(estimates, key=lambda one: float(np.nan_to_num(one.se)))
    return {"gain": gains.mean(), **estimate.row()}


def _relation(table: pd.DataFrame, column: str) -> dict[str, Any]:
    r = float(pearson(table[column], table["gain"]))
    found = Estimate(fisher_z(r), np.sqrt(ratio(1, len(table) - 3)), np.inf).row()
    low, high = np.tanh([found["low"], found["high"]])
    return {"gain_with": column, "r": r, "low": low, "high": high, "p": found["p"]}


def _headline(label: str, gain: Mapping[str, float]) -> Headline:
    return Headline(
        label=label,
        value=f"{100 * gain['gain']:+.1f} points",
        detail=evidence(100 * gain["low"], 100 * gain["high"], "+.1f", gain["p"])
        if np.isfinite(gain["p"])
        else "",
    )
