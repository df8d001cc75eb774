"""The figures of the symmetry tools."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout_analysis.legibility import legend
from popout_analysis.models.symmetry.scores import AXES_DEG
from popout_analysis.plotting import BLUE, GREY, ORANGE, PALETTE, shortened
from popout_analysis.stats.arrays import Floats, Ints

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PANELS_ACROSS, _BARS_ACROSS = 3, 6
_NAMED_CATEGORIES = 40
_GABOR_PX = 32


def by_axis(scores: Floats, figure: Figure) -> None:
    axes = figure.add_subplot()
    names = {0: "0\nhorizontal", 90: "90\nvertical"}
    axes.boxplot(
        scores[~np.isnan(scores).any(axis=1)].T.tolist(),
        tick_labels=[names.get(int(angle), f"{angle:g}") for angle in AXES_DEG],
        whis=(0, 100),
        medianprops={"color": BLUE},
    )
    axes.set(xlabel="axis (degrees)", ylabel="score: median, quartiles, range", ylim=(-0.02, 1.02))


def by_category(table: pd.DataFrame, objects: pd.DataFrame, figure: Figure) -> None:
    axes, scores = figure.add_subplot(), objects["all_axes"]
    places = pd.Index(table["category"]).get_indexer(scores.index.get_level_values(0))
    axes.plot(places, scores, ".", color=GREY, alpha=0.4, label="object", rasterized=True)
    axes.plot(table["all_axes"].to_numpy(), "o", color=BLUE, markersize=4, label="mean")
    if len(table) <= _NAMED_CATEGORIES:
        names = [shortened(name, 20) for name in table["category"]]
        axes.set_xticks(range(len(table)), names, rotation=90)
    axes.set(xlabel="category, most symmetric first", ylabel="score, mean of all axes")
    legend(figure, columns=2, above=True)


def indices(table: pd.DataFrame, metric: str, figure: Figure) -> None:
    axes = figure.add_subplot()
    groups = table.groupby(["contrast", "objects"], sort=False)
    for number, (_, rows) in enumerate(groups):
        y = np.arange(len(rows)) + 0.6 * ((number + 0.5) / groups.ngroups - 0.5)
        margins, label = (rows["high"] - rows["index"]).fillna(0), _contrast_names(rows, ", ")[0]
        axes.errorbar(rows["index"], y, xerr=margins, fmt="o", markersize=4, label=label)
    axes.axvline(0, color=GREY, linewidth=0.8)
    axes.set_yticks(range(len(rows)), [shortened(label, 44) for label in rows["label"]])
    label = f"modulation index (models by {metric})" if metric else "modulation index"
    axes.set(xlabel=label, ylim=(len(rows) - 0.5, -0.5))
    legend(figure, columns=2, above=True)


def panels_across(table: pd.DataFrame) -> int:
    """How many sources' bars fit side by side, with room for the names of their contrasts."""
    contrasts = len(table[["contrast", "objects"]].drop_duplicates())
    return int(np.clip(_BARS_ACROSS // contrasts, 1, _PANELS_ACROSS))


def distances(table: pd.DataFrame, units: Mapping[str, str], figure: Figure) -> None:
    sources = table.groupby("label", sort=False)
    across = min(sources.ngroups, panels_across(table))
    for number, (label, rows) in enumerate(sources, 1):
        axes = figure.add_subplot(-(-sources.ngroups // across), across, number)
        x = np.arange(len(rows))
        for prefix, shift, colour, name in (
            ("", -0.2, BLUE, "both objects"),
            ("other_", 0.2, ORANGE, "neither object"),
        ):
            mean, sd = rows[f"{prefix}mean"], rows[f"{prefix}sd"].fillna(0)
            axes.bar(
                x + shift, mean, 0.38, yerr=sd, color=colour, label=name if number == 1 else None
            )
        axes.set_xticks(x, _contrast_names(rows, "\n"))
        axes.set_ylabel(units[str(label)])
        axes.set_title(shortened(str(label)), fontsize=9)
    legend(figure, columns=2)


def tuning(
    frequencies: Sequence[float],
    curves: Floats,
    index: Floats,
    groups: Mapping[str, Ints],
    figure: Figure,
) -> None:
    left, right = figure.subplots(1, 2, width_ratios=[3, 2])
    for colour, (name, units) in zip(PALETTE, groups.items(), strict=False):
        own, modulated = pd.DataFrame(curves[units]), pd.Series(index[units])
        left.errorbar(frequencies, own.mean(), own.sem().fillna(0), marker="o", label=name)
        mean, sem = np.nan_to_num([modulated.mean(), modulated.sem()])
        right.bar(name.removeprefix("the "), mean, yerr=sem, color=colour)
    left.set(xlabel="spatial frequency (cycles a pixel)", ylabel="mean response")
    left.legend()
    right.axhline(0, color=GREY, linewidth=0.8)
    right.set_ylabel("frequency modulation index")


def gabors(
    images: NDArray[np.uint8],
    frequencies: Sequence[float],
    angles: Sequence[float],
    figure: Figure,
) -> None:
    start = max(0, (images.shape[-1] - _GABOR_PX) // 2)
    middles = images[..., start : start + _GABOR_PX, start : start + _GABOR_PX]
    tiles = np.pad(middles, ((0, 0), (0, 0), (1, 1), (1, 1)), constant_values=255)
    axes = figure.add_subplot()
    extent = (-0.5, len(angles) - 0.5, len(frequencies) - 0.5, -0.5)
    sheet = np.block([list(row) for row in tiles])
    axes.imshow(sheet, cmap="gray", vmin=0, vmax=255, extent=extent, interpolation="none")
    axes.set_xticks(range(len(angles)), [f"{angle:g}" for angle in angles])
    axes.set_yticks(range(len(frequencies)), [f"{frequency:g}" for frequency in frequencies])
    axes.set(xlabel="orientation (degrees)", ylabel="cycles a pixel")


def gains(table: pd.DataFrame, figure: Figure) -> None:
    ranked = table.sort_values("gain", ascending=False, kind="stable")
    panels = figure.subplot_mosaic([["gain", "gain"], ["baseline", "symmetry"]])
    x, gain, few = np.arange(len(ranked)), 100 * ranked["gain"], len(ranked) <= _NAMED_CATEGORIES
    panels["gain"].vlines(x, 100 * ranked["low"], 100 * ranked["high"], GREY, linewidth=0.8)
    panels["gain"].plot(x, gain, "o", markersize=4 if few else 1)
    if few:
        names = [shortened(name, 20) for name in ranked["category"]]
        panels["gain"].set_xticks(x, names, rotation=45, ha="right")
    else:
        panels["gain"].set_xlabel("category, by gain")
    panels["baseline"].plot(100 * ranked["baseline"], gain, "o", markersize=3, alpha=0.7)
    panels["baseline"].set_xlabel("baseline accuracy (%)")
    panels["symmetry"].plot(ranked["mean_score"], gain, "o", markersize=3, alpha=0.7)
    panels["symmetry"].set_xlabel("the category's mean symmetry score")
    for axes in panels.values():
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.set_ylabel("gain (percentage points)")


def learning(history: pd.DataFrame, figure: Figure) -> None:
    panels = figure.subplots(1, 2)
    labels = {"loss": "training loss", "accuracy": "held-out accuracy"}
    for axes, (column, label) in zip(panels, labels.items(), strict=True):
        for name, rows in history.groupby("network", sort=False):
            axes.plot(rows["epoch"], rows[column], marker=".", label=name)
        axes.set(xlabel="epoch", ylabel=label)
        axes.locator_params(axis="x", integer=True)
    panels[0].legend()


def _contrast_names(rows: pd.DataFrame, joint: str) -> list[str]:
    names = zip(rows["contrast"], rows["objects"], strict=True)
    return [
        kind if group == "all" else f"{kind}{joint}{shortened(group, 20)}" for kind, group in names
    ]
