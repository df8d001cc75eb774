"""Error consistency between people, between models, and between the two, with intervals."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from popout_analysis.recognition.answers import Answers, Counts
from popout_analysis.recognition.kappa import Consistency, error_consistency, resampled_kappa
from popout_analysis.recognition.resampling import interval
from popout_analysis.stats.arrays import Bools, Floats, Ints, known_mean

GROUPS = ("model-model", "human-model", "human-human")  # by the number of people in a pair
PANEL = 100
SMALL_CELL = 40
_MOST_DRAWS = 20_000_000


@dataclass(frozen=True, kw_only=True)
class Agreement:
    """The means use every observer. Pairs grow as the square of the people, so the resamples, the
    table of pairs and the matrix use `panel`: every model, and up to `PANEL` people at random."""

    groups: pd.DataFrame
    with_humans: pd.DataFrame  # a row for each observer
    pairs: pd.DataFrame
    panel: Ints
    matrix: Floats
    warnings: tuple[str, ...]


def agreement(answers: Answers, weights: Counts, rng: np.random.Generator) -> Agreement:
    """Kappa for each pair of observers, for each observer against the people, and by group."""
    consistency, human = error_consistency(answers), answers.human
    people = np.flatnonzero(human)
    panel = np.sort(np.concatenate([rng.permutation(people)[:PANEL], np.flatnonzero(~human)]))
    first, second = (panel[side] for side in np.triu_indices(len(panel), 1))
    weights = weights[: _MOST_DRAWS // max(1, len(first))]
    draws = resampled_kappa(answers, first, second, weights)

    kappa = consistency.kappa.copy()
    np.fill_diagonal(kappa, np.nan)
    own = known_mean(kappa[:, human], axis=1)
    own_draws = np.full((len(draws), len(panel)), np.nan)
    for n, observer in enumerate(panel):
        chosen = ((first == observer) & human[second]) | ((second == observer) & human[first])
        own_draws[:, n] = known_mean(draws[:, chosen], axis=1)
    limits = np.full((2, len(own)), np.nan)
    limits[:, panel] = interval(own[panel], own_draws)
    highest = np.where(np.isnan(kappa), np.nan, consistency.highest)
    with_humans = pd.DataFrame(
        {
            "kappa_with_humans": own,
            "kappa_low": limits[0],
            "kappa_high": limits[1],
            "highest_kappa": known_mean(highest[:, human], axis=1),
        }
    )

    people_in = human.astype(np.int8)[:, None] + human
    upper = np.triu(np.ones(kappa.shape, bool), 1)
    groups = [
        _group(
            GROUPS[n],
            consistency,
            upper & (people_in == n),
            draws[:, people_in[first, second] == n],
        )
        for n in (2, 1, 0)
    ]
    names = answers.observers["name"].to_numpy()
    low, high = interval(kappa[first, second], draws)
    pairs = pd.DataFrame(
        {
            "observer_a": names[first],
            "observer_b": names[second],
            "group": np.array(GROUPS)[people_in[first, second]],
            "kappa": kappa[first, second],
            "low": low,
            "high": high,
            "highest_kappa": highest[first, second],
            "trials": consistency.trials[first, second].astype(int),
            "undefined_cells": consistency.undefined[first, second].astype(int),
        }
    )
    return Agreement(
        groups=pd.DataFrame(groups),
        with_humans=with_humans,
        pairs=pairs,
        panel=panel,
        matrix=kappa[np.ix_(panel, panel)],
        warnings=_warnings(answers, consistency, upper),
    )


def _group(name: str, consistency: Consistency, pairs: Bools, draws: Floats) -> dict[str, object]:
    kappa = consistency.kappa[pairs]
    mean = known_mean(kappa)
    low, high = interval(mean, known_mean(draws, axis=1)[:, None])[:, 0]
    return {
        "group": name,
        "kappa": float(mean),
        "low": low,
        "high": high,
        "highest_kappa": float(known_mean(consistency.highest[pairs])),
        "pairs": int(np.sum(~np.isnan(kappa))),
        "trials_a_pair": float(known_mean(consistency.trials[pairs])),
        "undefined_cells": int(consistency.undefined[pairs].sum()),
    }


def _warnings(answers: Answers, consistency: Consistency, pairs: Bools) -> tuple[str, ...]:
    people = int(answers.human.sum())
    trials, cells, undefined = (
        int(counts[pairs].sum())
        for counts in (consistency.trials, consistency.cells, consistency.undefined)
    )
    apart = int(np.sum(consistency.cells[pairs] == 0))
    repeats = int(answers.trials.sum(dtype=float) - answers.seen.sum())
    notes = {
        "There are no people, so nothing is compared with them.": people == 0,
        "Error consistency between people needs at least two; there is one.": people == 1,
        f"Pairs of observers with no item in common, and so no kappa: {apart:,}.": apart > 0,
        f"Kappa is undefined in {undefined:,} of {cells:,} cells (a pair of observers in a "
        "condition), where both were always right or both always wrong. The means leave those "
        "out.": undefined > 0,
        f"Two observers share {trials / max(1, cells):.1f} trials in a condition, on average. "
        f"Below {SMALL_CELL}, kappa is biased towards 0.": trials < SMALL_CELL * cells,
        f"{repeats:,} trials repeat an item for the same observer. Accuracy counts them; kappa "
        "uses the first answer alone.": repeats > 0,
        f"The means are over all {people:,} people. Kappa's intervals, its matrix and its table "
        f"of pairs use {PANEL} of them, chosen at random.": people > PANEL,
    }
    return tuple(note for note, applies in notes.items() if applies)
