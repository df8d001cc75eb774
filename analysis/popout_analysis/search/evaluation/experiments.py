"""Across several studies: does a fit carry over to a new one, and do two of them agree?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from popout_analysis.models.metrics import METRICS
from popout_analysis.search.comparison import compare
from popout_analysis.search.evaluation.fits import weighted_sum
from popout_analysis.search.measurement import Measurement, measure
from popout_analysis.search.options import ModelOptions
from popout_analysis.search.predictions import Prediction
from popout_analysis.search.resampling import bootstrap_z
from popout_analysis.stats.arrays import Floats, Ints
from popout_analysis.stats.correlation import MIN_POINTS, pearson
from popout_analysis.stats.dyadic import Errors, People
from popout_analysis.stats.inference import rank_sum_p
from popout_analysis.stats.influence import of_mean, of_pearson
from popout_analysis.stats.splits import Split, by_image, by_pair, hold_out

TRAINED_ON = {
    "experiment": "the other experiments",
    "image": "its other images",
    "pair": "its other pairs",
}


@dataclass(frozen=True)
class Experiment:
    """One study measured on its own. `rows` are its pairs' places among those of all studies."""

    measured: Measurement
    rows: Ints


def separate(trials: pd.DataFrame, pooled: Measurement) -> dict[str, Experiment]:
    """Each experiment with its own dissimilarities and ceiling; none if there is only one."""
    if len(pooled.accounting.experiments) < 2:
        return {}
    places = pd.MultiIndex.from_frame(pooled.pair_names())
    groups = trials.groupby("experiment", observed=True).indices
    own = {str(name): np.asarray(rows) for name, rows in groups.items()}
    experiments = {}
    for name in pooled.accounting.experiments:
        measured = measure(trials.iloc[own[name]], pooled.options, pooled.fast.in_rows(own[name]))
        rows = places.get_indexer(pd.MultiIndex.from_frame(measured.pair_names()))
        experiments[name] = Experiment(measured, rows)
    return experiments


def generalisation(
    pooled: Measurement,
    experiments: Mapping[str, Experiment],
    distances: Floats,
    *,
    model: str,
    identities: ArrayLike,
    held_out: Sequence[Split],
    options: ModelOptions,
) -> pd.DataFrame:
    """A weighted sum of the distances in each experiment: fitted to the others, and within it.

    `held_out` are the splits by experiment. Each score is against the experiment's own ceiling.
    """
    observed = pooled.dissimilarity
    guesses = hold_out(observed, held_out, partial(weighted_sum, distances, observed)).predictions
    from_others = {split.name: guess for split, guess in zip(held_out, guesses, strict=True)}
    tables = []
    for name, experiment in experiments.items():
        own, rows, predictions = experiment.measured, experiment.rows, []
        if name in from_others:
            labels: dict[str, Any] = {
                "model": model,
                "layer": "all",
                "fit": model,
                "split": "experiment",
            }
            tests, values = [np.arange(len(rows))], [from_others[name]]
            predictions.append(Prediction(**labels, tests=tests, values=values, headline=True))
        within = partial(weighted_sum, distances[rows], own.dissimilarity)
        for scheme, divide in (("image", by_image), ("pair", by_pair)):
            splits = divide(pooled.pairs[rows], identities, np.random.default_rng(own.options.seed))
            held = hold_out(own.dissimilarity, splits, within)
            predictions.append(Prediction.of(held, model=model, layer="", fit=model, split=scheme))
        table = compare(own, predictions, options).table(own.reliability.corrected_r)
        front = {"experiment": name, "model": model, "trained_on": table["split"].map(TRAINED_ON)}
        tables.append(
            pd.DataFrame(front).join(table.loc[:, "r":].drop(columns=[f"r_{m}" for m in METRICS]))
        )
    return pd.concat(tables, ignore_index=True)


def shared_pairs(one: Experiment, other: Experiment) -> tuple[Ints, Floats, Floats]:
    """The rows that both measured, and each one's dissimilarities there."""
    rows, here, there = np.intersect1d(one.rows, other.rows, return_indices=True)
    return rows, one.measured.dissimilarity[here], other.measured.dissimilarity[there]


def agreement(
    pooled: Measurement, experiments: Mapping[str, Experiment], options: ModelOptions
) -> pd.DataFrame:
    """For each two experiments with pairs in common, r on those, with an interval over images."""
    found: list[dict[str, Any]] = []
    for name_a, name_b in _overlapping(experiments):
        a, b = experiments[name_a], experiments[name_b]
        rows, x, y = shared_pairs(a, b)
        if options.intervals == "bootstrap":
            z = bootstrap_z(x, y, pooled.pairs[rows], options, "pearson")
        else:
            ends = pooled.ends[rows]
            z = Errors(of_pearson(x[None], y, ends), ends).correlations()
        low, high = np.tanh(z.interval).ravel()
        ceilings = np.array([e.measured.reliability.corrected_r for e in (a, b)], dtype=float)
        people = set(a.measured.trials.participants) & set(b.measured.trials.participants)
        found.append(
            {
                "experiment_a": name_a,
                "experiment_b": name_b,
                "pairs": len(rows),
                "r": float(pearson(x, y)),
                "r_low": low,
                "r_high": high,
                "r_expected": np.sqrt(ceilings.prod()),
                "median_a": np.median(x),
                "median_b": np.median(y),
                "paper_p": rank_sum_p(x, y),
                **_difference(a, b, pooled.ends[rows]),
                "shared_participants": len(people),
            }
        )
    return pd.DataFrame(found)


def _difference(a: Experiment, b: Experiment, ends: sparse.csr_array) -> dict[str, float]:
    """The mean of a - b on their shared pairs, with an interval over images and participants."""
    _, here, there = np.intersect1d(a.rows, b.rows, return_indices=True)
    everyone = pd.Index(sorted({*a.measured.trials.participants, *b.measured.trials.participants}))

    def pulls(own: Measurement, rows: Ints) -> sparse.csr_array:
        places = everyone.get_indexer(pd.Index(own.trials.participants))
        return own.people.deviations[rows] @ sparse.eye_array(len(everyone), format="csr")[places]

    x, y = a.measured.dissimilarity[here], b.measured.dissimilarity[there]
    people = People.of(pulls(a.measured, here) - pulls(b.measured, there), x + y)
    gap = Errors(of_mean((x - y)[None], ends), ends, people).estimate()
    values = np.ravel([gap.value, *gap.interval, gap.p])
    return dict(zip(("difference", "difference_low", "difference_high", "p"), values, strict=True))


def _overlapping(experiments: Mapping[str, Experiment]) -> list[tuple[str, str]]:
    """Each two experiments that share enough pairs for a correlation, in order."""
    if not experiments:
        return []
    names, rows = list(experiments), [experiment.rows for experiment in experiments.values()]
    starts = np.cumsum([0, *map(len, rows)])
    measured = sparse.csr_array((np.ones(starts[-1]), np.concatenate(rows), starts))
    shared = sparse.triu(measured @ measured.T >= MIN_POINTS, 1)
    return [(names[a], names[b]) for a, b in sorted(zip(*shared.nonzero(), strict=True))]
