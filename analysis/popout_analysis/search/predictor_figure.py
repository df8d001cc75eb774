"""The predictor's figure."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from popout_analysis.plotting import BLUE, GREY, ORANGE
from popout_analysis.search.figures import dots, equality
from popout_analysis.stats.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw(
    pairs: pd.DataFrame, r_by_split: Floats, ceiling: float | None, unit: str, figure: Figure
) -> None:
    """Observed against predicted, and the r of each split against the ceiling."""
    scatter, splits = figure.subplots(1, 2, width_ratios=(3, 1))
    tested = pairs.dropna()
    dots(scatter, tested["predicted"].to_numpy(), tested["dissimilarity"].to_numpy())
    equality(scatter)
    scatter.set(xlabel=f"predicted {unit}", ylabel=f"observed {unit}")

    r = r_by_split[~np.isnan(r_by_split)]
    splits.scatter(np.linspace(-0.5, 0.5, len(r)), r, s=10, color=BLUE, label="split")
    splits.axhline(r.mean(), color=ORANGE, label="mean")
    if ceiling is not None:
        splits.axhline(np.sqrt(ceiling), color=GREY, linestyle="--", label="ceiling")
    splits.set(xlim=(-1, 1), xticks=[], ylim=(min(0, r.min() - 0.05), 1), ylabel="Pearson r")
    splits.legend(loc="best")
