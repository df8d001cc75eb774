"""Figures of accuracy by factor. Each function fills the empty figure it is given."""

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from popout_analysis.factors.columns import as_numbers, combinations, in_order, labels
from popout_analysis.legibility import legend
from popout_analysis.plotting import GREY, PALETTE, shortened
from popout_analysis.recognition.cells import Cells
from popout_analysis.recognition.thresholds import Curve
from popout_analysis.stats.arrays import members

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_PANELS, _PANELS_IN_A_ROW = 16, 4
_MOST_TICKS, _MOST_IN_LEGEND, _MOST_THIN_LINES = 13, 16, 40
_MARKERS = "os^vDP"


def plotted_factors(levels: pd.DataFrame) -> list[str]:
    """The factor along the axis, which has the most numbers; then those that get panels."""
    found = {str(name): column.unique().tolist() for name, column in levels.items()}
    along = max(
        reversed(found), key=lambda n: (np.isfinite(as_numbers(found[n])).sum(), len(found[n]))
    )
    across: list[str] = []
    for name in found:
        if name != along and len(levels[[*across, name]].drop_duplicates()) <= _MOST_PANELS:
            across.append(name)
    return [along, *across]


def _grid(panels: int) -> tuple[int, int]:
    columns = 3 if panels in (5, 6, 9) else min(panels, _PANELS_IN_A_ROW)
    return -(-panels // columns), columns


def size_in(panels: int) -> tuple[float, float]:
    rows, columns = _grid(panels)
    return max(5.6, 0.8 + 2.7 * columns), 1.2 + 2.6 * rows


def looks(groups: list[str]) -> dict[str, dict[str, Any]]:
    """A colour and a marker for each group."""
    pairs = zip(groups, itertools.cycle(PALETTE[:-1]), itertools.cycle(_MARKERS), strict=False)
    return {name: {"color": colour, "marker": marker} for name, colour, marker in pairs}


def factor_panels(cells: Cells, figure: Figure) -> None:
    """Accuracy against the last factor, in a panel for each combination of the others."""
    *across, along = cells.levels.columns
    titles, which = combinations(cells.levels[across])
    ticks, means = pd.Index(in_order(set(cells.levels[along]))), cells.means()
    panels = figure.subplots(*_grid(len(titles)), sharey=True, squeeze=False).ravel()
    look, step, keys = looks(list(cells.groups)), -(-len(ticks) // _MOST_TICKS), {}
    bottom = max(0, 100 * means[["accuracy", "low", "chance"]].min().min() - 10)
    names = [shortened(level, 20) or "(blank)" for level in ticks[::step]]
    for number, (title, own) in enumerate(zip(labels(titles), members(which), strict=True)):
        panel, here = panels[number], means[means[across].eq(titles.iloc[number]).all(axis=1)]
        for place, (name, group) in enumerate(cells.groups.items()):
            shift = 0.3 * ((place + 0.5) / len(cells.groups) - 0.5)
            if 1 < group.sum() <= _MOST_THIN_LINES and not cells.human[group].any():
                at = ticks.get_indexer(pd.Index(cells.levels[along].iloc[own]))
                thin = {"color": look[name]["color"], "linewidth": 0.5, "alpha": 0.35}
                panel.plot(at + shift, 100 * cells.accuracy[group][:, own].T, **thin)
            mine = here[here["observers"] == name]
            x = ticks.get_indexer(pd.Index(mine[along])) + shift
            top = 2 + len(cells.groups) - place
            drawn = panel.plot(x, 100 * mine["accuracy"], markersize=5, zorder=top, **look[name])
            panel.vlines(x, 100 * mine["low"], 100 * mine["high"], look[name]["color"], zorder=top)
            keys[f"{shortened(name)} ({group.sum():,})"] = drawn[0]
        if (chance := here.groupby(along)["chance"].mean().reindex(ticks)).notna().any():
            edges = np.arange(len(ticks) + 1) - 0.5
            floor = panel.stairs(100 * chance, edges, baseline=None, color=GREY, linestyle="--")
            keys["Chance"] = floor
        panel.set_xticks(range(0, len(ticks), step), names)
        panel.set(xlabel=along, xlim=(-0.5, len(ticks) - 0.5), ylim=(bottom, 102))
        panel.set_title(title.replace(", ", "\n") if len(title) > 36 else title, size=9)
        if number % _grid(len(titles))[1] == 0:
            panel.set_ylabel("Accuracy (%)")
    for panel in panels[len(titles) :]:
        panel.set_axis_off()
    if len(keys) <= _MOST_IN_LEGEND:
        legend(figure, keys.values(), keys, columns=4)


def psychometric_panels(curves: list[Curve], figure: Figure) -> None:
    """A panel for each factor: every curve or, of many, those averaged over the other factors."""
    factors = list(dict.fromkeys(curve.factor for curve in curves))
    panels = figure.subplots(1, len(factors), sharey=True, squeeze=False)[0]
    for panel, factor in zip(panels, factors, strict=True):
        own = [curve for curve in curves if curve.factor == factor]
        apart = [curve for curve in own if curve.at]
        own = apart if 0 < len(apart) < len(PALETTE) else [one for one in own if not one.at]
        for curve, look in zip(own, looks([one.label for one in own]).values(), strict=False):
            fit, colour = curve.fit, look["color"]
            x = fit.scale.levels(np.linspace(-1, 1, 100))
            panel.plot(x, 100 * fit.accuracy(x), color=colour)
            label = shortened(curve.label, 50)
            panel.plot(curve.levels, 100 * curve.accuracy, linestyle="none", label=label, **look)
            if not fit.outside:
                y = 100 * fit.accuracy(np.array([fit.threshold]))[0]
                limits = np.clip([fit.low, fit.high], x[0], x[-1])
                panel.plot(np.where(np.isnan(limits), x[[0, -1]], limits), (y, y), color=colour)
                panel.plot(fit.threshold, y, "D", color=colour, markerfacecolor="white")
            panel.axhline(100 * fit.chance, color=GREY, linestyle="--", linewidth=1)
        if all(curve.fit.scale.logarithmic for curve in own):
            panel.set_xscale("log")
            panel.minorticks_off()
        levels = np.unique([level for curve in own for level in curve.levels])
        ticks = levels[:: -(-len(levels) // 8) or 1]
        panel.set_xticks(ticks, [f"{level:g}" for level in ticks])
        panel.set(xlabel=factor, ylim=(0, 102))
        if 0 < len(own) <= _MOST_IN_LEGEND:
            panel.legend(fontsize=8)
    panels[0].set_ylabel("Accuracy (%)")
