"""Figures of fitted models' weights, and of several experiments."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from popout_analysis.legibility import legend
from popout_analysis.plotting import BLUE, GREY, PALETTE, place_item, shortened
from popout_analysis.search.evaluation.experiments import TRAINED_ON, Experiment, shared_pairs
from popout_analysis.search.figures import dots, equality
from popout_stimuli.sets import StimulusSet

if TYPE_CHECKING:
    from matplotlib.figure import Figure

AGREEMENTS_SHOWN = 3
EXPERIMENTS_SHOWN = 40
_WEIGHTS = {
    "comb1": ("share", "share of comb1"),
    "comb2": ("weight_per_sd", "weight in comb2, for one SD"),
}


def weights(table: pd.DataFrame, figure: Figure) -> None:
    models = [model for model in _WEIGHTS if (table["model"] == model).any()]
    for axes, model in zip(figure.subplots(1, len(models), squeeze=False)[0], models, strict=True):
        column, label = _WEIGHTS[model]
        rows = table[table["model"] == model].dropna(subset=column).sort_values(column)
        axes.barh(
            range(len(rows)),
            rows[column],
            color=BLUE,
            tick_label=[shortened(term, 24) for term in rows["term"]],
        )
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set_xlabel(label)


def generalisation(
    table: pd.DataFrame,
    experiments: Mapping[str, Experiment],
    stimuli: StimulusSet | None,
    figure: Figure,
) -> None:
    axes, names = figure.add_subplot(), pd.Index(list(experiments))
    table = table[table["experiment"].isin(names)]
    has_ceilings = table["ceiling"].notna().all()
    column, unit = ("explained", 100) if has_ceilings else ("r", 1)
    for number, trained_on in enumerate(TRAINED_ON.values()):
        rows = table[table["trained_on"] == trained_on]
        y = names.get_indexer(pd.Index(rows["experiment"])) + (number - 1) * 0.26
        axes.barh(y, unit * rows[column], 0.24, color=PALETTE[number], label=trained_on)
        axes.hlines(y, unit * rows[f"{column}_low"], unit * rows[f"{column}_high"], "black", lw=0.7)
    for line, experiment in enumerate(experiments.values()):
        own = experiment.measured
        typical = own.pairs[np.argsort(own.dissimilarity)[len(own.pairs) // 2]]
        for side, item in zip((-0.2, -1.3), typical, strict=True):
            at = {"xycoords": ("axes fraction", "data"), "box_alignment": (side, 0.5)}
            if stimuli:
                place_item(axes, stimuli, own.items[item], (1, line), size_pt=24, **at)
    axes.axvline(unit, color=GREY, linestyle="--", linewidth=1)
    axes.set_yticks(range(len(names)), map(shortened, names))
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.set_xlabel("reliable variance explained (%)" if has_ceilings else "r with people")
    legend(figure, title="trained on", columns=3, above=True)


def agreement(
    table: pd.DataFrame, experiments: Mapping[str, Experiment], label: str, figure: Figure
) -> None:
    rows = table.nlargest(AGREEMENTS_SHOWN, "pairs").to_dict("records")
    for axes, row in zip(figure.subplots(1, len(rows), squeeze=False)[0], rows, strict=True):
        one, other = row["experiment_a"], row["experiment_b"]
        dots(axes, *shared_pairs(experiments[one], experiments[other])[1:])
        equality(axes)
        axes.set(xlabel=f"{shortened(one)}\n{label}", ylabel=shortened(other), aspect="equal")
        axes.set_title(f"r = {row['r']:.2f}, {row['pairs']:,} pairs", fontsize=9)
