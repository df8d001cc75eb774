"""Models against people at each level of a factor, each with that level's own noise ceiling."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from popout_analysis.parts import Part, Plot, Table
from popout_analysis.plotting import GREY, PALETTE, shortened
from popout_analysis.search.comparison import FORMULA, compare
from popout_analysis.search.measurement import Measurement
from popout_analysis.search.options import ModelOptions
from popout_analysis.search.predictions import DIRECT, Prediction

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEWEST_PAIRS = 3


def models_at_levels(
    whole: Measurement,
    levels: Mapping[str, Measurement],
    predictions: Sequence[Prediction],
    options: ModelOptions,
) -> Part:
    """A fitted model is left out: it learned from the pooled levels."""
    direct = [one for one in predictions if one.fit == DIRECT]
    levels = {name: one for name, one in levels.items() if len(one.pairs) >= _FEWEST_PAIRS}
    if not (direct and levels):
        return Part()
    pairs, tables = pd.MultiIndex.from_frame(whole.pair_names()), []
    for name, level in levels.items():
        rows = pairs.get_indexer(pd.MultiIndex.from_frame(level.pair_names()))
        own = [
            replace(
                one,
                tests=[np.arange(len(rows))],
                values=[one.values[0][rows]],
                by_metric={metric: values[rows] for metric, values in one.by_metric.items()},
            )
            for one in direct
        ]
        tables.append(compare(level, own, options).table(level.reliability.corrected_r))
        tables[-1].insert(0, "level", name)
    table = pd.concat(tables, ignore_index=True).drop(columns=["fit", "split", "rmse"])
    leaders = table[table["headline"]].dropna(subset="r")
    plot = Plot(
        title="Models at each level",
        caption=f"The best {len(PALETTE)} at most, with 95% intervals over participants and "
        "images. A dashed line is the r that the level's true dissimilarities would reach.",
        draw=partial(_by_level, leaders),
        size_in=(
            6.4,
            1.6 + len(levels) * (0.2 + 0.08 * min(leaders["model"].nunique(), len(PALETTE))),
        ),
    )
    return Part(
        summary={"level_models": leaders.to_dict("records")},
        tables={"level_models": Table(title="Models at each level", frame=table, caption=FORMULA)},
        figures={"level_models": plot} if len(leaders) else {},
    )


def _by_level(rows: pd.DataFrame, figure: Figure) -> None:
    axes, ceilings = figure.add_subplot(), rows.groupby("level", sort=False)["ceiling"].first()
    best = rows.groupby("model")["r"].mean().nlargest(len(PALETTE)).index
    for number, (model, colour) in enumerate(zip(best, PALETTE, strict=False)):
        own = rows[rows["model"] == model]
        y = ceilings.index.get_indexer(pd.Index(own["level"])) + 0.7 * (
            (number + 0.5) / len(best) - 0.5
        )
        axes.hlines(y, own["r_low"], own["r_high"], colour, linewidth=1)
        axes.plot(own["r"], y, "o", ms=4, color=colour, label=shortened(model))
    places = np.arange(len(ceilings))
    axes.vlines(np.sqrt(ceilings.clip(0)), places - 0.4, places + 0.4, GREY, "--", linewidth=1)
    axes.set_yticks(places, [shortened(name, 48) for name in ceilings.index])
    axes.set(xlabel="r with people's dissimilarities", ylim=(len(ceilings) - 0.5, -0.5))
    axes.set_xlim(min(0, axes.get_xlim()[0]), 1.01)
    figure.legend(loc="outside upper center", ncols=3)
