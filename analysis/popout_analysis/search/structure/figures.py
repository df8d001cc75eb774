"""Maps with the stimuli at their places, and the part-sum model's fit and weights."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from popout_analysis.plotting import GREY, thumbnail
from popout_analysis.search.figures import dots, equality
from popout_analysis.search.structure.part_sum import TABLES, PartSum
from popout_analysis.search.structure.scaling import Map
from popout_stimuli.ground import object_mask
from popout_stimuli.images import colour_hex
from popout_stimuli.sets import StimulusSet

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from matplotlib.offsetbox import AnnotationBbox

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
        some = np.unique(np.linspace(0, len(one.items) - 1, ITEMS_SHOWN).astype(int))
        plain = one.places if stimuli is None else np.delete(one.places, some, axis=0)
        dots(axes, plain[:, 0], plain[:, 1], GREY)
        axes.update_datalim(one.places[:, :2])
        size_pt = min(32, (150 if len(shown) == 1 else 115) / math.sqrt(len(some)))
        for item, (x, y) in zip(one.items[some], one.places[some, :2], strict=True):
            if stimuli is None:
                axes.text(x, y, f" {names[item]}", fontsize=6, va="center", clip_on=True)
            else:
                axes.add_artist(_cut_out(stimuli, names[item], (x, y), size_pt))
        if stimuli is not None:
            axes.set_facecolor(colour_hex(stimuli.background))
        axes.margins(0.08)
        axes.set_aspect("equal", adjustable="datalim")
        axes.set(xlabel=f"dimension 1 ({unit})", ylabel=f"dimension 2 ({unit})")
        group = f"group {number + 1}: " if len(shown) > 1 else ""
        axes.set_title(f"{group}r = {one.r:.2f} over {len(one.given):,} pairs", fontsize=9)


def _cut_out(
    stimuli: StimulusSet, item: str, xy: tuple[float, float], size_pt: float
) -> "AnnotationBbox":
    """The item without its ground, which would be invisible here and yet hide its neighbours."""
    from matplotlib.offsetbox import AnnotationBbox, OffsetImage

    picture = thumbnail(stimuli, item)
    picture.putalpha(object_mask(picture, stimuli.background))
    box = OffsetImage(np.asarray(picture), zoom=size_pt / picture.width)
    return AnnotationBbox(box, xy, frameon=False, in_layout=False)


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
