"""Error consistency between people, between models, and between the two, with intervals."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd

from popout_analysis.recognition.answers import Answers, Counts
from popout_analysis.recognition.kappa import error_consistency, resampled_kappa
from popout_analysis.recognition.resampling import interval
from popout_analysis.stats.arrays import Floats, Ints, ratio

GROUPS = ("model-model", "human-model", "human-human")  # by the number of people in a pair
PANEL, MODEL_PANEL = 100, 400
SMALL_CELL = 40
_TILE = 160  # observers along each side of the pairs that are held at once
_DRAWS_AT_ONCE, _ANSWERS_AT_ONCE = 1 << 16, 1 << 22
_SUMS = ["pairs", "defined", "kappa", "highest", "trials", "cells", "undefined", "apart"]


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """The means use every observer. Pairs grow as their square, so the resamples, the table of
    pairs and the matrix use `panel`: up to `PANEL` people and `MODEL_PANEL` models, at random."""

    groups: pd.DataFrame
    with_humans: pd.DataFrame  # a row for each observer
    pairs: pd.DataFrame
    panel: Ints
    matrix: Floats
    warnings: tuple[str, ...]


def agreement(answers: Answers, weights: Counts, rng: np.random.Generator) -> Agreement:
    """Kappa for each pair of observers, for each observer against the people, and by group."""
    human, panel = answers.human, _panel(answers, rng)
    shown, upper = error_consistency(answers, panel, panel), np.triu_indices(len(panel), 1)
    first, second = (panel[side] for side in upper)
    limits, own_draws, group_draws = _resampled(answers, panel, shown.kappa[upper], weights)

    with_models, with_people = _sums(answers)
    own = ratio(with_people["kappa"], with_people["defined"])
    own_limits = np.full((2, len(own)), np.nan)
    own_limits[:, panel] = interval(own[panel], own_draws, answers.object_count)
    with_humans = pd.DataFrame(
        {
            "kappa_with_humans": own,
            "kappa_low": own_limits[0],
            "kappa_high": own_limits[1],
            "highest_kappa": ratio(with_people["highest"], with_people["defined"]),
        }
    )
    # A pair within a group is in the sums of both its observers.
    sums = pd.DataFrame(
        [with_models[~human].sum() / 2, with_people[~human].sum(), with_people[human].sum() / 2]
    )
    names = answers.observers["name"].to_numpy()
    pairs = pd.DataFrame(
        {
            "observer_a": names[first],
            "observer_b": names[second],
            "group": np.array(GROUPS)[human[first].astype(int) + human[second]],
            "kappa": shown.kappa[upper],
            "low": limits[0],
            "high": limits[1],
            "highest_kappa": shown.highest[upper],
            "trials": shown.trials[upper].astype(int),
            "undefined_cells": shown.undefined[upper].astype(int),
        }
    )
    return Agreement(
        groups=_groups(sums, group_draws, answers.object_count),
        with_humans=with_humans,
        pairs=pairs,
        panel=panel,
        matrix=np.where(np.eye(len(panel)), np.nan, shown.kappa),
        warnings=tuple(_warnings(answers, sums)),
    )


def _panel(answers: Answers, rng: np.random.Generator) -> Ints:
    people, models = np.flatnonzero(answers.human), np.flatnonzero(~answers.human)
    people = rng.permutation(people)[:PANEL]
    if len(models) > MODEL_PANEL:
        models = rng.permutation(models)[:MODEL_PANEL]
    return np.sort(np.concatenate([people, models]))


def _sums(answers: Answers) -> list[pd.DataFrame]:
    """For each observer, the `_SUMS` over their pairs with models, and over those with people."""
    kinds = np.column_stack([~answers.human, answers.human]).astype(float)
    sums = np.zeros((len(_SUMS), *kinds.shape))
    tiles = [slice(start, start + _TILE) for start in range(0, len(kinds), _TILE)]
    for rows, columns in combinations_with_replacement(tiles, 2):
        found = error_consistency(answers, rows, columns)
        defined = ~np.isnan(found.kappa)
        means = (np.where(defined, mean, 0) for mean in (found.kappa, found.highest))
        counts = found.trials, found.cells, found.undefined, found.cells == 0
        values = np.stack([np.ones_like(defined), defined, *means, *counts])
        values = np.triu(values, 1) if rows == columns else values
        sums[:, rows] += values @ kinds[columns]
        sums[:, columns] += values.mT @ kinds[rows]
    return [pd.DataFrame(own, columns=_SUMS) for own in sums.T]


def _resampled(
    answers: Answers, panel: Ints, kappa: Floats, weights: Counts
) -> tuple[Floats, Floats, Floats]:
    """The panel's pairs' intervals; then, by resample, the means with people and those of groups.

    The pairs are taken a few at a time, so that their resamples are never all in memory.
    """
    first, second = (panel[side] for side in np.triu_indices(len(panel), 1))
    human, members, limits = answers.human, panel[:, None], np.empty((2, len(first)))
    total, count = np.zeros((2, len(weights), len(members) + len(GROUPS)))
    step = max(1, min(_DRAWS_AT_ONCE // (len(weights) + 1), _ANSWERS_AT_ONCE // len(answers.views)))
    for start in range(0, len(first), step):
        rows = slice(start, start + step)
        a, b = first[rows], second[rows]
        draws = resampled_kappa(answers, a, b, weights)
        limits[:, rows] = interval(kappa[rows], draws, answers.object_count)
        with_people = (members == a) & human[b] | (members == b) & human[a]
        in_group = np.arange(len(GROUPS))[:, None] == human[a].astype(int) + human[b]
        serves = np.vstack([with_people, in_group])
        served = np.flatnonzero(serves.any(axis=1))
        known, shares = ~np.isnan(draws), serves[served].T.astype(float)
        total[:, served] += np.where(known, draws, 0) @ shares
        count[:, served] += known @ shares
    means = ratio(total, count)
    return limits, means[:, : len(members)], means[:, len(members) :]


def _groups(sums: pd.DataFrame, draws: Floats, objects: int) -> pd.DataFrame:
    kappa = ratio(sums["kappa"], sums["defined"])
    low, high = interval(kappa, draws, objects)
    columns = {
        "group": GROUPS,
        "kappa": kappa,
        "low": low,
        "high": high,
        "highest_kappa": ratio(sums["highest"], sums["defined"]),
        "pairs": sums["defined"].astype(int),
        "trials_a_pair": ratio(sums["trials"], sums["pairs"]),
        "undefined_cells": sums["undefined"].astype(int),
    }
    return pd.DataFrame(columns)[::-1].reset_index(drop=True)


def _warnings(answers: Answers, sums: pd.DataFrame) -> Iterator[str]:
    people, models = int(answers.human.sum()), int((~answers.human).sum())
    cells, undefined, apart = map(int, sums[["cells", "undefined", "apart"]].sum())
    if people == 0:
        yield "There are no people, so nothing is compared with them."
    if people == 1:
        yield "Error consistency between people needs at least two; there is one."
    if apart:
        yield f"Pairs of observers with no item in common, and so no kappa: {apart:,}."
    if undefined:
        yield (
            f"Kappa is undefined in {undefined:,} of {cells:,} cells (a pair of observers in a "
            "condition), where both were always right or both always wrong. The means leave those "
            "out."
        )
    # Each kind of pair alone: models see everything, and would hide how little people share.
    for group, shared in reversed(
        list(zip(GROUPS, ratio(sums["trials"], sums["cells"]), strict=True))
    ):
        if shared < SMALL_CELL:
            yield (
                f"In {group} pairs, two observers share {shared:.1f} trials in a condition, on "
                f"average. Below {SMALL_CELL}, kappa is biased towards 0."
            )
    if repeats := int(answers.trials.sum(dtype=float) - answers.seen.sum()):
        yield (
            f"{repeats:,} trials repeat an item for the same observer. Accuracy counts them; kappa "
            "uses the first answer alone."
        )
    for count, kind, most in ((people, "people", PANEL), (models, "models", MODEL_PANEL)):
        if count > most:
            yield (
                f"The means are over all {count:,} {kind}. Kappa's intervals, its matrix and its "
                f"table of pairs use {most} of them, chosen at random."
            )
