"""Differences between cells that differ in one factor alone."""

import itertools

import numpy as np
import pandas as pd

from popout_analysis.factors.columns import combinations, labels
from popout_analysis.stats.arrays import Floats, members
from popout_analysis.stats.inference import Estimate, group_estimates, independent_sum

_ALL_PAIRS_UP_TO = 8  # levels; of more, only neighbours are compared
CAPTION = (
    "The first level less the second, with its 95% interval. The t test is paired where most of "
    "the people had both levels, and otherwise Welch's, among those who had only one. p_holm is "
    "corrected for all the rows."
)


def differences(cells: pd.DataFrame, values: Floats, column: str) -> pd.DataFrame:
    """A t test of `values` [participant, cell] for each such pair. Its size goes in `column`."""
    rows = []
    for factor in cells:
        others, which = combinations(cells.drop(columns=factor))
        for at, own in zip(labels(others), members(which), strict=True):
            few = len(own) <= _ALL_PAIRS_UP_TO
            for a, b in itertools.combinations(own, 2) if few else itertools.pairwise(own):
                found, test, people = _compared(values[:, a], values[:, b])
                if np.isfinite(found.value[0]):
                    named = {"level_a": cells[factor].iloc[a], "level_b": cells[factor].iloc[b]}
                    numbers = {column: found.value[0], **found.row(), "participants": people}
                    rows.append({"factor": factor, **named, "at": at, **numbers, "test": test})
    table = pd.DataFrame(rows)
    if len(table):
        table.insert(table.columns.tolist().index("p") + 1, "p_holm", holm(table["p"].to_numpy()))
    return table


def _compared(first: Floats, second: Floats) -> tuple[Estimate, str, int]:
    has_first, has_second = ~np.isnan(first), ~np.isnan(second)
    both, only = has_first & has_second, (has_first & ~has_second, has_second & ~has_first)
    if both.sum() >= min(only[0].sum(), only[1].sum()):
        return _mean(first - second), "paired", int(both.sum())
    a, b = _mean(first[only[0]]), _mean(second[only[1]])
    return independent_sum(a.value - b.value, a, b), "Welch", int(np.sum(only))


def _mean(values: Floats) -> Estimate:
    return group_estimates(np.zeros(len(values), np.intp), values, 1)


def holm(p: Floats) -> Floats:
    """Holm's adjusted p, over the tests that were made."""
    made = int(np.sum(~np.isnan(p)))
    order, adjusted = np.argsort(p)[:made], np.full(len(p), np.nan)
    adjusted[order] = np.minimum(np.maximum.accumulate(p[order] * np.arange(made, 0, -1)), 1)
    return adjusted
