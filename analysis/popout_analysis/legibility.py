"""Keeping a figure's text on the page and apart, whatever names and numbers the data brings."""

import math
import textwrap
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis, Tick
    from matplotlib.figure import Figure
    from matplotlib.text import Text

_PASSES = 6
_SMALLEST_PT = 5
_FEWEST_LETTERS = 12  # in a wrapped line
_GAP_PT = 3  # between labels that stand side by side
_OVERHANG_PT = 8  # of a title or an axis label, beyond each end of its panel


def legend(
    figure: Figure, *entries: Any, columns: int, above: bool = False, **options: Any
) -> None:
    """A legend outside the panels, in as many of `columns` as fit. Further rows add height."""
    place: Any = f"outside {'upper' if above else 'lower'} center"
    made = figure.legend(*entries, loc=place, ncols=columns, **options)
    planned_px = made.get_window_extent().height
    while columns > 1 and made.get_window_extent().width > figure.bbox.width:
        made.remove()
        columns -= 1
        made = figure.legend(*entries, loc=place, ncols=columns, **options)
    box = made.get_window_extent()
    width_px = max(figure.bbox.width, box.width + _pixels(figure, _GAP_PT))
    height_px = figure.bbox.height + box.height - planned_px
    figure.set_size_inches(width_px / figure.dpi, height_px / figure.dpi)


def lay_out(figure: Figure) -> None:
    """Place the panels; and again, for as long as any of their text has to give way."""
    engine: Any = figure.get_layout_engine()
    unwrapped: dict[Text, str] = {}
    for _ in range(_PASSES):
        engine.execute(figure)
        changed = [_fit(axes, figure, unwrapped) for axes in figure.axes if axes.get_visible()]
        if not any(changed) and not _draw_in(figure, engine):
            return
    engine.execute(figure)


def _draw_in(figure: Figure, engine: Any) -> bool:
    """The engine can leave panels of a fixed shape over the edge. It then gets less of the page.

    Like each function below, this says whether it changed anything.
    """
    if all(axes.get_aspect() == "auto" for axes in figure.axes):
        return False
    low, high = figure.get_tightbbox().get_points() / figure.get_size_inches()
    before, after = np.maximum(-low, 0), np.maximum(high - 1, 0)
    engine.set(rect=tuple(np.add(engine.get()["rect"], [*before, *(-before - after)])))
    return bool((before + after).any())


def _pixels(figure: Any, points: float) -> float:
    return float(points * figure.dpi / 72)


def _fit(axes: Axes, figure: Figure, unwrapped: dict[Text, str]) -> bool:
    axes.apply_aspect()
    middle = axes.bbox.get_points().mean(axis=0)
    to_edge_px = np.minimum(middle, figure.bbox.size - middle) - _pixels(figure, _GAP_PT)
    half_px = np.divide(axes.bbox.size, 2) + _pixels(figure, _OVERHANG_PT)
    width_px, height_px = 2 * np.minimum(half_px, to_edge_px)
    changed = [_wrap(axes.title, width_px, 0, unwrapped)]
    if axes.axison:
        changed += [
            _wrap(axes.xaxis.label, width_px, 0, unwrapped),
            _wrap(axes.yaxis.label, height_px, 1, unwrapped),
        ]
        changed += [_space(axes.xaxis, 0), _space(axes.yaxis, 1)]
    return any(changed)


def _wrap(text: Text, room_px: float, along: int, unwrapped: dict[Text, str]) -> bool:
    given = text.get_text()
    lines = unwrapped.setdefault(text, given).split("\n")
    letters = max(map(len, given.split("\n")))
    while letters > _FEWEST_LETTERS and (px := text.get_window_extent().size[along]) > room_px:
        letters = max(_FEWEST_LETTERS, math.floor(letters * room_px / px))
        text.set_text("\n".join(textwrap.fill(line, letters) for line in lines))
    return text.get_text() != given


def _labelled_ticks(axis: Axis) -> list[Tick]:
    """The ticks that are within the axis's range and show a label."""
    axis.get_majorticklabels()  # which brings them up to date
    low, high = sorted(axis.get_view_interval())
    margin = 1e-9 * (high - low)
    return [
        tick
        for tick in axis.get_major_ticks()
        if low - margin <= tick.get_loc() <= high + margin
        and tick.label1.get_visible()
        and tick.label1.get_text()
    ]


def _space(axis: Axis, along: int) -> bool:
    """Crowded numbers get fewer ticks. Names are turned, then made smaller, then thinned out."""
    from matplotlib.ticker import MaxNLocator

    labels = [tick.label1 for tick in _labelled_ticks(axis)]
    if len(labels) < 2:
        return False
    side_by_side = along == 0 and labels[0].get_rotation() == 0
    gap_px = _pixels(axis.figure, _GAP_PT) if side_by_side else 0
    if along == 0 and labels[0].get_rotation() not in (0, 90):  # slanted, and so parallel
        middles = axis.axes.transData.transform([(x.get_position()[0], 0) for x in labels])[:, 0]
        slant = math.sin(math.radians(labels[0].get_rotation()))
        sizes = np.full(len(labels), _pixels(axis.figure, float(labels[0].get_fontsize())) / slant)
    else:
        spans = np.array([label.get_window_extent().get_points()[:, along] for label in labels])
        middles, sizes = spans.mean(axis=1), np.ptp(spans, axis=1) + gap_px
    room = min(
        abs(middles[b] - middles[a]) / ((sizes[a] + sizes[b]) / 2)
        for a, b in pairwise(np.argsort(middles))
    )
    if room >= 1:
        return False
    size_pt = math.floor(2 * room * float(labels[0].get_fontsize())) / 2
    if isinstance(locator := axis.get_major_locator(), MaxNLocator):
        locator.set_params(nbins=max(1, int(axis.axes.bbox.size[along] / sizes.max())))
    elif side_by_side:
        axis.set_tick_params(labelrotation=90)
    elif size_pt >= _SMALLEST_PT:
        axis.set_tick_params(labelsize=size_pt)
    else:
        _thin_out(labels, middles, sizes)
    return True


def _thin_out(labels: list[Text], middles: Any, sizes: Any) -> None:
    end = -math.inf
    for n in np.argsort(middles):
        if middles[n] - sizes[n] / 2 < end:
            labels[n].set_visible(False)
        else:
            end = middles[n] + sizes[n] / 2
