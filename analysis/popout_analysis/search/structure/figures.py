"""Maps with the stimuli at their places, and the part-sum model's fit and weights."""

import math
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from popout_analysis.plotting import GREY, shortened, thumbnail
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
    figure: Figure,
) -> None:
    shown, unit = found[:MAPS_SHOWN], re.sub(r" \((.*)\)", r", \1", unit)  # it goes in brackets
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
) -> AnnotationBbox:
    """The item without its ground, which would be invisible here and yet hide its neighbours."""
    from matplotlib.offsetbox import AnnotationBbox, OffsetImage

    picture = thumbnail(stimuli, item)
    picture.putalpha(object_mask(picture, stimuli.background))
    box = OffsetImage(np.asarray(picture), zoom=size_pt / picture.width)
    return AnnotationBbox(box, xy, frameon=False, in_layout=False)


def part_sum(fit: PartSum, label: str, figure: Figure) -> None:
    weights = fit.weights[fit.weights["table"].isin(TABLES)]
    known = [name for name in TABLES if weights["weight"][weights["table"] == name].notna().any()]
    figure.set_figwidth(3.6 + 1.8 * len(known))
    ratios = [1.3] + [1] * len(known)
    panels = figure.subplots(1, len(ratios), width_ratios=ratios, squeeze=False)[0]
    dots(panels[0], fit.fitted, fit.observed)
    equality(panels[0])
    panels[0].set(xlabel=f"fitted {label}", ylabel="observed", aspect="equal")
    panels[0].set_title(f"r = {fit.r:.2f}", fontsize=9)
    if not known:
        return
    parts = pd.Index(pd.concat([weights["part_a"], weights["part_b"]]).unique())
    limit = weights["weight"].abs().max()
    for axes, table in zip(panels[1:], known, strict=True):
        rows = weights[weights["table"] == table]
        a, b = (parts.get_indexer(pd.Index(rows[side])) for side in ("part_a", "part_b"))
        values = np.where(np.eye(len(parts)), 0, np.nan)
        values[a, b] = values[b, a] = rows["weight"]
        image = axes.imshow(values, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="none")
        labels = [shortened(str(part), 10) for part in parts]
        axes.set_xticks(range(len(parts)), labels, fontsize=7)
        axes.set_yticks(range(len(parts)), labels, fontsize=7)
        axes.set(facecolor="#bbbbbb", xlabel="part")
        axes.set_title(table, fontsize=9)
    figure.colorbar(image, ax=panels[1:], label="weight", shrink=0.6)
