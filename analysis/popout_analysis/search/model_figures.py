"""Figures of models against the noise ceiling. Each takes rows of a comparison's table."""

import math
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from popout_analysis.legibility import legend
from popout_analysis.models.metrics import METRICS
from popout_analysis.parts import Plot
from popout_analysis.plotting import BLUE, GREY, PALETTE, RED, shortened
from popout_analysis.search.predictions import DIRECT, explained, metric_text
from popout_analysis.search.reliability import Reliability
from popout_analysis.stats.partial import subsets

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MARKERS = {DIRECT: "o", "reweighted": "s", "combined": "D", "best layer": "^"}
_METRIC_MARKERS = dict(zip(METRICS, "1+x|", strict=True))
_CEILING = (
    "Lines are 95% intervals over participants and images. The dashed line is the r that the true "
    "dissimilarities would reach, the root of the corrected reliability."
)


def leaderboard(rows: pd.DataFrame, reliability: Reliability, title: str) -> Plot:
    """A line for each model, with a mark for each way of fitting it. `rows` have an r."""
    height_in = 1.5 + rows["model"].nunique() * (0.2 + 0.07 * rows["model"].value_counts().max())
    draw = partial(_leaderboard, rows, reliability)
    return Plot(
        title=title,
        caption=_CEILING + explained(rows["model"]),
        draw=draw,
        size_in=(6.4, max(height_in, 2)),
    )


def layer_curves(table: pd.DataFrame, reliability: Reliability) -> dict[str, Plot]:
    """The figure of r by layer, if any model has more than one."""
    direct = table[table["fit"] == DIRECT]
    deep = [rows for _, rows in direct.groupby("model", sort=False) if len(rows) > 1]
    if not deep:
        return {}
    plot = Plot(
        title="Layer by layer",
        caption=f"{_CEILING} The ring marks the penultimate layer, which is a network's headline.",
        draw=partial(_layers, deep, reliability),
        size_in=(6.4, 3.0 * math.ceil(len(deep) / 2)),
    )
    return {"layers": plot}


def partition(table: pd.DataFrame, figure: Figure) -> None:
    """A bar for each part of the variance, beside dots for the models that share it."""
    members, bars = figure.subplots(1, 2, sharey=True, width_ratios=(1, 4))
    names = table["models"][table["part"] == "alone"].tolist()
    sharing = [*subsets(range(len(names))), tuple(range(len(names)))]
    y = np.arange(len(table))
    for line, own in enumerate(sharing):
        members.plot(range(len(names)), [line] * len(names), "o", color="#e0e0e0")
        members.plot(own, [line] * len(own), "o-", color="black", linewidth=1)
    labels = [shortened(name, 28) for name in names]
    members.set_xticks(range(len(names)), labels, rotation=30, ha="right", rotation_mode="anchor")
    members.set_yticks(y, table["part"])
    members.set(xlim=(-0.5, len(names) - 0.5), ylim=(len(table) - 0.5, -0.5))
    members.spines[:].set_visible(False)
    colours = table["part"].map({"alone": BLUE, "shared": PALETTE[1], "total": GREY})
    bars.barh(y, 100 * table["variance"], 0.65, color=colours.tolist())
    bars.hlines(y, 100 * table["low"], 100 * table["high"], "black", linewidth=0.8)
    bars.set_xlabel("variance of people's dissimilarities (%)")
    for axes in (members, bars):
        axes.tick_params(left=False)


def _leaderboard(rows: pd.DataFrame, reliability: Reliability, figure: Figure) -> None:
    axes, models = figure.add_subplot(), rows.groupby("model")
    order = models["r"].max().sort_values().index
    within = models.cumcount() - (models["r"].transform("size") - 1) / 2
    y = order.get_indexer(pd.Index(rows["model"])) - 0.24 * within
    kinds = rows["fit"].mask(rows["fit"] == rows["model"], "combined")
    for (kind, marker), colour in zip(_MARKERS.items(), PALETTE, strict=False):
        if (own := kinds == kind).any():
            axes.hlines(y[own], rows["r_low"][own], rows["r_high"][own], colour, linewidth=1)
            axes.plot(rows["r"][own], y[own], marker, ms=4, color=colour, label=kind)
    for metric, marker in _METRIC_MARKERS.items():
        if (other := rows[f"r_{metric}"].where(rows["metric"] != metric)).notna().any():
            axes.plot(other, y + 0.22, marker, ms=5, color="black", mew=0.8, label=f"by {metric}")
    _ceiling(axes, rows["ceiling"].iloc[0], reliability, vertical=True)
    axes.set_yticks(range(len(order)), [shortened(name, 48) for name in order])
    axes.set(xlabel=_axis_label(rows), ylim=(-0.7, len(order) - 0.3))
    axes.set_xlim(min(0, axes.get_xlim()[0]), 1)
    axes.grid(axis="x", color="#e8e8e8")
    axes.set_axisbelow(True)
    legend(figure, columns=5, above=True)


def _layers(models: list[pd.DataFrame], reliability: Reliability, figure: Figure) -> None:
    columns = min(len(models), 2)
    floor = min(0, pd.concat(models)[["r", "r_low"]].fillna(0).to_numpy().min())
    for number, rows in enumerate(models):
        axes = figure.add_subplot(math.ceil(len(models) / columns), columns, number + 1)
        x, headline = np.arange(len(rows)), rows["headline"].to_numpy()
        axes.vlines(x, rows["r_low"], rows["r_high"], BLUE, linewidth=1)
        axes.plot(x, rows["r"], "o-", ms=4)
        axes.plot(x[headline], rows["r"][headline], "o", ms=9, mfc="none", color=RED)
        _ceiling(axes, rows["ceiling"].iloc[0], reliability, vertical=False)
        axes.set_xticks(x, rows["layer"], rotation=45, ha="right", rotation_mode="anchor")
        axes.set(ylabel=_axis_label(rows), ylim=(floor, 1))
        axes.set_title(rows["model"].iloc[0], fontsize=9)


def _axis_label(rows: pd.DataFrame) -> str:
    metric = metric_text(rows["metric"])
    return "r with people's dissimilarities" + (f"\n({metric})" if metric else "")


def _ceiling(axes: Axes, ceiling: float, reliability: Reliability, *, vertical: bool) -> None:
    if np.isnan(ceiling):
        return
    line, band = (axes.axvline, axes.axvspan) if vertical else (axes.axhline, axes.axhspan)
    line(math.sqrt(ceiling), color=GREY, linestyle="--", linewidth=1, label="ceiling")
    if ceiling == reliability.corrected_r and reliability.corrected_interval:
        band(*np.sqrt(reliability.corrected_interval), color=GREY, alpha=0.15, linewidth=0)
