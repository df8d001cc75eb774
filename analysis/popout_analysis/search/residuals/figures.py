"""Figures of residual errors, after Pramod and Arun's figure 2."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from popout_analysis.legibility import legend
from popout_analysis.plotting import BLUE, GREY, PALETTE, RED, shortened
from popout_analysis.search.figures import beside_pairs, dots, equality
from popout_analysis.search.residuals.patterns import CONTROL, Residuals
from popout_stimuli.sets import StimulusSet

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def observed_and_predicted(
    residuals: Residuals,
    names: pd.DataFrame,
    label: str,
    stimuli: StimulusSet | None,
    figure: Figure,
) -> None:
    pairs = names.assign(error=residuals.error, note=[f"{e:+#.2g}" for e in residuals.error])
    beyond = residuals.beyond
    ends = {
        "Under-\nestimated": pairs[beyond > 0].sort_values("error", ascending=False),
        "Over-\nestimated": pairs[beyond < 0].sort_values("error"),
    }
    axes = beside_pairs(figure, stimuli, ends)
    kinds = ((1, RED, "underestimated"), (0, GREY, "within 1 SD"), (-1, BLUE, "overestimated"))
    for side, colour, name in kinds:
        rows = beyond == side
        dots(axes, residuals.predicted[rows], residuals.observed[rows], colour, name, len(beyond))
    equality(axes)
    axes.set(xlabel=f"predicted {label}", ylabel=f"observed {label}")
    legend(figure, columns=3, handletextpad=0)


def by_model(table: pd.DataFrame, label: str, figure: Figure) -> None:
    """A panel for each property, and in it a line for each model."""
    properties = list(table.groupby("property", sort=False))
    panels = figure.subplots(1, len(properties), sharex=True, sharey=True, squeeze=False)[0]
    for axes, (name, rows) in zip(panels, properties, strict=True):
        y = np.arange(len(rows))
        colours = np.where(rows["model"] == CONTROL, GREY, PALETTE[0]).tolist()
        axes.hlines(y, rows["low"], rows["high"], colours, linewidth=1)
        axes.scatter(rows["value"], y, 14, colours)
        axes.axvline(0, color="black", linewidth=0.6)
        axes.set_yticks(y, map(shortened, rows["model"]))
        axes.set_ylim(len(rows) - 0.4, -0.6)
        axes.set_title(f"{shortened(str(name))}\n{rows['pairs'].max():,} pairs", fontsize=9)
    figure.supxlabel(label, fontsize=9)
