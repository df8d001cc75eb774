"""Augmenting an image classifier with symmetry scores (section 3.2.2), and applying the result."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import special

from popout_analysis.models.interface import Features, ModelError
from popout_analysis.models.networks import Network
from popout_analysis.models.symmetry.patches import Viewing
from popout_analysis.models.symmetry.scores import measure
from popout_analysis.parts import Part
from popout_analysis.provenance import image_hashes, stamped
from popout_analysis.result import Result, joined
from popout_analysis.stats.arrays import Floats
from popout_analysis.steps import Steps
from popout_analysis.symmetry.augmentation import Augmentation, balanced
from popout_analysis.symmetry.discriminants import Examples
from popout_analysis.symmetry.fitted import FILE_NAME, Fitted, Reading
from popout_analysis.symmetry.labels import Labels, labels_of
from popout_analysis.symmetry.score_options import ClassifierOptions
from popout_analysis.symmetry.units import network_of
from popout_stimuli.errors import InputError
from popout_stimuli.images import colour_hex, parse_colour
from popout_stimuli.mentions import mention
from popout_stimuli.sets import StimulusSet


@dataclass(frozen=True)
class _Observed:
    labels: Labels
    output: Features
    scores: Floats

    def examples(self, category: str, rng: np.random.Generator) -> Examples:
        """The category's images, and as many of the others. Blank images have no scores."""
        usable = np.flatnonzero(~np.isnan(self.scores).any(axis=1))
        positive = (np.array(self.labels.names) == category)[self.labels.category]
        rows = usable[balanced(positive[usable], rng)]
        output = self.output[rows].astype(float)
        return Examples(output, self.scores[rows], positive[rows], self.labels.group[rows])


def augment_classifier(
    model: str | Network,
    images: StimulusSet,
    options: ClassifierOptions | None = None,
    *,
    test: StimulusSet | None = None,
    steps: Steps | None = None,
) -> Result:
    """Fit and test each category's three discriminants: on `test`, or else by cross-validation.

    The result's `files` hold the classifier that was fitted to all of `images`.
    """
    network, options, steps = network_of(model), options or ClassifierOptions(), steps or Steps()
    labels, viewing = labels_of(images, versions=test is None), options.viewing(images)
    warnings: list[str] = []
    background = viewing.background or images.background
    if test is not None:
        test, warnings = _unseen(test, images)
    logits = options.output == "logits" or (options.output == "auto" and network.knows_imagenet)
    reading = Reading(
        model=network.name,
        output="logits" if logits else "penultimate",
        weights_sha256=network.provenance["weights_sha256"],
        background=colour_hex(background),
    )
    seen = _Observed(labels, *_observe(network, reading, viewing, images, steps))
    unseen = test and _Observed(labels_of(test), *_observe(network, reading, viewing, test, steps))
    found, rng = Augmentation(options), np.random.default_rng(options.seed)
    for done, name in enumerate(labels.names):
        steps.progress(done / len(labels.names), f"Fitting {name}")
        found.add(
            name, seen.examples(name, rng), unseen.examples(name, rng) if unseen else None, rng
        )
    if blank := sum(int(np.isnan(one.scores[:, 0]).sum()) for one in (seen, unseen) if one):
        warnings.append(f"{blank:,} blank images have no symmetry scores, and were left out.")
    own = Part(
        summary={
            "model": network.name,
            "output": reading.output,
            "images": len(images),
            "tested_on": f"{len(test):,} other images" if test else "held-out folds",
        },
        warnings=tuple(warnings),
        provenance={"models": {network.name: network.provenance}, "background": reading.background},
    )
    result = joined(f"Augmenting {network.name} with symmetry", own, found.result())
    fitted = Fitted(stacks=found.stacks, viewing=viewing, reading=reading)
    result = replace(result, files={FILE_NAME: fitted.to_bytes()})
    return stamped(
        result, "symmetry classifier", options, image_hashes(images=images, test_images=test)
    )


def classify(
    fitted: Fitted,
    images: StimulusSet,
    model: str | Network | None = None,
    steps: Steps | None = None,
) -> pd.DataFrame:
    """Each image's likeliest `category`, and each category's posterior against all the others.

    `model` stands in for the saved name, as when a checkpoint has moved. A blank image has neither.
    """
    if fitted.reading is None:
        raise InputError(f"That file augments a detector, so it needs {mention('detections')}.")
    network = network_of(model or fitted.reading.model)
    if network.provenance["weights_sha256"] != fitted.reading.weights_sha256:
        raise ModelError(f'"{network.name}" has other weights than the classifier was fitted with.')
    output, scores = _observe(network, fitted.reading, fitted.viewing, images, steps or Steps())
    odds, names = fitted.log_odds(output.astype(float), scores), np.array(list(fitted.stacks))
    best = np.where(np.isnan(odds[:, 0]), "", names[odds.argmax(axis=1)])
    posteriors = pd.DataFrame(special.expit(odds), columns=[f"p_{name}" for name in names])
    return pd.DataFrame({"item": images.names, "category": best}).join(posteriors)


def _observe(
    network: Network, reading: Reading, viewing: Viewing, images: StimulusSet, steps: Steps
) -> tuple[Features, Floats]:
    images = images.with_background(parse_colour(reading.background))
    scores = measure(images, viewing, progress=steps.progress).values
    steps.progress(0, f"Running {network.name}")
    if reading.output == "penultimate":
        return network.features(images), scores
    if network.knows_imagenet:
        return network.logits(images), scores
    return network.head(network.features(images)), scores


def _unseen(test: StimulusSet, images: StimulusSet) -> tuple[StimulusSet, list[str]]:
    """The test images that are not copies of training images."""
    known = set(images.map(images.digest))
    names = [name for name in test.names if test.digest(name) not in known]
    if not names:
        raise InputError("Every test image is also a training image.")
    copies = len(test) - len(names)
    warning = f"{copies:,} test images are copies of training images, and were left out."
    return test.select(names), [warning] if copies else []
