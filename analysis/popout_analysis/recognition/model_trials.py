"""Running the models that were asked for, so that they join the observers."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from popout_analysis.models.interface import ModelError
from popout_analysis.models.lookup import expand_groups, load_model, networks_among
from popout_analysis.models.runs import run_each
from popout_analysis.parts import Part
from popout_analysis.recognition.classify import UNANSWERED, classify
from popout_analysis.recognition.options import RecognitionOptions
from popout_analysis.steps import Steps, StepValue
from popout_stimuli.sets import StimulusSet


@dataclass
class ModelTrials:
    """The models' answers as trials, and what became of each model."""

    trials: list[pd.DataFrame] = field(default_factory=list)
    provenance: dict[str, dict[str, str]] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def notes(self) -> Part:
        return Part(
            warnings=tuple(self.warnings),
            errors=tuple(self.errors),
            provenance={"models": self.provenance},
        )


def run_models(
    stimuli: StimulusSet,
    views: pd.DataFrame,
    choices: Sequence[str],
    taken: set[str],
    options: RecognitionOptions,
    steps: Steps,
) -> ModelTrials:
    """Each model's trial on each view. `taken` holds the names of the observers in the data."""
    items = views.drop_duplicates("item")
    stimuli = stimuli.select(items["item"])
    position = pd.Index(items["item"]).get_indexer(pd.Index(views["item"]))

    def answer(name: str) -> StepValue:
        if name in taken:
            raise ModelError(
                f'The trials already have an observer called "{name}". Ask for the model by '
                'another of its names, such as "resnet50.tv_in1k" for "resnet50".'
            )
        return classify(load_model(name), stimuli, items, choices, options)

    found, names = ModelTrials(), expand_groups(options.models)
    for name, step in run_each(names, answer, steps, (0, 0.9), networks_among(names)):
        if "error" in step:
            found.errors.append(step["error"])
            continue
        answers = np.asarray(step["answers"])[position]
        trials = views.assign(observer=name, kind="model", response=np.array(choices)[answers])
        trials["answered_by"] = step["provenance"]["answers"]
        found.trials.append(trials[answers != UNANSWERED])
        found.provenance[name] = step["provenance"]
        if len(skipped := views[answers == UNANSWERED]):
            found.warnings.append(
                f"{name} was not tested on {len(skipped):,} items, of "
                f"{', '.join(sorted(set(skipped['category'])))}: its read-out had no other object "
                "of the category to learn from, or the image gave it no features."
            )
    return found
