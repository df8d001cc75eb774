"""The recognition analysis's findings as a summary, tables and figures."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis.parts import Headline, Part, Plot, Table, details, evidence
from popout_analysis.recognition import figures
from popout_analysis.recognition.accuracy import BY_CONDITION, Curves
from popout_analysis.recognition.agreement import Agreement
from popout_analysis.recognition.classify import READ_OUT
from popout_analysis.recognition.robustness import Regression
from popout_analysis.stats.arrays import number
from popout_stimuli.sets import StimulusSet

TITLE = "Recognition"
_MODEL_TRIALS = ["observer", "kind", "item", "category", "response", "condition"]
_MODEL_TRIALS += ["object", "axis", "angle", "answered_by", "choices"]
_SHOW_ACCURACY = {"observers", "axes", "curves", "items", "conditions", "confusions", "accuracy"}
_SHOW_ACCURACY |= {"regression", "regression_models", "differences", "cells", "cell_means"}
_SHOW_ACCURACY |= {"factors", "thresholds", "psychometric", "shape_bias"}


@dataclass(frozen=True, kw_only=True)
class Findings:
    """Everything that the analysis computed."""

    choices: list[str]
    chance: float  # NaN where the trials name no categories
    observers: pd.DataFrame
    conditions: pd.DataFrame
    curves: Curves
    agreement: Agreement
    regression: Regression
    confusions: pd.DataFrame
    items: pd.DataFrame
    model_trials: pd.DataFrame
    warnings: tuple[str, ...]

    @property
    def read_outs(self) -> pd.Series[bool]:
        """Which observers answered through a read-out."""
        return self.observers["answered_by"] == READ_OUT

    @property
    def read_out_note(self) -> str:
        """For wherever the models' accuracy is shown. It is empty if none had a read-out."""
        if not (count := int(self.read_outs.sum())):
            return ""
        models = int(self.observers["kind"].eq("model").sum())
        return f"{count:,} of {models:,} models by {READ_OUT}"


def present(found: Findings, further: Part, stimuli: StimulusSet | None) -> Part:
    """The result, with only those tables and figures that have something to show.

    `further` is what the study's factors and textures add. Its tables and figures come first.
    """
    groups, effects = found.agreement.groups, found.regression.effects
    summary = {
        "participants": int(found.observers["kind"].eq("human").sum()),
        "trials": int(found.observers["trials"].sum()),
        "categories": found.choices,
        "chance": number(found.chance),
        "human_kappa": number(groups.set_index("group")["kappa"]["human-human"]),
        "consistency": _records(groups),
        "gap": {name: number(value) for name, value in found.curves.overall_gap.items()},
        "axes": _records(found.curves.axes),
        "observers": _records(found.observers),
        "regression": None if effects is None else _records(effects),
    }
    tables = {name: table for name, table in _tables(found).items() if len(table.frame)}
    return Part(
        summary={**summary, **further.summary},
        headlines=tuple(_headlines(found, further.headlines)),
        tables=_noted({**further.tables, **tables}, found.read_out_note),
        figures=_noted({**further.figures, **_figures(found, stimuli)}, found.read_out_note),
        warnings=found.warnings + further.warnings,
    )


def _records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def _headlines(found: Findings, further: tuple[Headline, ...]) -> Iterator[Headline]:
    observers = found.observers
    chance = "" if np.isnan(found.chance) else f"chance is {found.chance:.1%}"
    people, models = (observers[observers["kind"] == kind] for kind in ("human", "model"))
    for label, own, note in (("People's", people, ""), ("Models'", models, found.read_out_note)):
        if len(own):
            detail = details(f"mean of {len(own):,}", chance, note)
            mean = f"{own['accuracy'].mean():.1%}"
            yield Headline(label=f"{label} accuracy", value=mean, detail=detail)
    gap, low, high = (100 * value for value in found.curves.overall_gap.values())
    if not np.isnan(gap):
        detail = details(evidence(low, high, ".1f") or "no interval", found.read_out_note)
        yield Headline(label="People less models", value=f"{gap:+.1f} points", detail=detail)
    yield from further
    for group in found.agreement.groups.dropna(subset="kappa").to_dict("records"):
        limits = evidence(group["low"], group["high"], ".2f") or "no interval"
        yield Headline(
            label=f"Error consistency, {group['group']}",
            value=f"{group['kappa']:.3f}",
            detail=f"{limits}; at most {group['highest_kappa']:.2f}",
        )
    yield from map(_model_headline, _records(models.sort_values("accuracy", ascending=False)))


def _model_headline(model: Mapping[str, Any]) -> Headline:
    method, kappa = model["answered_by"], model["kappa_with_humans"]
    return Headline(
        label=model["name"],
        value=f"{model['accuracy']:.1%}",
        detail=details(
            f"accuracy, by {method}" if method else "accuracy",
            "" if kappa is None else f"kappa with people {kappa:z.3f}",
            "" if (bias := model.get("shape_bias")) is None else f"shape bias {bias:.1%}",
        ),
    )


def _noted[Shown: (Table, Plot)](shown: Mapping[str, Shown], note: str) -> dict[str, Shown]:
    """The tables or figures, with the note under each that shows the models' accuracy."""
    sentence = f"Answers of {note}, fitted on other objects of this set."
    return {
        name: replace(one, caption=f"{one.caption} {sentence}".strip())
        if note and name in _SHOW_ACCURACY
        else one
        for name, one in shown.items()
    }


def _tables(found: Findings) -> dict[str, Table]:
    effects, nothing = found.regression.effects, pd.DataFrame()
    return {
        "observers": Table(
            title="Observers",
            frame=found.observers,
            caption="Kappa is the mean error consistency with the (other) people, and "
            "highest_kappa the most that the accuracies allow. Intervals are 95%, over objects.",
        ),
        "consistency_groups": Table(
            title="Error consistency by group",
            frame=found.agreement.groups,
            caption="Means over pairs of observers. A cell is one pair in one condition.",
        ),
        "axes": Table(
            title="People against models, by axis",
            frame=found.curves.axes.dropna(subset="gap"),
            caption="The gap is people's accuracy less the models', with its 95% interval over "
            "objects and people. curve_r correlates the two mean curves, and needs three points "
            "that vary.",
        ),
        "curves": Table(
            title="Accuracy and response time at each point",
            frame=found.curves.points,
            caption="Means over observers, with standard errors. rt_s is the mean of people's "
            "medians on correct trials.",
        ),
        "regression": Table(
            title="Variance in the models' accuracy, by design",
            frame=nothing if effects is None else effects,
            caption="Alone: an F test against the constant model. Unique: a Type II F test "
            "against the other three. The two sizes enter as logarithms.",
        ),
        "regression_models": Table(
            title="Models in the regression",
            frame=nothing if effects is None else found.regression.models,
        ),
        "items": Table(
            title="Items, the largest differences between people and models first",
            frame=found.items,
            item_columns=("item",),
        ),
        "conditions": Table(title="Accuracy by observer and condition", frame=found.conditions),
        "consistency": Table(title="Error consistency by pair", frame=found.agreement.pairs),
        "confusions": Table(title="Responses to each category", frame=found.confusions),
        "model_trials": Table(
            title="The models' answers",
            frame=found.model_trials.filter(_MODEL_TRIALS),
            caption="This file can be given as trials to a later analysis.",
            item_columns=("item",),
        ),
    }


def _figures(found: Findings, stimuli: StimulusSet | None) -> dict[str, Plot]:
    points, chance = found.curves.points, found.chance
    against = BY_CONDITION if points["axis"].eq(BY_CONDITION).all() else "angle"
    width_in = max(6.4, 3.2 * points["axis"].nunique())
    names = found.observers["name"]
    marked = found.observers.assign(name=names.mask(found.read_outs, names + " (read-out)"))
    shown, plots = marked.iloc[found.agreement.panel], {}
    if len(points) > 1:
        plots["accuracy"] = Plot(
            title=f"Accuracy against {against}",
            draw=partial(
                figures.accuracy_curves, found.curves, found.observers, chance, found.read_out_note
            ),
            caption="Bands are the standard error over people or models; thin lines are single "
            "models.",
            size_in=(width_in, 3.6),
        )
    plots["observers"] = Plot(
        title="Each observer",
        draw=partial(figures.observer_intervals, shown, chance),
        caption="Bars are 95% intervals over objects.",
        size_in=(8, min(12, 1.4 + 0.17 * len(shown))),
    )
    if not np.isnan(found.agreement.matrix).all():
        plots["consistency"] = Plot(
            title="Error consistency",
            draw=partial(figures.consistency_matrix, found.agreement, shown),
            caption="Kappa within each condition, averaged. Grey cells have none. On the right are "
            "the groups' means with 95% intervals; a dash marks the highest that the accuracies "
            "allow.",
            size_in=(10, 6),
        )
    if found.regression.effects is not None:
        plots["regression"] = Plot(
            title="What makes a model robust",
            draw=partial(figures.variance_bars, found.regression.effects),
            caption=f"Variance explained in the accuracy of {len(found.regression.models)} "
            "models. An asterisk marks p < 0.05 in the F test, uncorrected.",
        )
    if len(found.confusions):
        side_in = figures.confusions_side_in(found.confusions, found.choices)
        plots["confusions"] = Plot(
            title="Confusions",
            draw=partial(figures.confusion_matrices, found.confusions, found.choices),
            caption="The share of each category's trials that got each response.",
            size_in=(0.8 + side_in * found.confusions["kind"].nunique(), side_in),
        )
    if len(points) > 1 and points["rt_s"].notna().any():
        plots["response_times"] = Plot(
            title=f"Response time against {against}",
            draw=partial(figures.response_times, points),
            caption="The mean of people's median times on correct trials, with its standard error.",
            size_in=(width_in, 3),
        )
    if stimuli is not None and found.items["difference"].abs().gt(0).any():
        plots["differences"] = Plot(
            title="Where people and models differ most",
            draw=partial(figures.differing_items, found.items, stimuli),
            caption="Under each picture: its category, then people's and the models' accuracy.",
            size_in=(9.6, 3.9),
        )
    return plots
