"""The accuracy of estimates against the trials that they take, on real people.

    python -m benchmarks.estimates [--splits N] [--figure FILE]

It needs POPOUT_REFERENCE_DATA. The participants are split in two, and one half's plain
dissimilarities are the truth. A fraction of the other half's trials is kept, evenly over pairs.
"""

import argparse
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from popout_analysis import datasets, plotting
from popout_analysis.predictor.appearance import observe
from popout_analysis.search.estimation.estimates import Estimator
from popout_analysis.search.estimation.images import image_terms
from popout_analysis.search.measurement import measure
from popout_analysis.search.reliability import random_halves
from popout_analysis.search.trials import Trials
from popout_analysis.stats.arrays import known_mean
from popout_analysis.stats.correlation import pearson

if TYPE_CHECKING:
    from matplotlib.figure import Figure

SETS = ("letters", "bigrams", "two-part")
ONE_IN = (1, 4, 6, 16, 32)


def thinned(trials: Trials, one_in: int, rng: np.random.Generator) -> Trials:
    """One trial in so many, with no pair having two more than another."""
    pair = pd.Series(trials.cell_pair[trials.cell]).sample(frac=1, random_state=rng)
    turn = pair.groupby(pair).cumcount().sort_index() + rng.random(len(pair))
    return trials.only(turn.rank().to_numpy() <= len(pair) / one_in)


def scores(folder: Path, splits: int) -> Iterator[dict[str, Any]]:
    """A row for each split, fraction and method."""
    dataset = datasets.load(folder / "trials.csv", "search", images=folder / "images")
    measured = measure(dataset.trials)
    assert dataset.stimuli is not None
    images = image_terms(observe(dataset.stimuli.select(measured.items), measured.pairs))
    rng = np.random.default_rng(2027)
    for first in random_halves(measured.groups, rng, splits):
        truth, half = measured.of_people(~first).dissimilarity, measured.of_people(first).trials
        for one_in in ONE_IN:
            kept = thinned(half, one_in, rng)
            times = np.asarray(pd.Series(kept.cell_means()).groupby(kept.cell_pair).mean(), float)
            values = {"plain": 1 / np.where(np.isnan(times), known_mean(times), times)}
            for method, terms in (("no images", None), ("with images", images)):
                estimates = Estimator.fit(kept, rng, images=terms).of(measured.pairs)
                values[method] = estimates["estimate"].to_numpy()
            for method, each in values.items():
                r = float(pearson(each, truth))
                yield {"set": folder.name, "method": method, "one_in": one_in, "r": r}


def draw(table: pd.DataFrame, figure: Figure) -> None:
    shares = [1 / one_in for one_in in ONE_IN]
    for axes, name in zip(figure.subplots(1, len(SETS), sharey=True), SETS, strict=True):
        rows = pd.DataFrame(table.loc[name])
        axes.axhline(rows.to_numpy()[0, 0], color=plotting.GREY, linewidth=0.8, linestyle=":")
        colours = plotting.GREY, plotting.BLUE, plotting.ORANGE
        for (method, r), colour in zip(rows.iterrows(), colours, strict=True):
            axes.plot(shares, r.to_numpy(), "o-", ms=3, color=colour, label=method)
        axes.set(xscale="log", title=name, xlabel="share of the trials")
        axes.set_xticks([1 / 32, 1 / 16, 1 / 4, 1], ["1/32", "1/16", "1/4", "all"])
        axes.minorticks_off()
    figure.axes[0].set_ylabel("r with the other participants")
    figure.axes[-1].legend(loc="lower right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--figure", type=Path, help="where to save the curves")
    chosen = parser.parse_args()
    data = os.environ.get("POPOUT_REFERENCE_DATA") or sys.exit("Set POPOUT_REFERENCE_DATA.")
    rows = [row for name in SETS for row in scores(Path(data, "search", name), chosen.splits)]
    table = pd.DataFrame(rows).pivot_table("r", ["set", "method"], "one_in", sort=False)
    print(f"r with the other half of the people, as a mean over {chosen.splits} splits")
    print(table.rename(columns=lambda one_in: f"1/{one_in}").round(3).to_string())
    if chosen.figure:
        plotting.drawn(partial(draw, table), (8, 2.9)).savefig(chosen.figure, dpi=130)


if __name__ == "__main__":
    main()
