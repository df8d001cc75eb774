"""Search under each combination of factors: its dissimilarities, and how well they agree."""

import itertools
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from popout_analysis.analysis import Dataset
from popout_analysis.factors import columns
from popout_analysis.parts import Headline, Part, Plot, Table, details
from popout_analysis.plotting import BLUE, GREY, shortened
from popout_analysis.reading.table import renamed
from popout_analysis.search.measurement import Measurement, measure
from popout_analysis.search.presence import target_present
from popout_analysis.stats.arrays import members
from popout_analysis.stats.correlation import pearson
from popout_stimuli.errors import InputError
from popout_stimuli.mentions import mention

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAIR = ("item_a", "item_b")
_RESERVED = (*_PAIR, "dissimilarity", "low", "high", "participants", "pairs", "trials", "errors")
_MOST_LEVELS, _MOST_SHOWN = 48, 6


def by_factors(
    dataset: Dataset, whole: Measurement, by: tuple[str, ...]
) -> tuple[Part, dict[str, Measurement]]:
    """Each combination is measured as a study of its own, among the people who count in `whole`.

    The measurements come back too, under their levels in words.
    """
    trials = dataset.trials
    if len(trials) and not (trials["target"].ne("") & trials["distractor"].ne("")).any():
        raise InputError(
            "No trial names both its target and its distractor. If those columns have other names, "
            f"read the file with {mention('columns', 'target=NAME')}. For times against set size, "
            "run the slopes analysis."
        )
    factors = columns.factor_names(dataset, by, _RESERVED)
    factors = [name for name in factors if by or name != "target_present"]
    used = {"factors": factors, "columns_used": [*factors, "target_present"]}
    if not factors:
        return Part(summary=used), {}
    rows = np.flatnonzero(target_present(trials))
    levels, which = columns.combinations(_levels(dataset, factors).iloc[rows])
    if len(levels) > _MOST_LEVELS:
        reason = (
            f"The levels are not measured apart: {', '.join(factors)} make {len(levels):,} "
            f"combinations, and the limit is {_MOST_LEVELS}. "
            f"Choose fewer with {mention('by')}."
        )
        return Part(summary=used, warnings=(reason,)), {}
    parts = (rows[own] for own in members(which))
    measured = [measure(trials.iloc[own], whole.options, whole.fast.in_rows(own)) for own in parts]
    if not (kept := [number for number, one in enumerate(measured) if len(one.pairs)]):
        return Part(summary=used), {}
    levels, measured = levels.iloc[kept].reset_index(drop=True), [measured[n] for n in kept]
    named = dict(zip(columns.labels(levels), measured, strict=True))
    return _compared(levels, measured, used), named


def _levels(dataset: Dataset, factors: list[str]) -> pd.DataFrame:
    """An item's column describes the pair, as "no / yes", so that both directions stay together."""
    found = {}
    for name in factors:
        one, other = (
            columns.values_of(name, dataset.trials, dataset.items, item)
            for item in ("target", "distractor")
        )
        both, which = columns.combinations(pd.DataFrame({"one": one, "other": other}))
        found[name] = renamed(
            which, (" / ".join(columns.in_order(set(r))) for r in both.to_numpy())
        )
    return pd.DataFrame(found)


def _compared(
    levels: pd.DataFrame, measured: list[Measurement], used: dict[str, list[str]]
) -> Part:
    names, tables = columns.labels(levels), [one.table() for one in measured]
    ceilings = np.array([one.reliability.corrected_r for one in measured], dtype=float)
    overview = levels.assign(
        participants=[len(one.trials.participants) for one in measured],
        pairs=[len(table) for table in tables],
        trials=[len(one.trials.value) for one in measured],
        mean_dissimilarity=[table["dissimilarity"].mean() for table in tables],
        split_half_r=np.array([one.reliability.split_half_r for one in measured], dtype=float),
        corrected_r=ceilings,
    )
    for table, level in zip(tables, levels.to_dict("records"), strict=True):
        for name, value in reversed(level.items()):
            table.insert(2, name, value)
    values = [table.set_index(list(_PAIR))["dissimilarity"] for table in tables]
    shared, rows = [], []
    for a, b in itertools.combinations(range(len(levels)), 2):
        both = pd.concat([values[a], values[b]], axis=1, join="inner", keys=[names[a], names[b]])
        if len(both) > 2:
            shared.append(both)
            r = float(pearson(both.iloc[:, 0], both.iloc[:, 1]))
            corrected = r / np.sqrt(ceilings[a] * ceilings[b])
            rows.append((names[a], names[b], len(both), r, corrected))
    agreement = pd.DataFrame(rows, columns=["level_a", "level_b", "pairs", "r", "corrected_r"])
    listed = {
        "levels": Table(title="Reliability at each level", frame=overview),
        "level_agreement": Table(
            title="Agreement between levels",
            frame=agreement,
            caption="r is over the pairs that both measured. corrected_r divides it by the most "
            "that their reliabilities allow, so 1 means that they differ by noise and scale alone.",
        ),
        "level_pairs": Table(
            title="Dissimilarities at each level",
            frame=pd.concat(tables, ignore_index=True),
            item_columns=_PAIR,
        ),
    }
    plot = Plot(
        title="Dissimilarities at one level against another",
        draw=partial(_scatters, shared[:_MOST_SHOWN]),
        caption=f"A point for each pair: {measured[0].axis_label}. The line is equality.",
        size_in=(0.4 + 3 * min(len(shared), 3), 3.1 if len(shared) <= 3 else 6.2),
    )
    headlines = (
        Headline(
            label=f"Agreement of {a} with {b}",
            value=f"r = {r:.2f}",
            detail=details(f"{pairs:,} pairs", "" if np.isnan(most) else f"{most:.2f} corrected"),
        )
        for a, b, pairs, r, most in rows[:_MOST_SHOWN]
        if not np.isnan(r)
    )
    warnings = [
        f"There is no reliability for {name}: {one.reliability.reason}."
        for name, one in zip(names, measured, strict=True)
        if one.reliability.split_half_r is None
    ][:_MOST_SHOWN]
    if len(levels) > 1 and not rows:
        warnings.append("No two levels share three pairs, so their agreement is not measured.")
    found = {"levels": overview.to_dict("records"), "level_agreement": agreement.to_dict("records")}
    return Part(
        summary={**used, **found},
        headlines=tuple(headlines),
        tables={name: table for name, table in listed.items() if len(table.frame)},
        figures={"levels": plot} if shared else {},
        warnings=tuple(warnings),
    )


def _scatters(shared: list[pd.DataFrame], figure: Figure) -> None:
    panels = figure.subplots(-(-len(shared) // 3), min(len(shared), 3), squeeze=False).ravel()
    for panel, both in zip(panels, shared, strict=False):
        x, y = both.to_numpy().T
        panel.scatter(x, y, s=8, color=BLUE, alpha=0.6, linewidths=0, rasterized=len(x) > 2000)
        panel.axline((x.mean(), x.mean()), slope=1, color=GREY, linestyle="--", linewidth=1)
        panel.set(xlabel=shortened(both.columns[0], 44), ylabel=shortened(both.columns[1], 44))
    for panel in panels[len(shared) :]:
        panel.set_axis_off()
