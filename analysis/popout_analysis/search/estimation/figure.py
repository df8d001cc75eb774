"""The estimates beside the plain measure."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from popout_analysis.plotting import BLUE, ORANGE
from popout_analysis.search.figures import dots, equality

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INTERVALS_DRAWN = 150


def draw(estimates: pd.DataFrame, plain: pd.Series[float], unit: str, figure: Figure) -> None:
    """`plain` is NaN for the pairs of `estimates` that have no trials."""
    scatter, ranked = figure.subplots(1, 2, width_ratios=[1, 1.3])
    measured = plain.notna()
    dots(scatter, np.asarray(plain[measured], float), estimates["estimate"][measured].to_numpy())
    equality(scatter)
    scatter.set(xlabel=f"plain {unit}", ylabel=f"estimated {unit}")

    ordered = estimates.dropna(subset="estimate").sort_values("estimate")
    ranks = np.unique(np.linspace(0, len(ordered) - 1, _INTERVALS_DRAWN).round().astype(int))
    shown = ordered.iloc[ranks[ranks < len(ordered)]].assign(rank=lambda rows: ranks[: len(rows)])
    kinds = (shown["trials"] > 0, BLUE, "measured"), (shown["trials"] == 0, ORANGE, "not measured")
    for chosen, colour, label in kinds:
        if len(rows := shown[chosen]):
            ranked.vlines(rows["rank"] + 1, rows["low"], rows["high"], colour, lw=0.7, alpha=0.5)
            ranked.plot(rows["rank"] + 1, rows["estimate"], "o", ms=2, c=colour, label=label)
    ranked.set(xlabel="pair, by rank", ylabel=f"estimated {unit}")
    if len(shown):
        ranked.legend(loc="upper left")
