"""The residuals analysis: the pairs that models get wrong, and what they have in common."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from popout_analysis.analysis import Analysis, Dataset, Steps
from popout_analysis.parts import Headline, Part, Plot, Table, details
from popout_analysis.result import Result, joined
from popout_analysis.search.measurement import Measurement, measure
from popout_analysis.search.options import ModelOptions
from popout_analysis.search.overview import PAIR_COLUMNS, overview
from popout_analysis.search.predictions import explained, run_models
from popout_analysis.search.residuals import figures, properties
from popout_analysis.search.residuals.patterns import (
    CONTROL,
    CORRELATION,
    Residuals,
    control_residuals,
    model_residuals,
    patterns,
)
from popout_analysis.stats.arrays import Bools
from popout_stimuli.sets import StimulusSet, match_items

_TITLE = "Where models differ from people"
_SIGN = "A positive residual is a pair that people find more different than the model does."
_EXTREMES = 10


@dataclass
class _Properties:
    amounts: dict[str, properties.Amount] = field(default_factory=dict)
    parts: dict[str, Bools] = field(default_factory=dict)
    relations: dict[str, Bools] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)


def run(dataset: Dataset, options: ModelOptions, steps: Steps) -> Result:
    steps.progress(0, "Measuring dissimilarities")
    measured = measure(dataset.trials, options)
    runs = run_models(dataset, measured, options, steps)
    steps.progress(0.8, "Looking for patterns in the errors")
    found = model_residuals(measured, runs)
    if len(measured.groups) > 1:
        found[CONTROL] = control_residuals(measured)
    residuals = {name: one for name, one in found.items() if not np.isnan(one.r)}
    runs.warnings += [
        f"There are no residuals for {name}: too few pairs, or values that do not vary."
        for name in found
        if name not in residuals
    ]
    if CONTROL not in found:
        runs.warnings.append("There is no control: it needs two halves of the participants.")
    if not options.models:
        runs.warnings.append("No model was named, so there are no models' residuals.")
    parts = [Part(summary={"models": [], "patterns": []})]
    if residuals:
        known = _properties(measured, runs.stimuli, dataset.items)
        parts = [
            _errors(measured, residuals, known, runs.stimuli),
            _patterns(measured, residuals, known, options),
        ]
    return joined(_TITLE, overview(dataset, measured), *parts, runs.notes())


def _properties(
    measured: Measurement, stimuli: StimulusSet | None, items: pd.DataFrame | None
) -> _Properties:
    found, pairs = _Properties(), measured.pairs
    if stimuli is None:
        found.warnings.append("Symmetry and area are not examined: they need the images.")
    else:
        found.amounts["symmetry"] = properties.symmetry(stimuli)
        found.amounts["area ratio"] = properties.area_ratio(stimuli)
    if items is not None:
        items = match_items(items, measured.items)
        related = properties.relations(items, pairs)
        found.relations = {name: rows for name, rows in related.items() if rows.any()}
        if (shared := properties.shared_parts(items, pairs)) is not None:
            names = ("no shared part", "one shared part", "two shared parts")
            found.parts = {name: shared == k for k, name in enumerate(names) if k in shared}
    if not found.parts:
        found.warnings.append(
            "Shared parts are not examined: they need an item table with part_1 and part_2."
        )
    if not found.relations:
        found.warnings.append(
            "Relations are not examined: no pair is related by an item table's object, mirror_of, "
            "shape, texture or category."
        )
    return found


def _errors(
    measured: Measurement,
    residuals: Mapping[str, Residuals],
    known: _Properties,
    stimuli: StimulusSet | None,
) -> Part:
    models = pd.DataFrame(
        {
            "model": name,
            "r": one.r,
            "residual_sd": one.sd,
            "underestimated": int(np.sum(one.beyond > 0)),
            "overestimated": int(np.sum(one.beyond < 0)),
        }
        for name, one in residuals.items()
    )
    best = max(residuals, key=lambda name: (name != CONTROL, residuals[name].r))
    names = measured.pair_names()
    errors = {f"residual {name}": one.error for name, one in residuals.items()}
    amounts = {name: amount(measured.pairs) for name, amount in known.amounts.items()}
    columns = {**amounts, **known.parts, **known.relations, **errors}
    every = names.assign(dissimilarity=measured.dissimilarity).join(pd.DataFrame(columns))
    ranked = [best, *(name for name in residuals if name != best)]
    extremes = pd.concat([_extremes(name, residuals[name], names) for name in ranked])
    plots = {
        key: Plot(
            title=details(f"Observed against predicted: {name}", residuals[name].metric),
            caption=f"r = {residuals[name].r:.2f}. {_SIGN}{explained([name])}",
            draw=partial(
                figures.observed_and_predicted, residuals[name], names, measured.axis_label, stimuli
            ),
            size_in=(6.8, 4.5),
        )
        for name, key in {best: "residuals", CONTROL: "control"}.items()
        if name in residuals
    }
    tables = {
        "models": Table(
            title="Models",
            frame=models,
            caption="Pairs are under- or overestimated when their residual is more than one "
            "standard deviation from the mean. No pair helps to fit its own prediction.",
        ),
        "extremes": Table(
            title="Most under- and overestimated pairs",
            frame=extremes.reset_index(drop=True),
            caption=_SIGN,
            item_columns=PAIR_COLUMNS,
        ),
        "residuals": Table(title="Every pair", frame=every, item_columns=PAIR_COLUMNS),
    }
    return Part(
        summary={
            "best_model": None if best == CONTROL else best,
            "models": models.to_dict("records"),
        },
        headlines=tuple(
            Headline(
                label=name, value=f"r = {residuals[name].r:.2f}", detail=residuals[name].metric
            )
            for name in ranked
        ),
        tables=tables,
        figures=plots,
    )


def _extremes(model: str, residuals: Residuals, names: pd.DataFrame) -> pd.DataFrame:
    pairs = names.assign(
        model=model,
        observed=residuals.observed,
        predicted=residuals.predicted,
        residual=residuals.error,
    )
    under = pairs[residuals.beyond > 0].nlargest(_EXTREMES, "residual")
    return pd.concat([under, pairs[residuals.beyond < 0].nsmallest(_EXTREMES, "residual")])


def _patterns(
    measured: Measurement,
    residuals: Mapping[str, Residuals],
    known: _Properties,
    options: ModelOptions,
) -> Part:
    kinds = known.parts | known.relations
    if not known.amounts and not kinds:
        return Part(summary={"patterns": []}, warnings=tuple(known.warnings))
    table = patterns(measured, residuals, known.amounts, kinds, options)
    mean = f"mean residual {measured.axis_label}"
    panels = {
        "image_properties": ("symmetry and area", list(known.amounts), "r with the residual"),
        "shared_parts": ("shared parts", list(known.parts), mean),
        "relations": ("relations between items", list(known.relations), mean),
    }
    caption = f"{_SIGN} Intervals are 95%, over images and participants."
    if metric := next((one.metric for one in reversed([*residuals.values()]) if one.metric), ""):
        caption += f" Models are by {metric}."
    caption += explained(residuals)
    plots = {
        key: Plot(
            title=f"Residuals by {title}",
            caption=caption,
            draw=partial(figures.by_model, table[table["property"].isin(shown)], label),
            size_in=(max(6.4, 1.5 + 1.3 * len(shown)), 1.3 + 0.19 * len(residuals)),
        )
        for key, (title, shown, label) in panels.items()
        if shown
    }
    tested = (
        f"{caption} A correlation's p permutes the images; paper_p takes the pairs as independent, "
        "as the paper does, and is far too small where images have biases of their own."
    )
    flat = table[table["statistic"] == CORRELATION].groupby("property")["value"].count()
    return Part(
        summary={"patterns": table.to_dict("records")},
        tables={"patterns": Table(title="Patterns in the residuals", frame=table, caption=tested)},
        figures=plots,
        warnings=(
            *known.warnings,
            *(f"There is no r for {name}: it does not vary." for name in flat.index[flat == 0]),
            *measured.too_few_items,
        ),
    )


ANALYSIS = Analysis(
    name="residuals",
    title=_TITLE,
    description="The pairs that models under- and overestimate, and how their errors go with "
    "symmetry, area, shared parts and relations between items.",
    paradigm="search",
    options=ModelOptions,
    run=run,
)
