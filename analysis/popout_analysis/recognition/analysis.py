"""The recognition analysis, from trials and images to a result."""

import numpy as np
import pandas as pd

from popout_analysis.analysis import Analysis, Dataset, Steps
from popout_analysis.parts import Part
from popout_analysis.recognition import accuracy, mistakes, robustness, selection
from popout_analysis.recognition.agreement import agreement
from popout_analysis.recognition.answers import tabulate, views_of
from popout_analysis.recognition.model_trials import ModelTrials, run_models
from popout_analysis.recognition.options import RecognitionOptions
from popout_analysis.recognition.presentation import TITLE, Findings, present
from popout_analysis.recognition.resampling import MIN_OBJECTS, view_weights
from popout_analysis.result import Result, joined
from popout_stimuli.errors import InputError


def run(dataset: Dataset, options: RecognitionOptions, steps: Steps) -> Result:
    """Compare the observers in the trials with each other, and with the models asked for."""
    trials, left_out, fast = selection.counted_trials(dataset, options)
    if dataset.trials.empty and not options.models:
        raise InputError("There are no trials. Give some, or images and a model to run on them.")
    views = views_of(selection.image_views(dataset) if dataset.trials.empty else trials)
    if views.empty:
        reason = "Every trial is practice, spoiled or too fast, so there is nothing to analyse."
        return joined(TITLE, _nothing(left_out), fast.notes(), Part(warnings=(reason,)))
    choices = selection.choices_of(trials, views, options.categories)
    conditions = views["condition"].unique().tolist()
    excluded = selection.excluded_conditions(conditions, options.exclude_conditions)
    if (unwanted := trials["condition"].isin(excluded)).any():
        left_out["excluded condition"] = int(unwanted.sum())
    trials, views = trials[~unwanted], views[~views["condition"].isin(excluded)]

    models = ModelTrials()
    if options.models and dataset.stimuli is not None:
        taken = set(dataset.trials["observer"].unique()) if len(dataset.trials) else set()
        models = run_models(dataset.stimuli, views, choices, taken, options, steps)
    elif options.models:
        models.errors.append("No model was run, because that needs the images (--images).")
    trials = pd.concat([trials, *models.trials], ignore_index=True)
    if trials.empty:
        return joined(TITLE, _nothing(left_out), fast.notes(), models.notes())
    trials["correct"] = trials["response"] == trials["category"]

    steps.progress(0.9, "Comparing observers")
    findings = _findings(trials, models, choices, options)
    counts = Part(summary={"excluded_conditions": excluded, "left_out": left_out})
    return joined(TITLE, fast.notes(), models.notes(), present(findings, dataset.stimuli), counts)


def _findings(
    trials: pd.DataFrame, models: ModelTrials, choices: list[str], options: RecognitionOptions
) -> Findings:
    answers, rng = tabulate(trials), np.random.default_rng(options.seed)
    weights = view_weights(answers, options.resamples, rng)
    consistency = agreement(answers, weights, rng)
    curves = accuracy.curves(answers, trials, accuracy.Gap(answers, weights, rng))
    regression = robustness.regression(
        answers, models.provenance, wanted="catalogue" in options.models
    )
    observers = accuracy.observer_accuracy(answers, weights).join(consistency.with_humans)
    methods = trials[trials["answered_by"] != ""].groupby("observer")["answered_by"].first()
    observers.insert(2, "answered_by", observers["name"].map(methods))
    warnings = [*consistency.warnings, *regression.warnings]
    if not len(weights):
        warnings.append(
            f"There are too few items for intervals: resampling needs {MIN_OBJECTS} objects, "
            f"not {answers.object_count}."
        )
    return Findings(
        choices=choices,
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


def _nothing(left_out: dict[str, int]) -> Part:
    nothing: dict[str, object] = {"participants": 0, "trials": 0, "human_kappa": None}
    return Part(summary={**nothing, "observers": [], "left_out": left_out})


ANALYSIS = Analysis(
    name="recognition",
    title=TITLE,
    description="Accuracy and error consistency of people and models, by condition or angle.",
    paradigm="recognition",
    options=RecognitionOptions,
    run=run,
)
