"""Maps with the stimuli at their places, and the part-sum model's fit and weights."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from popout_analysis.plotting import GREY, place_item
from popout_analysis.search.figures import dots, equality
from popout_analysis.structure.part_sum import TABLES, PartSum
from popout_analysis.structure.scaling import Map
from popout_stimuli.images import colour_hex
from popout_stimuli.sets import StimulusSet

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAPS_SHOWN = 4
ITEMS_SHOWN = 120


def map_size_in(count: int) -> tuple[float, float]:
    return (6.0, 5.6) if count == 1 else (9.0, 4.5 * math.ceil(min(count, MAPS_SHOWN) / 2))


def maps(
    found: Sequence[Map],
    names: Sequence[str],
    unit: str,
    stimuli: StimulusSet | None,
    figure: "Figure",
) -> None:
    shown = found[:MAPS_SHOWN]
    for number, one in enumerate(shown):
        axes = figure.add_subplot(math.ceil(len(shown) / 2), min(len(shown), 2), number + 1)
        dots(axes, one.places[:, 0], one.places[:, 1], GREY)
        some = np.unique(np.linspace(0, len(one.items) - 1, ITEMS_SHOWN).astype(int))
        size_pt = min(32, (150 if len(shown) == 1 else 115) / math.sqrt(len(some)))
        for item, (x, y) in zip(one.items[some], one.places[some, :2], strict=True):
            if stimuli is None:
                axes.text(x, y, f" {names[item]}", fontsize=6, va="center", clip_on=True)
            else:
                place_item(axes, stimuli, names[item], (x, y), size_pt=size_pt)
        if stimuli is not None:
            axes.set_facecolor(colour_hex(stimuli.background))
        axes.margins(0.08)
        axes.set_aspect("equal", adjustable="datalim")
        axes.set(xlabel=f"dimension 1 ({unit})", ylabel=f"dimension 2 ({unit})")
        axes.set_title(f"r = {one.r:.2f} over {len(one.given):,} pairs", fontsize=9)


def part_sum(fit: PartSum, label: str, figure: "Figure") -> None:
    weights = fit.weights[fit.weights["table"].isin(TABLES)]
    known = weights["weight"].notna().any()
    panels = figure.subplots(1, 4, width_ratios=[1.5, 1, 1, 1]) if known else [figure.add_subplot()]
    dots(panels[0], fit.fitted, fit.observed)
    equality(panels[0])
    panels[0].set(xlabel=f"fitted {label}", ylabel="observed", aspect="equal")
    panels[0].set_title(f"r = {fit.r:.2f}", fontsize=9)
    if not known:
        return
    parts = pd.Index(pd.concat([weights["part_a"], weights["part_b"]]).unique())
    limit = weights["weight"].abs().max()
    for axes, table in zip(panels[1:], TABLES, strict=True):
        rows = weights[weights["table"] == table]
        a, b = (parts.get_indexer(pd.Index(rows[side])) for side in ("part_a", "part_b"))
        values = np.where(np.eye(len(parts)), 0, np.nan)
        values[a, b] = values[b, a] = rows["weight"]
        image = axes.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="none")
        size = min(7, 90 / len(parts))
        axes.set_xticks(range(len(parts)), parts, rotation=90, fontsize=size)
        axes.set_yticks(range(len(parts)), parts, fontsize=size)
        axes.set(facecolor="#bbbbbb", xlabel="part")
        axes.set_title(table, fontsize=9)
    figure.colorbar(image, ax=panels[1:], label="weight", shrink=0.6)
