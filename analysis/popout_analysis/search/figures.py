"""Figures of people's search: its difficulty, its reliability and its asymmetries."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from popout_analysis.legibility import legend
from popout_analysis.plotting import BLUE, GREY, RED, SKY, place_item
from popout_analysis.search.measurement import Measurement
from popout_analysis.stats.arrays import Floats
from popout_analysis.stats.inference import ALPHA
from popout_stimuli.sets import StimulusSet

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

PAIRS_SHOWN = 6
_INTERVALS_DRAWN = 2000


def beside_pairs(
    figure: Figure, stimuli: StimulusSet | None, columns: Mapping[str, pd.DataFrame]
) -> Axes:
    """Axes to draw in and, if there are images, titled columns of pairs to their right.

    Each table has `item_a`, `item_b` and a `note`, and its first few rows are shown.
    """
    columns = {title: pairs for title, pairs in columns.items() if len(pairs)}
    if stimuli is None or not columns:
        return figure.add_subplot()
    main, *sides = figure.subplots(1, 1 + len(columns), width_ratios=[3.2] + [1] * len(columns))
    for axes, (title, pairs) in zip(sides, columns.items(), strict=True):
        axes.set(xlim=(0, 1), ylim=(PAIRS_SHOWN - 0.5, -0.5))
        axes.set_title(title, fontsize=9)
        axes.set_axis_off()
        for row, pair in enumerate(pairs.head(PAIRS_SHOWN).to_dict("records")):
            for side, item in ((1.05, pair["item_a"]), (-0.05, pair["item_b"])):
                at = (0.5, row - 0.14)
                place_item(axes, stimuli, item, at, size_pt=26, box_alignment=(side, 0.5))
            axes.text(0.5, row + 0.34, pair["note"], ha="center", va="center", fontsize=7)
    drawing: Axes = main
    return drawing


def dots(
    axes: Axes, x: Floats, y: Floats, colour: str = BLUE, label: str = "", among: int = 0
) -> None:
    """A scatter that stays readable, and small on disk, with tens of thousands of points.

    `among` is the number of points in all, where several scatters share the axes.
    """
    count = max(len(x), among, 1)
    size = np.interp(np.log10(count), [1.5, 4.3], [4.5, 1.2])
    alpha = np.interp(np.log10(count), [3.5, 5.5], [0.6, 0.1])
    axes.plot(x, y, "o", ms=size, mew=0, alpha=alpha, c=colour, rasterized=count > 500)
    if label:  # the legend's dot is visible, however faint the others are
        axes.plot([], [], "o", ms=4, mew=0, c=colour, label=label)


def equality(axes: Axes) -> None:
    """Give both axes one range, and draw the line on which they are equal."""
    limits = (*axes.get_xlim(), *axes.get_ylim())
    span = min(limits), max(limits)
    axes.plot(span, span, color=GREY, linewidth=0.8, zorder=1)
    axes.set(xlim=span, ylim=span)


def ranked_pairs(
    table: pd.DataFrame, measured: Measurement, stimuli: StimulusSet | None, figure: Figure
) -> None:
    ranked = table.sort_values("dissimilarity", kind="stable")
    first, last = ("Hardest", "Easiest") if measured.trials.timed else ("Most alike", "Least alike")
    ends = {first: ranked.head(PAIRS_SHOWN), last: ranked.iloc[::-1].head(PAIRS_SHOWN)}
    notes = {k: v.assign(note=v["dissimilarity"].map("{:#.3g}".format)) for k, v in ends.items()}
    axes = beside_pairs(figure, stimuli, notes)
    rank = np.arange(1.0, len(ranked) + 1)
    some = slice(None, None, 1 + len(ranked) // _INTERVALS_DRAWN)
    low, high = ranked["low"].iloc[some], ranked["high"].iloc[some]
    axes.vlines(rank[some], low, high, SKY, lw=0.8, rasterized=len(rank) > 500, zorder=1)
    dots(axes, rank, ranked["dissimilarity"].to_numpy())
    axes.locator_params(axis="x", integer=True)
    axes.set(xlabel=f"pair, from {first} to {last}".lower(), ylabel=measured.axis_label)
    least, most = ranked["dissimilarity"].iloc[[0, -1]]
    if least >= 0 and most > 0:  # a few very wide intervals must not flatten the rest
        axes.set_ylim(0, min(axes.get_ylim()[1], 1.6 * most))


def halves(measured: Measurement, figure: Figure) -> None:
    scatter, growth = figure.subplots(1, 2)
    dots(scatter, *measured.halves())
    equality(scatter)
    scatter.set(xlabel=f"one half: {measured.axis_label}", ylabel="the other half")
    reliability = measured.reliability
    growth.set(xlabel="participants", ylabel="expected reliability", ylim=(0, 1))
    if (ceiling := reliability.corrected_r) is None:
        growth.set_visible(False)
        return
    factor = np.linspace(0, 4, 100)[1:]
    low, middle, high = (
        factor * r / (1 + (factor - 1) * r)
        for r in np.insert(reliability.corrected_interval or (ceiling, ceiling), 1, ceiling)
    )
    growth.fill_between(factor * reliability.participants, low, high, color=SKY, alpha=0.4, lw=0)
    growth.plot(factor * reliability.participants, middle)
    growth.plot(reliability.participants, ceiling, "o", color=RED, label="this study")
    growth.legend(loc="lower right")


def asymmetry(
    table: pd.DataFrame, mean_rt_s: Floats, stimuli: StimulusSet | None, figure: Figure
) -> None:
    tested = table.assign(mean_rt_s=mean_rt_s).dropna(subset="p")
    clearest = tested.nsmallest(PAIRS_SHOWN, "p")
    swap = clearest["effect_s"] > 0
    shown = pd.DataFrame(
        {
            "item_a": clearest["item_a"].mask(swap, clearest["item_b"]),
            "item_b": clearest["item_b"].mask(swap, clearest["item_a"]),
            "note": [
                f"{abs(effect):#.3g} s" + (" *" if p < ALPHA else "")
                for effect, p in zip(clearest["effect_s"], clearest["p_bonferroni"], strict=True)
            ],
        }
    )
    axes = beside_pairs(figure, stimuli, {"Smallest p\n(left is found faster)": shown})
    significant = tested[tested["p_bonferroni"] < ALPHA]
    dots(axes, tested["mean_rt_s"].to_numpy(), tested["effect_s"].to_numpy(), GREY, "tested")
    axes.errorbar(
        significant["mean_rt_s"],
        significant["effect_s"],
        significant["effect_high_s"] - significant["effect_s"],
        fmt="o",
        ms=4,
        lw=1,
        color=RED,
        label=f"* significant under Bonferroni ({len(significant):,})",
        rasterized=len(significant) > 500,
    )
    axes.axhline(0, color="black", linewidth=0.6)
    axes.set(xlabel="mean search time (s)", ylabel="difference between directions (s)")
    legend(figure, columns=2)
