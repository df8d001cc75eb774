"""A model's answers: from its ImageNet classifier, or from a read-out fitted on other objects."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from popout_analysis.models.interface import Features, Model, ModelError
from popout_analysis.models.networks import Network
from popout_analysis.recognition.answers import object_numbers
from popout_analysis.recognition.categories import IMAGENET_CLASSES
from popout_analysis.recognition.options import RecognitionOptions
from popout_analysis.stats.arrays import Ints
from popout_analysis.stats.graphs import connected
from popout_analysis.steps import StepValue
from popout_stimuli.sets import StimulusSet

FOLDS = 5
UNANSWERED = -1
OWN_CLASSIFIER, READ_OUT = "ImageNet classifier", "linear read-out"


def classify(
    model: Model,
    stimuli: StimulusSet,
    items: pd.DataFrame,
    choices: Sequence[str],
    options: RecognitionOptions,
) -> StepValue:
    """The index in `choices` of the answer to each of `items`, in the order of `stimuli`."""
    imagenet = options.readout == "auto" and all(
        name.casefold() in IMAGENET_CLASSES for name in choices
    )
    if imagenet and isinstance(model, Network) and model.knows_imagenet:
        answers, method = imagenet_answers(model.logits(stimuli), choices), OWN_CLASSIFIER
    else:
        objects = _objects(items, stimuli, model.name, distinct=options.distinct_images)
        features = model.features(stimuli)
        if features is None:
            raise ModelError(f'The model "{model.name}" gives only distances, and cannot classify.')
        labels = pd.Index(choices).get_indexer(pd.Index(items["category"]))
        answers, method = (
            read_out(features, labels, objects, np.random.default_rng(options.seed)),
            READ_OUT,
        )
        if (answers == UNANSWERED).all():
            raise ModelError(
                f'The model "{model.name}" needs a linear read-out, which is fitted on other '
                "objects than it is tested on. That takes two categories, and two objects in one."
            )
    return {"answers": answers, "provenance": {**model.provenance, "answers": method}}


def imagenet_answers(logits: Features, choices: Sequence[str]) -> Ints:
    """The choice whose ImageNet classes have the highest mean probability.

    The mean, because the sum would favour "dog", which has 109 classes, over "knife" with one.
    """
    # The softmax's denominator is the same for every choice, so it is left out.
    odds = np.exp(logits.astype(float) - logits.max(axis=1, keepdims=True))
    means = [odds[:, IMAGENET_CLASSES[name.casefold()]].mean(axis=1) for name in choices]
    return np.asarray(np.argmax(means, axis=0))


def read_out(features: Features, labels: Ints, objects: Ints, rng: np.random.Generator) -> Ints:
    """Each image's label, as predicted by a ridge classifier that never saw the image's object.

    An object that is the only one in its category could never be named, so it gets no answer.
    """
    from sklearn.linear_model import RidgeClassifier
    from sklearn.preprocessing import StandardScaler

    usable = np.isfinite(features).all(axis=1)
    fold_of = np.full(objects.max() + 1, UNANSWERED)
    for label in np.unique(labels[usable]):
        own = rng.permutation(np.unique(objects[usable & (labels == label)]))
        if len(own) > 1:
            fold_of[own] = (rng.integers(FOLDS) + np.arange(len(own))) % FOLDS
    answers = np.full(len(labels), UNANSWERED)
    for fold in range(FOLDS):
        test = usable & (fold_of[objects] == fold)
        train = usable & ~test
        if test.any() and len(np.unique(labels[train])) > 1:
            scaler = StandardScaler().fit(features[train])
            # On standardised features, this penalty is the same for a narrow or a wide layer.
            ridge = RidgeClassifier(alpha=features.shape[1], class_weight="balanced")
            ridge.fit(scaler.transform(features[train].astype(float)), labels[train])
            answers[test] = ridge.predict(scaler.transform(features[test].astype(float)))
    return answers


def _objects(items: pd.DataFrame, stimuli: StimulusSet, model: str, *, distinct: bool) -> Ints:
    """Each item's object. It is never guessed: no likeness finds every version of a picture."""
    unnamed = items[items["object"] == ""]
    if len(unnamed) and (unnamed["angle"].notna().any() or not distinct):
        otherwise = ", or give --distinct-images if each image shows an object of its own"
        raise ModelError(
            f'The model "{model}" needs a linear read-out, which must not be tested on another '
            f'view or version of a picture that it was fitted on. "{unnamed["item"].iloc[0]}" has '
            'no object. Name it in an "object" column of the trials or of items.csv'
            f"{'' if unnamed['angle'].notna().any() else otherwise}."
        )
    # Copies of one file are one object, whatever they are called.
    objects = object_numbers(items)
    files = pd.DataFrame({"category": items["category"].to_numpy(), "object": objects})
    files["digest"] = [stimuli.digest(name) for name in stimuli.names]
    first = files.groupby(["category", "digest"])["object"].transform("first")
    return connected(np.column_stack([objects, first]), len(items))[objects]
