"""The recognition analysis, from trials and images to a result."""

import numpy as np
import pandas as pd

from popout_analysis.analysis import Analysis, Dataset, Steps
from popout_analysis.factors import columns
from popout_analysis.parts import Part, merged
from popout_analysis.recognition import (
    accuracy,
    cells,
    choices,
    mistakes,
    robustness,
    selection,
    shape_bias,
)
from popout_analysis.recognition.agreement import Agreement, agreement
from popout_analysis.recognition.answers import Answers, Counts, tabulate, views_of
from popout_analysis.recognition.by_factors import by_factors
from popout_analysis.recognition.model_trials import ModelTrials, questions_of, run_models
from popout_analysis.recognition.options import RecognitionOptions
from popout_analysis.recognition.presentation import TITLE, Findings, present
from popout_analysis.recognition.resampling import MIN_OBJECTS, view_weights
from popout_analysis.result import Result, joined
from popout_analysis.stats.arrays import Bools
from popout_stimuli.errors import InputError


def run(dataset: Dataset, options: RecognitionOptions, steps: Steps) -> Result:
    """Compare the observers in the trials with each other, and with the models asked for."""
    if dataset.trials.empty and not options.models:
        raise InputError("There are no trials. Give some, or images and a model to run on them.")
    factors = columns.factor_names(dataset, options.by, cells.RESERVED)
    named = [*factors, *filter(None, [options.group])]
    trials, left_out, fast = selection.counted_trials(dataset, options, named)
    used = Part(summary={"factors": factors, "columns_used": [*named, "texture"]})
    views = views_of(selection.image_views(dataset) if dataset.trials.empty else trials)
    if views.empty:
        reason = "Every trial is practice, spoiled or too fast, so there is nothing to analyse."
        return joined(TITLE, _nothing(left_out), used, fast.notes(), Part(warnings=(reason,)))
    categories = selection.categories_of(trials, views, options.categories)
    conditions = views["condition"].unique().tolist()
    excluded = selection.excluded_conditions(conditions, options.exclude_conditions)
    if (unwanted := trials["condition"].isin(excluded)).any():
        left_out["excluded condition"] = int(unwanted.sum())
    trials, views = trials[~unwanted], views[~views["condition"].isin(excluded)]

    models = ModelTrials()
    if options.models:
        models = run_models(dataset, questions_of(views, trials), categories, options, steps)
    answered = (selection.with_item_columns(one, dataset, named) for one in models.trials)
    trials = pd.concat([trials, *answered], ignore_index=True)
    if trials.empty:
        return joined(TITLE, _nothing(left_out), used, fast.notes(), models.notes())
    trials["correct"] = selection.correct(trials)
    trials["chance"] = choices.chance_of(trials, categories)

    steps.progress(0.9, "Comparing observers")
    findings, further = _findings(trials, models, categories, factors, options)
    counts = Part(summary={"excluded_conditions": excluded, "left_out": left_out})
    shown = present(findings, further, dataset.stimuli)
    return joined(TITLE, fast.notes(), models.notes(), shown, used, counts)


def _findings(
    trials: pd.DataFrame,
    models: ModelTrials,
    categories: list[str],
    factors: list[str],
    options: RecognitionOptions,
) -> tuple[Findings, Part]:
    """What every study gets, and what this one's factors and textures add."""
    answers, rng = tabulate(trials), np.random.default_rng(options.seed)
    weights = view_weights(answers, options.resamples, rng)
    groups = cells.groups_of(trials, answers.observers, options.group)
    consistency, further = _by_cell(trials, answers, weights, groups, factors, options, rng)
    curves = accuracy.curves(answers, trials, accuracy.Gap(answers, weights, rng))
    regression = robustness.regression(
        answers, models.provenance, wanted="catalogue" in options.models
    )
    observers = accuracy.observer_accuracy(answers, weights).join(consistency.with_humans)
    methods = trials[trials["answered_by"] != ""].groupby("observer")["answered_by"].first()
    observers.insert(2, "answered_by", observers["name"].map(methods))
    if options.group:
        observers.insert(2, "group", np.array(list(groups))[np.argmax(list(groups.values()), 0)])
    if bias := shape_bias.shape_bias(answers, trials, categories, weights):
        observers = observers.join(bias.observers)
        further = merged(shape_bias.present(bias, observers, groups), further)
    warnings = [*choices.stray_responses(trials), *consistency.warnings, *regression.warnings]
    if not len(weights):
        warnings.append(
            f"There are too few items for intervals: resampling needs {MIN_OBJECTS} objects, "
            f"not {answers.object_count}."
        )
    by_people, chance = answers.human[answers.cells // len(answers.views)], trials["chance"]
    findings = Findings(
        choices=categories,
        chance=round(float((chance[by_people] if by_people.any() else chance).mean()), 12),
        observers=observers.assign(curve_r_with_humans=curves.r_with_humans),
        conditions=accuracy.by_condition(answers).merge(observers[["name", "answered_by"]]),
        curves=curves,
        agreement=consistency,
        regression=regression,
        confusions=mistakes.confusions(trials),
        items=mistakes.item_differences(answers),
        model_trials=trials[trials["observer"].isin(list(models.provenance))],
        warnings=tuple(warnings),
    )
    return findings, further


def _by_cell(
    trials: pd.DataFrame,
    answers: Answers,
    weights: Counts,
    groups: dict[str, Bools],
    factors: list[str],
    options: RecognitionOptions,
    rng: np.random.Generator,
) -> tuple[Agreement, Part]:
    """Error consistency within each condition and cell, and the cells' own findings."""
    if not (factors or options.group):
        return agreement(answers, weights, rng), Part()
    trials = cells.spread(trials, factors) if factors else trials
    found, combination = cells.cells_of(trials, answers.observers, groups, factors)
    if factors:
        cell = pd.factorize(pd.factorize(trials["condition"])[0] * len(found.levels) + combination)
        names = pd.array([str(number) for number in range(len(cell[1]))], dtype="str")
        answers = tabulate(trials.assign(condition=names.take(cell[0])))
        weights = view_weights(answers, options.resamples, rng)
    return agreement(answers, weights, rng), by_factors(found, options.resamples, rng)


def _nothing(left_out: dict[str, int]) -> Part:
    nothing: dict[str, object] = {"participants": 0, "trials": 0, "human_kappa": None}
    return Part(summary={**nothing, "observers": [], "left_out": left_out})


ANALYSIS = Analysis(
    name="recognition",
    title=TITLE,
    description="Accuracy and error consistency of people and models, by condition, angle or any "
    "factors.",
    paradigm="recognition",
    options=RecognitionOptions,
    run=run,
)
