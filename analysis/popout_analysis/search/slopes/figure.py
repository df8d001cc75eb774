"""Search time against set size, with the errors beside it."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from popout_analysis.legibility import legend
from popout_analysis.plotting import PALETTE, shortened

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_LINES = 16


def search_functions(
    points: pd.DataFrame, slopes: pd.DataFrame, names: list[str], figure: Figure
) -> None:
    """`points` is indexed by the rows of `slopes`. Lines with no target are dashed."""
    times, errors = figure.subplots(1, 2, sharex=True, width_ratios=(3, 2))
    # A search with a target and the same without one share a colour.
    families = pd.factorize(
        pd.Series([n.replace("target absent", "target present") for n in names])
    )
    for cell, name in enumerate(names[:_MOST_LINES]):
        own, line = points.loc[[cell]], slopes.iloc[cell]
        colour, absent = PALETTE[families[0][cell] % len(PALETTE)], "target absent" in name
        look = {
            "color": colour,
            "marker": "o",
            "markersize": 5,
            "mfc": "white" if absent else colour,
        }
        style, sizes = "--" if absent else "-", own["set_size"]
        label = shortened(name, 60)
        if not np.isnan(line["slope_ms"]):
            label += f": {line['slope_ms']:z.1f} ms an item"
        times.plot(sizes, line["intercept_ms"] + line["slope_ms"] * sizes, style, color=colour)
        times.plot([], [], linestyle=style, label=label, **look)
        times.errorbar(sizes, own["rt_ms"], own["rt_sem_ms"], linestyle="none", **look)
        errors.errorbar(
            sizes, 100 * own["error_rate"], 100 * own["error_rate_sem"], linestyle=style, **look
        )
    if points["set_size"].nunique() <= 12:
        times.set_xticks(points["set_size"].unique())
    times.set(xlabel="Set size (items)", ylabel="Time of correct answers (ms)")
    errors.set(
        xlabel="Set size (items)", ylabel="Errors (%)", ylim=(0, max(5, errors.get_ylim()[1]))
    )
    title = f"The first {_MOST_LINES} of {len(names):,}" if len(names) > _MOST_LINES else None
    legend(figure, columns=2, title=title, fontsize=8)
