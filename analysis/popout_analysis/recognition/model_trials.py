"""Running the models that were asked for, so that they join the observers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from popout_analysis.analysis import Dataset
from popout_analysis.models.interface import Features, Model, ModelError
from popout_analysis.models.lookup import expand_groups, load_model, networks_among
from popout_analysis.models.runs import run_each
from popout_analysis.models.tables import TableModel
from popout_analysis.parts import Part
from popout_analysis.recognition import choices, classify
from popout_analysis.recognition.answers import VIEW
from popout_analysis.recognition.options import RecognitionOptions
from popout_analysis.stats.arrays import Floats
from popout_analysis.steps import Steps, StepValue
from popout_stimuli.mentions import mention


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


def questions_of(views: pd.DataFrame, trials: pd.DataFrame) -> pd.DataFrame:
    """What a model is asked: each view, once with each set of choices that it was offered with."""
    if "choices" not in trials:
        return views
    offered = trials[[*VIEW, "choices"]].drop_duplicates().sort_values("choices")
    return views.merge(offered, on=VIEW)


def run_models(
    dataset: Dataset,
    questions: pd.DataFrame,
    categories: Sequence[str],
    options: RecognitionOptions,
    steps: Steps,
) -> ModelTrials:
    """Each model's trial on each question."""
    found, names = ModelTrials(), expand_groups(options.models)
    if names and (questions["category"] == "").any():
        found.errors.append("No model was run, because that needs each item's category.")
        return found
    seeing = [name for name in names if name not in dataset.tables]
    if seeing and dataset.stimuli is None:
        names, seeing = [name for name in names if name not in seeing], []
        which = "No model but the tables" if names else "No model"
        found.errors.append(f"{which} was run, because that needs images, and there are none.")
    taken = set(dataset.trials["observer"].unique()) if names and len(dataset.trials) else set()

    def answer(name: str) -> StepValue:
        if name in taken:
            raise ModelError(
                f'The trials already have an observer called "{name}". Ask for the model by '
                'another of its names, such as "resnet50.tv_in1k" for "resnet50".'
            )
        items = questions.drop_duplicates("item")
        scores, provenance = _scores(name, dataset, items, categories, options)
        place = pd.Index(items["item"]).get_indexer(pd.Index(questions["item"]))
        offered = choices.as_mask(list(questions.get("choices", [""] * len(place))), categories)
        answers = classify.best_choices(scores[place], offered)
        if (answers == classify.UNANSWERED).all():
            raise ModelError(
                f'The model "{name}" needs a linear read-out, which is fitted on other objects '
                "than it is tested on. That takes two categories, two objects in one, and images "
                "of each choice. An ImageNet classifier can answer by itself, with "
                f"{mention('classes')}."
            )
        return {"answers": answers, "provenance": provenance}

    for name, step in run_each(names, answer, steps, (0, 0.9), networks_among(seeing)):
        if "error" in step:
            found.errors.append(step["error"])
            continue
        answers = np.asarray(step["answers"])
        trials = questions.assign(
            observer=name, kind="model", response=np.array(categories)[answers]
        )
        trials["answered_by"] = step["provenance"]["answers"]
        found.trials.append(trials[answers != classify.UNANSWERED])
        found.provenance[name] = step["provenance"]
        if len(skipped := questions[answers == classify.UNANSWERED]):
            found.warnings.append(
                f"{name} was not tested on {len(skipped):,} items, of "
                f"{', '.join(sorted(set(skipped['category'])))}: its read-out had no other object "
                "of the category or of a choice to learn from, or the image gave it no features."
            )
    return found


def _scores(
    name: str,
    dataset: Dataset,
    items: pd.DataFrame,
    categories: Sequence[str],
    options: RecognitionOptions,
) -> tuple[Floats, dict[str, str]]:
    """The model's scores [item, category], and its provenance."""
    model: Model | TableModel
    stimuli = dataset.stimuli and dataset.stimuli.select(items["item"])
    objects_of = partial(
        classify.objects_of, items, stimuli, name, distinct=options.distinct_images
    )
    if name in dataset.tables:
        model = dataset.tables[name]
        features = _required(model.features(items["item"].tolist()), name)
        objects = objects_of()
    else:
        assert stimuli is not None
        model = load_model(name, prompts=options.prompts)
        if own := classify.own_scores(model, stimuli, categories, options):
            return own[0], {**model.provenance, "answers": own[1]}
        objects = objects_of()  # first, as it may refuse, and the features take long
        features = _required(model.features(stimuli), name)
    labels = pd.Index(categories).get_indexer(pd.Index(items["category"]))
    rng = np.random.default_rng(options.seed)
    scores = classify.read_out(features, labels, objects, len(categories), rng)
    return scores, {**model.provenance, "answers": classify.READ_OUT}


def _required(features: Features | None, model: str) -> Features:
    if features is None:
        raise ModelError(f'The model "{model}" gives only distances, and cannot classify.')
    return features
