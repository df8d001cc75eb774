"""How often each interval covers its statistic's mean over many simulated studies."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd

from popout_analysis.search.evaluation.fits import weighted_sum
from popout_analysis.search.measurement import measure
from popout_analysis.search.options import ModelOptions
from popout_analysis.search.partition import partial_table, partition_table
from popout_analysis.search.predictions import Prediction
from popout_analysis.search.reliability import Reliability
from popout_analysis.search.residuals.patterns import Residuals, patterns
from popout_analysis.search.simulation import all_pairs, simulate
from popout_analysis.search.uncertainty import DyadicErrors
from popout_analysis.stats.arrays import ratio
from popout_analysis.stats.correlation import pearson
from popout_analysis.stats.dyadic import Errors
from popout_analysis.stats.influence import of_spearman, without_line
from popout_analysis.stats.splits import by_image, by_pair, hold_out


@dataclass(frozen=True)
class Layout:
    """`images` and `pairs` are for each experiment, and each has `people` of its own."""

    images: int
    pairs: int
    experiments: int = 1
    people: int = 8
    image_sd: float = 0.0  # how much some images stand out from all others
    taste_sd: float = 0.0  # how much people differ in the weight that they give one model


def studies(layout, count, rng):
    """Each with new images and people: the measurement, its models' distances, and image scores."""
    frames = []
    for k in range(layout.experiments):
        pairs = rng.permutation(all_pairs(layout.images))[: layout.pairs] + k * layout.images
        people = range(k * layout.people, (k + 1) * layout.people)
        frames.append(simulate(pairs, np.ones(len(pairs)), people, rng))
    blank = measure(pd.concat(frames))
    trials, pairs, items = blank.trials, blank.pairs, len(blank.items)
    pair, owner = trials.cell_pair[trials.cell], trials.owner
    for _ in range(count):
        places = rng.normal(size=(3, items, 3))
        first, second, unrelated = np.linalg.norm(
            np.diff(places[:, pairs], axis=2)[:, :, 0], axis=2
        )
        own = rng.normal(0, layout.image_sd, items)[pairs].sum(axis=1)
        truth = np.maximum(0.5 + 0.15 * (first + second) + own, 0.2)
        taste, speed = rng.normal(size=(2, len(trials.participants), 1))[:, owner, 0]
        log_time = layout.taste_sd * taste * (first - second)[pair] + 0.1 * speed
        times = np.exp(log_time + rng.normal(0, 0.35, len(pair))) / truth[pair]
        measured = replace(blank, unfiltered=replace(trials, value=times))
        models = {"first": first, "second": second, "unrelated": unrelated, "true": truth}
        yield measured, models, places[2]


def unfitted(measured, models, places, rng):
    """r, rho, explained variance and differences."""
    _quick_ceiling(measured, rng)
    every = [np.arange(len(measured.pairs))]
    errors = DyadicErrors.of(
        measured,
        [Prediction(model=k, layer="", tests=every, values=[v]) for k, v in models.items()],
    )
    ranks = of_spearman(np.array(list(models.values())), measured.dissimilarity, measured.ends)
    share = _limits(errors.against_ceiling(), np.tanh) / np.sqrt(
        measured.reliability.corrected_r or np.nan
    )
    found = {
        "r": _limits(errors.correlations(), np.tanh),
        "rho": _limits(Errors(ranks, measured.ends, measured.people).correlations(), np.tanh),
        "explained": share,
    }
    shown = {f"{k} {name}": v[:, n] for k, v in found.items() for name, n in _STRENGTHS.items()}
    gaps = _limits(errors.differences(np.array([0, 3]), np.array([1, 0])))
    return shown | {"difference none": gaps[:, 0], "difference large": gaps[:, 1]}


def residual(measured, models, places, rng):
    """A residual's r with a score of the images, and its mean in two kinds of pair."""
    observed, pairs = measured.dissimilarity, measured.pairs
    error = without_line(observed[None], models["first"][None])[0]
    scores, category = places[:, 0], (places[:, 1] > 0) * 2 + (places[:, 2] > 0)
    table = patterns(
        measured,
        {"first": Residuals(observed, observed - error)},
        {"residual r": lambda pairs: scores[pairs].mean(axis=1)},
        {
            "residual few": np.equal(*category[pairs].T),
            "residual most": np.not_equal(*category[pairs].T),
        },
        ModelOptions(resamples=50),
    )
    return dict(zip(table["property"], table[["value", "low", "high"]].to_numpy(), strict=True))


def partialled(measured, models, places, rng):
    """Partial correlations and shares of variance, with a model that overlaps another."""
    _quick_ceiling(measured, rng)
    models = models | {"blend": models["first"] + models["unrelated"]}
    asked = {"none": ("blend", ["first"]), "strong": ("second", ["blend"])}
    partials = partial_table(measured, models, list(asked.values()))
    parts = partition_table(measured, {k: models[k] for k in ("first", "blend")})
    names = ["partial r none", "partial r strong", "alone", "alone none", "shared", "total"]
    rows = [
        *partials[["partial_r", "low", "high"]].to_numpy(),
        *parts[["variance", "low", "high"]].to_numpy(),
    ]
    # A square that is truly 0 averages a little more, so it is held against 0.
    rows[3] = np.array([0, *rows[3][1:]])
    return dict(zip(names, rows, strict=True))


def fitted(measured, models, places, rng):
    """Held-out r of weighted sums: of useless terms, and of those with two useful ones."""
    observed, pairs = measured.dissimilarity, measured.pairs
    useless = np.abs(np.diff(places[pairs], axis=1))[:, 0]
    terms = {
        "none": useless,
        "strong": np.column_stack([models["first"], models["second"], useless]),
    }
    predictions = {}
    for scheme, divide in (("image", by_image), ("pair", by_pair)):
        splits = divide(pairs, np.arange(len(places)), rng)
        for name, own in terms.items():
            held = hold_out(observed, splits, partial(weighted_sum, own, observed))
            labels = {"model": name, "layer": "", "fit": "comb2", "split": scheme}
            predictions[f"by {scheme} {name}"] = Prediction.of(held, **labels)
    errors = DyadicErrors.of(measured, list(predictions.values()))
    return dict(zip(predictions, _limits(errors.correlations(), np.tanh).T, strict=True))


def coverage(statistics, layout, count, seed=0):
    """For each of the statistics, the share of its intervals that cover its mean."""
    rng = np.random.default_rng(seed)
    found = [statistics(*study, rng) for study in studies(layout, count, rng)]
    value, low, high = np.array([list(one.values()) for one in found]).T
    mean = np.nanmean(value, axis=1, keepdims=True)
    covered = ratio(np.sum((low <= mean) & (mean <= high), axis=1), np.sum(~np.isnan(low), axis=1))
    return pd.Series(covered, list(found[0]))


_STRENGTHS = {"none": 2, "middling": 0, "true": 3}


def _limits(estimate, scale=np.asarray):
    return scale(np.array([estimate.value, *estimate.interval]))


def _quick_ceiling(measured, rng):
    """From ten split halves, with no interval, which is most of the work of the real one."""
    trials, people = measured.trials, len(measured.groups)
    times = np.zeros((len(measured.pairs), people))
    times[trials.cell_pair, trials.cell_participant] = trials.cell_means()
    size = people // (measured.groups.max() + 1)
    first = rng.permuted(np.arange(10 * people).reshape(10, -1, size) % 2, axis=2).reshape(10, -1)
    r = pearson(*(1 / (half @ times.T) for half in (first, 1 - first))).mean()
    vars(measured)["reliability"] = Reliability(participants=people, split_half_r=r)
