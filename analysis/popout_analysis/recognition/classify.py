"""A model's answers: from its own classifier, or from a read-out fitted on other objects."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, runtime_checkable

import numpy as np
import pandas as pd

from popout_analysis.models.interface import Features, Model, ModelError
from popout_analysis.models.networks import Network
from popout_analysis.models.networks.catalogue import facts_of
from popout_analysis.recognition.answers import object_numbers
from popout_analysis.recognition.categories import IMAGENET_CLASSES
from popout_analysis.recognition.options import RecognitionOptions
from popout_analysis.stats.arrays import Bools, Floats, Ints
from popout_analysis.stats.graphs import connected
from popout_stimuli.sets import StimulusSet

FOLDS = 5
UNANSWERED = -1
IMAGENET, OWN_CLASSIFIER, READ_OUT = "ImageNet classifier", "own classifier", "linear read-out"
_IMAGENET_OUTPUTS = 1000


@runtime_checkable
class Chooser(Protocol):
    """A model that can judge any categories by their names."""

    answered_by: str

    def category_scores(self, stimuli: StimulusSet, categories: Sequence[str]) -> Floats:
        """[image, category], where higher is likelier."""


def own_scores(
    model: Model, stimuli: StimulusSet, categories: Sequence[str], options: RecognitionOptions
) -> tuple[Floats, str] | None:
    """The model's scores [image, category] and how it gave them; None if it needs a read-out."""
    if options.readout == "always":
        return None
    if isinstance(model, Chooser):
        return model.category_scores(stimuli, categories), model.answered_by
    if not isinstance(model, Network):
        return None
    names = options.class_names
    users_own = names and not facts_of(model.name)
    if users_own and (len(names) == _IMAGENET_OUTPUTS or not model.knows_imagenet):
        outputs = model.outputs(stimuli)
        if outputs.shape[1] != len(names):
            raise ModelError(
                f'The model "{model.name}" has {outputs.shape[1]:,} outputs, and {len(names):,} '
                "class names were given. Give one for each output, in order."
            )
        classes = _classes((name, number) for number, name in enumerate(names))
        _require(classes, categories, model.name, "the class names")
        return class_scores(outputs, categories, classes), OWN_CLASSIFIER
    classes = IMAGENET_CLASSES | _classes(options.classes)
    if (
        options.classes or all(n.casefold() in classes for n in categories)
    ) and model.knows_imagenet:
        _require(classes, categories, model.name, "the table of classes")
        return class_scores(model.logits(stimuli), categories, classes), IMAGENET
    return None


def _classes(rows: Iterable[tuple[str, int]]) -> dict[str, tuple[int, ...]]:
    found = defaultdict(set)
    for category, index in rows:
        found[category.casefold()].add(index)
    return {category: tuple(sorted(indices)) for category, indices in found.items()}


def _require(
    classes: Mapping[str, object], categories: Sequence[str], model: str, place: str
) -> None:
    if absent := [name for name in categories if name.casefold() not in classes]:
        more = f", nor are {len(absent) - 1:,} other choices" if len(absent) > 1 else ""
        raise ModelError(
            f'The model "{model}" cannot answer: "{absent[0]}" is not in {place}{more}.'
        )


def class_scores(
    logits: Features,
    categories: Sequence[str],
    classes: Mapping[str, tuple[int, ...]] = IMAGENET_CLASSES,
) -> Floats:
    """[image, category], in proportion to the mean probability of the category's classes.

    The mean, because the sum would favour "dog", which has 109 classes, over "knife" with one.
    """
    # The softmax's denominator is the same for every category, so it is left out.
    odds = np.exp(logits.astype(float) - logits.max(axis=1, keepdims=True))
    return np.column_stack([odds[:, classes[name.casefold()]].mean(axis=1) for name in categories])


def best_choices(scores: Floats, offered: Bools) -> Ints:
    """The best category among those `offered` on each trial, or among all if none is marked.

    A score of NaN is a category that the model cannot name. A trial that offers one among a few
    goes unanswered, as the model would be right without looking.
    """
    unknown, restricted = np.isnan(scores), offered.any(axis=1, keepdims=True)
    best = np.where(unknown | (restricted & ~offered), -np.inf, scores).argmax(axis=1)
    return np.where(unknown.all(axis=1) | (unknown & offered).any(axis=1), UNANSWERED, best)


def read_out(
    features: Features, labels: Ints, objects: Ints, categories: int, rng: np.random.Generator
) -> Floats:
    """Scores [image, category] from a ridge classifier that never saw the image's object.

    An object that is the only one in its category could never be named, so it gets no scores.
    """
    from sklearn.linear_model import RidgeClassifier
    from sklearn.preprocessing import StandardScaler

    usable = np.isfinite(features).all(axis=1)
    fold_of = np.full(objects.max() + 1, UNANSWERED)
    for label in np.unique(labels[usable]):
        own = rng.permutation(np.unique(objects[usable & (labels == label)]))
        if len(own) > 1:
            fold_of[own] = (rng.integers(FOLDS) + np.arange(len(own))) % FOLDS
    scores = np.full((len(labels), categories), np.nan)
    for fold in range(FOLDS):
        test = usable & (fold_of[objects] == fold)
        train = usable & ~test
        if test.any() and len(np.unique(labels[train])) > 1:
            scaler = StandardScaler().fit(features[train])
            # On standardised features, this penalty is the same for a narrow or a wide layer.
            ridge = RidgeClassifier(alpha=features.shape[1], class_weight="balanced")
            ridge.fit(scaler.transform(features[train].astype(float)), labels[train])
            found = ridge.decision_function(scaler.transform(features[test].astype(float)))
            # Of two categories, it scores only the second.
            found = np.column_stack([-found, found]) if found.ndim == 1 else found
            scores[np.ix_(test, ridge.classes_)] = found
    return scores


def objects_of(
    items: pd.DataFrame, stimuli: StimulusSet | None, model: str, *, distinct: bool
) -> Ints:
    """Each item's object. It is never guessed: no likeness finds every version of a picture."""
    unnamed = items[items["object"] == ""]
    if len(unnamed) and (unnamed["angle"].notna().any() or not distinct):
        otherwise = ", or set the option distinct_images if each image shows an object of its own"
        raise ModelError(
            f'The model "{model}" needs a linear read-out, which must not be tested on another '
            f'view or version of a picture that it was fitted on. "{unnamed["item"].iloc[0]}" has '
            'no object. Name it in an "object" column of the trials or of items.csv'
            f"{'' if unnamed['angle'].notna().any() else otherwise}."
        )
    objects = object_numbers(items)
    if stimuli is None:
        return objects
    # Copies of one file are one object, whatever they are called.
    files = pd.DataFrame({"category": items["category"].to_numpy(), "object": objects})
    files["digest"] = [stimuli.digest(name) for name in stimuli.names]
    first = files.groupby(["category", "digest"])["object"].transform("first")
    return connected(np.column_stack([objects, first]), len(items))[objects]
