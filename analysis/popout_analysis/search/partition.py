"""What a model explains beyond others: partial correlations, and a partition of the variance."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial, reduce
from operator import add
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis.parts import Headline, Part, Plot, Table, details, evidence, merged
from popout_analysis.search import model_figures
from popout_analysis.search.measurement import Measurement
from popout_analysis.search.predictions import ENSEMBLE
from popout_analysis.stats.arrays import Floats
from popout_analysis.stats.dyadic import Errors
from popout_analysis.stats.influence import Influence
from popout_analysis.stats.partial import commonalities, of_partial, of_semipartial

ALONE, SHARED, TOTAL = "alone", "shared", "total"
_INTERVALS = "Intervals are 95%, over participants and images, by the dyadic method."


def beyond_others(
    measured: Measurement,
    distances: Mapping[str, Floats],
    given: Sequence[str],
    among: Sequence[str],
) -> Part:
    """Every other model beyond those `given`, and each of those `among` beyond the rest of them.

    Nothing is found with a model missing, since the others' shares would then mean something else.
    """
    lost = [name for name in dict.fromkeys([*given, *among]) if name not in distances]
    given, among = (() if set(names) & set(lost) else names for names in (given, among))
    asked = [(name, tuple(given)) for name in distances if given and name not in given]
    warnings = [
        f"Nothing is partialled out or partitioned with {name}: it "
        + ("is fitted to these pairs." if name == ENSEMBLE else "gave no distances.")
        for name in lost
    ]
    if given and not asked:
        warnings.append("There is no partial correlation: it needs a model besides those given.")
    asked += [(name, tuple(other for other in among if other != name)) for name in among]
    parts = [Part(warnings=tuple(warnings))]
    if asked:
        parts.append(_partials(partial_table(measured, distances, [*dict.fromkeys(asked)])))
    if among:
        parts.append(_partition(partition_table(measured, {n: distances[n] for n in among})))
    return merged(*parts)


def partial_table(
    measured: Measurement,
    distances: Mapping[str, Floats],
    asked: Sequence[tuple[str, Sequence[str]]],
) -> pd.DataFrame:
    """A row for each model with the others that are taken out of it."""
    rows = []
    for name, given in asked:
        others = np.array([distances[other] for other in given])
        found = of_partial(distances[name], measured.dissimilarity, others, measured.ends)
        z = _errors(measured, found).correlations().row()
        rows.append(
            {"model": name, "given": ", ".join(given), "partial_r": found.value[0]}
            | {"low": np.tanh(z["low"]), "high": np.tanh(z["high"]), "p": z["p"]}
            | {"pairs": int(found.counted.sum())}
        )
    return pd.DataFrame(rows)


def partition_table(measured: Measurement, distances: Mapping[str, Floats]) -> pd.DataFrame:
    """A row for each set of the models, on the pairs that all have, and then their total."""
    names, xs = list(distances), np.array(list(distances.values()))
    observed = np.where(np.isnan(xs).any(axis=0), np.nan, measured.dissimilarity)
    parts, rows = commonalities(xs, observed, measured.ends), []
    for sharing, found in [*parts.items(), (None, reduce(add, parts.values()))]:
        kind = TOTAL if sharing is None else ALONE if len(sharing) == 1 else SHARED
        # A square is far from normal near 0, so its interval comes from that of its root.
        if sharing is None:
            root = np.sqrt(np.clip(found.value, 1e-12, 1))
            limits = _squared(measured, found.times(0.5 / root), root)
        elif kind == ALONE:
            one = of_semipartial(xs[sharing[0]], observed, np.delete(xs, sharing, 0), measured.ends)
            limits = _squared(measured, one, one.value)
        else:
            limits = np.ravel(_errors(measured, found).estimate().interval)
        models = ", ".join(names if sharing is None else (names[k] for k in sharing))
        rows.append(
            {"models": models, "part": kind, "variance": found.value[0]}
            | {"low": limits[0], "high": limits[1], "pairs": int(found.counted.sum())}
        )
    table = pd.DataFrame(rows)
    table.insert(5, "explained", table["variance"] / (measured.reliability.corrected_r or np.nan))
    return table


def _errors(measured: Measurement, influence: Influence) -> Errors:
    return Errors(influence, measured.ends, measured.people)


def _squared(measured: Measurement, influence: Influence, r: Floats) -> Floats:
    """The limits of r², from the influence on r."""
    z = _errors(measured, replace(influence, value=r)).correlations()
    limits = np.tanh(np.ravel(z.interval))
    return np.array([0 if limits.prod() < 0 else np.min(limits**2), np.max(limits**2)])


def _partials(table: pd.DataFrame) -> Part:
    caption = f"r between what a line through the given models leaves of each. {_INTERVALS}"
    known = table.dropna(subset="partial_r")
    return Part(
        summary={"partial_correlations": table.to_dict("records")},
        headlines=tuple(map(_card, known.to_dict("records"))),
        tables={"partial": Table(title="Partial correlations", frame=table, caption=caption)},
        warnings=tuple(
            f"{row.model} has no partial correlation given {row.given}: too few pairs, or nothing "
            "of it or of the dissimilarities is left."
            for row in table.drop(known.index).itertuples()
        ),
    )


def _card(row: Mapping[Any, Any]) -> Headline:
    interval = evidence(row["low"], row["high"], "z.2f", row["p"])
    return Headline(
        label=row["model"],
        value=f"partial r = {row['partial_r']:z.2f}",
        detail=details(f"given {row['given']}", interval),
    )


def _partition(table: pd.DataFrame) -> Part:
    title = "Variance partition"
    caption = (
        "The share of the dissimilarities' variance that each model explains alone, and that each "
        "set explains in common. The parts add up to the total, and a shared one is negative where "
        f"models help each other. explained is that share over the ceiling. {_INTERVALS}"
    )
    known = table["variance"].notna().all()
    plot = Plot(
        title=title,
        caption=caption,
        draw=partial(model_figures.partition, table),
        size_in=(6.4, 1.7 + 0.28 * len(table)),
    )
    none = "There is no partition: too few pairs, or dissimilarities that do not vary."
    return Part(
        summary={"partition": table.to_dict("records")},
        tables={"partition": Table(title=title, frame=table, caption=caption)},
        figures={"partition": plot} if known else {},
        warnings=() if known else (none,),
    )
