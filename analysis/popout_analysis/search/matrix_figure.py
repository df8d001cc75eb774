"""Models' matrices beside people's."""

import math
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from popout_analysis.parts import Part, Plot
from popout_analysis.plotting import shortened
from popout_analysis.search.figures import MATRIX_ITEMS
from popout_analysis.search.measurement import Measurement
from popout_analysis.stats.arrays import Floats, Ints
from popout_analysis.stats.ordering import natural_order
from popout_stimuli.sets import match_items
from popout_stimuli.tables import column_key

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MODELS_SHOWN = 3
_LABELS = 20


def beside_people(
    measured: Measurement,
    distances: Mapping[str, Floats],
    items: pd.DataFrame | None,
    order_by: str | None,
) -> Part:
    """The figure for these models, best first. Items go by a column, by default `category`."""
    if not distances or not 2 < measured.item_count <= MATRIX_ITEMS:
        return Part()
    table = pd.DataFrame({"item": measured.items})
    table = table if items is None else match_items(items, measured.items)
    key, warnings = column_key(order_by or "category"), tuple[str, ...]()
    if key not in table:
        key = "item"
        if order_by:
            warnings = (f'The matrices go by name: the item table has no column "{order_by}".',)
    groups = table[key].tolist()
    order = np.array(sorted(np.unique(measured.pairs), key=lambda n: natural_order(groups[n])))
    shown = [("People", measured.dissimilarity), *list(distances.items())[:MODELS_SHOWN]]
    best = f" The best {MODELS_SHOWN} are shown." if len(distances) > MODELS_SHOWN else ""
    plot = Plot(
        title="Models beside people",
        caption=f"Items are in order of {key}. Each matrix shows the ranks of its own values, and "
        f"a blank cell has none.{best}",
        draw=partial(_draw, measured, shown, order, [groups[n] for n in order]),
        size_in=(7.2, 0.9 + 3.0 * math.ceil(len(shown) / 2)),
    )
    return Part(figures={"matrices": plot}, warnings=warnings)


def _draw(
    measured: Measurement,
    shown: list[tuple[str, Floats]],
    order: Ints,
    groups: list[str],
    figure: "Figure",
) -> None:
    starts = np.flatnonzero(pd.Series(groups) != pd.Series(groups).shift())
    middles = (starts + np.append(starts[1:], len(groups)) - 1) / 2
    # A name needs a line of its own.
    named = np.unique(middles * _LABELS // len(groups), return_index=True)[1]
    labels = [shortened(groups[start], 24) for start in starts[named]]
    for number, (name, distances) in enumerate(shown):
        values = np.full((len(measured.items),) * 2, np.nan)
        first, second = measured.pairs.T
        values[first, second] = values[second, first] = 100 * pd.Series(distances).rank(pct=True)
        axes = figure.add_subplot(math.ceil(len(shown) / 2), 2, number + 1)
        image = axes.imshow(values[np.ix_(order, order)], interpolation="none", vmin=0, vmax=100)
        axes.set_title(shortened(name), fontsize=9)
        axes.spines[:].set_visible(False)
        axes.set(xticks=[], yticks=[])
        if number % 2 == 0:
            axes.set_yticks(middles[named], labels, fontsize=7)
        for start in starts[1:] if len(starts) < min(len(groups), _LABELS) else ():
            axes.axhline(start - 0.5, color="white", linewidth=0.6)
            axes.axvline(start - 0.5, color="white", linewidth=0.6)
    figure.colorbar(
        image, ax=figure.axes, label="dissimilarity (percentile)", location="bottom", shrink=0.4
    )
