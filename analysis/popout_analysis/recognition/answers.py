"""Trials as matrices of observers by views. A view is an item in one condition."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout_analysis.stats.arrays import Bools, Floats, Ints, ratio
from popout_analysis.stats.ordering import natural_order
from popout_stimuli.errors import LimitError

MAX_CELLS = 50_000_000
MAX_CONDITIONS = 2_000
VIEW = ["item", "condition"]
VIEW_FACTS = ["category", "object", "axis", "angle"]

Counts = NDArray[np.float32]


@dataclass(frozen=True, kw_only=True)
class Answers:
    """`trials` and `hits` count every presentation. `first_correct` is the first one's outcome.

    `observers` has `name` and `kind`, people first. `views` has the columns of `VIEW` and
    `VIEW_FACTS`, in the natural order of their conditions.
    """

    observers: pd.DataFrame
    views: pd.DataFrame
    trials: Counts
    hits: Counts
    first_correct: Bools
    cells: Ints  # each trial's place in the flattened matrices

    @cached_property
    def human(self) -> Bools:
        """Which observers are people."""
        return np.asarray(self.observers["kind"] == "human")

    @cached_property
    def seen(self) -> Bools:
        """Which observer saw which view."""
        return self.trials > 0

    @cached_property
    def conditions(self) -> dict[str, slice]:
        """Each condition's views."""
        codes, names = pd.factorize(self.views["condition"])
        bounds = pairwise([*_first_rows(codes).tolist(), len(codes)])
        return {name: slice(*own) for name, own in zip(names, bounds, strict=True)}

    @cached_property
    def objects(self) -> Ints:
        """Each view's object as a number. An item whose object is unknown counts as its own."""
        return object_numbers(self.views)

    @cached_property
    def object_count(self) -> int:
        return int(self.objects.max()) + 1

    def accuracy(self, views: Ints | slice = slice(None)) -> Floats:
        """Each observer's share of correct trials on these views; NaN if they saw none."""
        hits, trials = (n[:, views].sum(axis=1, dtype=float) for n in (self.hits, self.trials))
        return ratio(hits, trials)


def object_numbers(views: pd.DataFrame) -> Ints:
    """A number for each row's object. Objects of different categories may share a name."""
    keys = views.assign(alone=views["item"].where(views["object"] == "", ""))
    return np.asarray(keys.groupby(["category", "object", "alone"]).ngroup(), np.intp)


def views_of(trials: pd.DataFrame) -> pd.DataFrame:
    """One row for each view, in the natural order of conditions and then by item."""
    views = trials[VIEW + VIEW_FACTS].drop_duplicates(VIEW)
    conditions = sorted(views["condition"].unique(), key=natural_order)
    if len(conditions) > MAX_CONDITIONS:
        raise LimitError(
            f"There are {len(conditions):,} conditions; the limit is {MAX_CONDITIONS:,}."
        )
    rank = views["condition"].map({condition: n for n, condition in enumerate(conditions)})
    ordered = views.assign(rank=rank).sort_values(["rank", "item"])
    return ordered.drop(columns="rank").reset_index(drop=True)


def _view_numbers(trials: pd.DataFrame) -> tuple[pd.DataFrame, Ints]:
    """The views of these trials, and the number of each trial's view."""
    items, conditions = (pd.factorize(trials[column])[0] for column in VIEW)
    view = pd.factorize(conditions * len(trials) + items)[0]
    examples = trials.iloc[_first_rows(view)]
    views = views_of(examples)
    known, asked = (pd.MultiIndex.from_frame(frame[VIEW]) for frame in (views, examples))
    return views, known.get_indexer(asked)[view]


def _first_rows(codes: Ints) -> Ints:
    """Where each code first appears, for codes that are numbered in that order."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))


def tabulate(trials: pd.DataFrame) -> Answers:
    """The matrices of these trials. Observers are matched by item name, never by position."""
    views, view = _view_numbers(trials)
    observer, names = pd.factorize(trials["observer"])
    kinds = trials["kind"].iloc[_first_rows(observer)].tolist()
    order = sorted(range(len(names)), key=lambda n: (kinds[n] != "human", natural_order(names[n])))
    observers = pd.DataFrame([(names[n], kinds[n]) for n in order], columns=["name", "kind"])
    shape = len(observers), len(views)
    if shape[0] * shape[1] > MAX_CELLS:
        raise LimitError(
            f"There are {shape[0]:,} observers and {shape[1]:,} items; the limit on their product "
            f"is {MAX_CELLS:,}. Analyse the experiments one at a time."
        )
    cell, correct = np.argsort(order)[observer] * shape[1] + view, trials["correct"].to_numpy(bool)
    counts, hits = (
        np.bincount(cells, minlength=shape[0] * shape[1]).astype(np.float32).reshape(shape)
        for cells in (cell, cell[correct])
    )
    first_correct = hits > 0
    repeated = np.flatnonzero(counts.ravel()[cell] > 1)
    again, first = np.unique(cell[repeated], return_index=True)
    first_correct.flat[again] = correct[repeated[first]]
    return Answers(
        observers=observers,
        views=views,
        trials=counts,
        hits=hits,
        first_correct=first_correct,
        cells=cell,
    )
