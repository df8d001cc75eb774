"""Trials as matrices of observers by views. A view is an item in one condition."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout_analysis.stats.arrays import Bools, Floats, Ints, members, ratio
from popout_stimuli.errors import InputError, LimitError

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

    @cached_property
    def human(self) -> Bools:
        """Which observers are people."""
        return np.asarray(self.observers["kind"] == "human")

    @cached_property
    def seen(self) -> Bools:
        """Which observer saw which view."""
        return self.trials > 0

    @cached_property
    def conditions(self) -> dict[str, Ints]:
        """Each condition's views."""
        codes, names = pd.factorize(self.views["condition"])
        return dict(zip(names, members(codes), strict=True))

    @cached_property
    def objects(self) -> Ints:
        """Each view's object as a number. An item whose object is unknown counts as its own."""
        return object_numbers(self.views)

    def accuracy(self, views: Ints | Bools | slice = slice(None)) -> Floats:
        """Each observer's share of correct trials on these views; NaN if they saw none."""
        hits, trials = (n[:, views].sum(axis=1, dtype=float) for n in (self.hits, self.trials))
        return ratio(hits, trials)


def object_numbers(views: pd.DataFrame) -> Ints:
    """A number for each row's object. Objects of different categories may share a name."""
    keys = views.assign(alone=views["item"].where(views["object"] == "", ""))
    return np.asarray(keys.groupby(["category", "object", "alone"]).ngroup(), np.intp)


def natural_key(text: str) -> tuple[tuple[str, float], ...]:
    """Sorts "yaw 90" before "yaw 135", and "-10" before "-5"."""
    pieces = re.findall(r"(.*?)((?:(?<![^\s=])-)?\d+(?:\.\d+)?|$)", text)
    return tuple((words, float(digits or 0)) for words, digits in pieces)


def views_of(trials: pd.DataFrame) -> pd.DataFrame:
    """One row for each view, in the natural order of conditions and then by item."""
    views = trials[VIEW + VIEW_FACTS].drop_duplicates([*VIEW, "category"])
    labels = views.drop_duplicates(["item", "category"])
    if (twice := labels["item"].duplicated(keep=False)).any():
        item = labels["item"][twice].iloc[0]
        both = " and ".join(f'"{name}"' for name in labels["category"][labels["item"] == item][:2])
        raise InputError(f'The item "{item}" has two categories, {both}. It can have only one.')
    conditions = sorted(views["condition"].unique(), key=natural_key)
    if len(conditions) > MAX_CONDITIONS:
        raise LimitError(
            f"There are {len(conditions):,} conditions; the limit is {MAX_CONDITIONS:,}."
        )
    rank = views["condition"].map({condition: n for n, condition in enumerate(conditions)})
    ordered = views.assign(rank=rank).sort_values(["rank", "item"])
    return ordered.drop(columns="rank").reset_index(drop=True)


def tabulate(trials: pd.DataFrame) -> Answers:
    """The matrices of these trials. Observers are matched by item name, never by position."""
    views = views_of(trials)
    found = trials[["kind", "observer"]].drop_duplicates("observer").to_numpy().tolist()
    found.sort(key=lambda one: (one[0] != "human", natural_key(one[1]), one[1]))
    observers = pd.DataFrame(found, columns=["kind", "name"])[["name", "kind"]]
    shape = len(observers), len(views)
    if shape[0] * shape[1] > MAX_CELLS:
        raise LimitError(
            f"There are {shape[0]:,} observers and {shape[1]:,} items; the limit on their product "
            f"is {MAX_CELLS:,}. Analyse the experiments one at a time."
        )
    row = pd.Index(observers["name"]).get_indexer(pd.Index(trials["observer"]))
    column = pd.MultiIndex.from_frame(views[VIEW]).get_indexer(
        pd.MultiIndex.from_frame(trials[VIEW])
    )
    correct = trials["correct"].to_numpy(bool)
    cells, first, cell = np.unique(row * shape[1] + column, return_index=True, return_inverse=True)
    counts, hits = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
    first_correct = np.zeros(shape, bool)
    counts.flat[cells], hits.flat[cells] = np.bincount(cell), np.bincount(cell, correct)
    first_correct.flat[cells] = correct[first]
    return Answers(
        observers=observers, views=views, trials=counts, hits=hits, first_correct=first_correct
    )
