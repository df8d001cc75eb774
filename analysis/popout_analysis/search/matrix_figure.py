"""Matrices of dissimilarities: people's, and models' beside it."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from PIL import Image

from popout_analysis.parts import Part, Plot
from popout_analysis.plotting import shortened, thumbnail
from popout_analysis.search.measurement import Measurement
from popout_analysis.stats.arrays import Floats, Ints
from popout_analysis.stats.ordering import natural_order
from popout_stimuli.sets import StimulusSet, match_items
from popout_stimuli.tables import column_key

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.colors import Colormap
    from matplotlib.figure import Figure

MATRIX_ITEMS = 100
MODELS_SHOWN = 3
_LABELS = 20
_MOST_LANES, _PICTURE_PX = 5, 96
# How many pictures fit end to end along a matrix, at about a quarter of an inch each.
_PICTURES_ALONE, _PICTURES_BESIDE = 20, 12
_BLANK = "#ececec"


def of_people(measured: Measurement, stimuli: StimulusSet | None) -> dict[str, Plot]:
    """The figure of people's matrix, unless there are too many items to tell apart."""
    if not 2 < measured.item_count <= MATRIX_ITEMS:
        return {}
    pictures = _which_pictures(measured.item_count, _PICTURES_ALONE) if stimuli else ""
    plot = Plot(
        title="Dissimilarity matrix",
        caption=f"A grey cell is a pair that was not measured.{pictures}",
        draw=partial(_draw_alone, measured, stimuli),
        size_in=(7.2, 6.2) if stimuli or measured.item_count < 55 else (10.2, 9.2),
    )
    return {"matrix": plot}


def beside_people(
    measured: Measurement,
    distances: Mapping[str, Floats],
    stimuli: StimulusSet | None,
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
    pictures = _which_pictures(len(order), _PICTURES_BESIDE) if stimuli else ""
    plot = Plot(
        title="Models beside people",
        caption=f"Items are in order of {key}. Each matrix shows the ranks of its own values, and "
        f"a grey cell has none.{pictures}{best}",
        draw=partial(
            _draw_beside, measured, stimuli, shown, order, key, [groups[n] for n in order]
        ),
        size_in=(8.4 if stimuli else 7.4, 0.9 + 3.2 * math.ceil(len(shown) / 2)),
    )
    return Part(figures={"matrices": plot}, warnings=warnings)


def _lanes_and_step(count: int, fitting: int) -> tuple[int, int]:
    """Pictures are taller than a row, so they take turns in lanes; past those, rows are skipped."""
    rows_each = math.ceil(count / fitting)
    step = math.ceil(rows_each / _MOST_LANES)
    return math.ceil(rows_each / step), step


def _which_pictures(count: int, fitting: int) -> str:
    step = _lanes_and_step(count, fitting)[1]
    return " Each picture is centred on its row." + (f" One item in {step} has one." * (step > 1))


def _strip(
    stimuli: StimulusSet, names: Sequence[str], fitting: int, *, across: bool = False
) -> tuple[Image.Image, float, float, float]:
    """The items' pictures, to stand along a matrix.

    With them come the strip's breadth, and where it starts and ends, all in the matrix's rows.
    """
    lanes, step = _lanes_and_step(len(names), fitting)
    shown, stride_px, rows_each = names[::step], _PICTURE_PX // lanes, lanes * step
    side_px = lanes * stride_px

    def turned(x: int, y: int) -> tuple[int, int]:
        return (y, x) if across else (x, y)

    size = turned(lanes * side_px, (len(shown) - 1) * stride_px + side_px)
    strip = Image.new("RGB", size, "white")
    for n, picture in enumerate(
        stimuli.map(partial(thumbnail, stimuli, size_px=side_px - 6), shown)
    ):
        strip.paste(picture, turned(n % lanes * side_px + 3, n * stride_px + 3))
    return strip, lanes * rows_each, -rows_each / 2, (len(shown) - 1) * step + rows_each / 2


def _square(measured: Measurement, values: Floats, order: Ints) -> Floats:
    square = np.full((len(measured.items),) * 2, np.nan)
    first, second = measured.pairs.T
    square[first, second] = square[second, first] = values
    return square[np.ix_(order, order)]


def _panel(figure: Figure) -> Axes:
    axes = figure.add_subplot(xticks=[], yticks=[])
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)
    return axes


def _colours() -> Colormap:
    from matplotlib import colormaps

    return colormaps["viridis"].with_extremes(bad=_BLANK)


def _draw_alone(measured: Measurement, stimuli: StimulusSet | None, figure: Figure) -> None:
    order, axes = np.unique(measured.pairs), _panel(figure)
    names = [measured.items[item] for item in order]
    values = _square(measured, measured.dissimilarity, order)
    image = axes.imshow(values, _colours(), interpolation="none")
    figure.colorbar(image, label=measured.axis_label, shrink=0.6)
    if stimuli is None:
        labels = [shortened(name, 24) for name in names]
        axes.set_xticks(range(len(names)), labels, rotation=90, fontsize=8)
        axes.set_yticks(range(len(names)), labels, fontsize=8)
        return
    left, breadth, start, end = _strip(stimuli, names, _PICTURES_ALONE)
    top = _strip(stimuli, names, _PICTURES_ALONE, across=True)[0]
    far, last = start - breadth, max(end, len(names) - 0.5)
    axes.imshow(left, extent=(far, start, end, start), interpolation="none")
    axes.imshow(top, extent=(start, end, start, far), interpolation="none")
    axes.set(xlim=(far, last), ylim=(last, far))


def _draw_beside(
    measured: Measurement,
    stimuli: StimulusSet | None,
    shown: list[tuple[str, Floats]],
    order: Ints,
    key: str,
    groups: list[str],
    figure: Figure,
) -> None:
    """All in one panel, whose unit is a row, so that matrices and pictures stay in line."""
    axes, count, rows = _panel(figure), len(order), math.ceil(len(shown) / 2)
    down, across = 1.14 * count * np.arange(rows), 1.06 * count * np.arange(2)
    starts = np.flatnonzero(pd.Series(groups) != pd.Series(groups).shift())
    borders = starts[1:] - 0.5 if len(starts) < min(count, _LABELS) else np.zeros(0)
    for number, (name, distances) in enumerate(shown):
        x, y = across[number % 2] - 0.5, down[number // 2] - 0.5
        ranks = _square(measured, np.asarray(100 * pd.Series(distances).rank(pct=True)), order)
        extent = (x, x + count, y + count, y)
        image = axes.imshow(
            ranks, _colours(), extent=extent, interpolation="none", vmin=0, vmax=100
        )
        axes.text(x + count / 2, y - 0.02 * count, shortened(name, 32), ha="center", va="bottom")
        axes.hlines(y + 0.5 + borders, x, x + count, "white", linewidth=0.8)
        axes.vlines(x + 0.5 + borders, y, y + count, "white", linewidth=0.8)
    left, bottom = -0.5, count - 0.5
    if stimuli:
        strip, breadth, start, end = _strip(
            stimuli, [measured.items[n] for n in order], _PICTURES_BESIDE
        )
        left, bottom = -0.5 - 0.01 * count - breadth, max(bottom, end)
        for y in down:
            axes.imshow(
                strip, extent=(left, left + breadth, y + end, y + start), interpolation="none"
            )
    if not (stimuli and key == "item"):
        middles = (starts + np.append(starts[1:], count) - 1) / 2
        named = np.unique(middles * _LABELS // count, return_index=True)[1]  # a line for each
        labels = [shortened(groups[start], 24) for start in starts[named]]
        axes.set_yticks(np.add.outer(down, middles[named]).ravel(), labels * rows, fontsize=8)
        axes.set_ylabel("" if key == "item" else shortened(key))
    axes.set(xlim=(left, across[1] + count - 0.5), ylim=(down[-1] + bottom, -0.5 - 0.1 * count))
    figure.colorbar(
        image, label="dissimilarity (percentile)", location="bottom", shrink=0.4, pad=0.02
    )
