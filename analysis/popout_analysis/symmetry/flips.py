"""Whether mirror augmentation is what gives a network its symmetry advantage (section 4.1)."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from popout_analysis.models.interface import ModelError
from popout_analysis.models.networks import SHORT_NAMES, Network
from popout_analysis.provenance import image_hashes, stamped
from popout_analysis.result import Headline, Part, Plot, Result, Table, joined
from popout_analysis.steps import Steps
from popout_analysis.symmetry import figures
from popout_analysis.symmetry.advantage import Objects
from popout_analysis.symmetry.comparison import Comparison
from popout_analysis.symmetry.labels import labels_of
from popout_analysis.symmetry.options import ContrastOptions, TrainingOptions
from popout_analysis.symmetry.sources import Source
from popout_stimuli.errors import InputError
from popout_stimuli.mentions import mention
from popout_stimuli.sets import StimulusSet

WITH, WITHOUT = "with flips", "without flips"
PRETRAINED = "pretrained"


def compare_flips(
    architecture: str,
    images: StimulusSet | None,
    folder: Path,
    training: TrainingOptions | None = None,
    options: ContrastOptions | None = None,
    *,
    with_flips: str | Path | None = None,
    without_flips: str | Path | None = None,
    objects: StimulusSet | None = None,
    steps: Steps | None = None,
) -> Result:
    """Train the architecture twice on labelled `images`, and compare the two advantages.

    Checkpoints are kept in `folder`, and a second call carries on from them. `with_flips` and
    `without_flips` each name a checkpoint, or "pretrained", to stand in for that run.
    """
    training, options = training or TrainingOptions(), options or ContrastOptions()
    shown, steps = Objects.of(objects, options), steps or Steps()
    given = {WITH: with_flips, WITHOUT: without_flips}
    sources, provenance, history = {}, {}, []
    # Given checkpoints come first, so that a bad one is named before hours of training.
    for name in sorted(given, key=lambda name: given[name] is None):
        if (weights := given[name]) is None:
            weights = folder / f"{name.replace(' ', '_')}.safetensors"
            epochs = _trained(architecture, images, training, name, weights, steps)
            history += [{"network": name, **epoch} for epoch in epochs]
        steps.progress(1, f"Showing the objects to the network {name}")
        model = architecture if weights == PRETRAINED else f"{architecture}:{weights}"
        network = Network(model, all_layers=False)
        found = network.distances(shown.stimuli, shown.pairs, options.metric)
        sources[name] = Source(name=name, distances=found.layers[found.headline])
        provenance[name] = network.provenance
    comparison = Comparison.of(shown.design, shown.pairs, [sources[n] for n in given], options)
    notes = Part(
        summary={"architecture": architecture},
        warnings=(
            "Each network is one training run. The intervals are over objects, and say nothing of "
            "how another seed would come out.",
        ),
        provenance={
            "models": provenance,
            **({"training": training.model_dump()} if history else {}),
        },
    )
    result = joined(
        f"{architecture} with and without flips",
        comparison.result(shown.stimuli),
        comparison.between(0, 1, "with_less_without", "With less without flips"),
        _learning(pd.DataFrame(history)),
        notes,
    )
    result = replace(result, stimuli=shown.stimuli)
    return stamped(
        result, "symmetry flips", options, image_hashes(images=images, objects=shown.stimuli)
    )


def _trained(
    architecture: str,
    images: StimulusSet | None,
    options: TrainingOptions,
    name: str,
    path: Path,
    steps: Steps,
) -> list[dict[str, float]]:
    import timm

    from popout_analysis.symmetry.training import train

    if images is None:
        option = mention(name.replace(" ", "_"))
        raise InputError(f"Give images to train on, or a checkpoint with {option}.")
    known = SHORT_NAMES.get(architecture.lower(), architecture)
    if ":" in known or not timm.is_model(known):
        raise ModelError(f'timm has no architecture "{architecture}".')
    labels = labels_of(images)
    path.parent.mkdir(parents=True, exist_ok=True)
    flips = name == WITH
    return train(known, images, labels, options, flips=flips, path=path, progress=steps.progress)


def _learning(history: pd.DataFrame) -> Part:
    if history.empty:
        return Part(summary={"training": []})
    last = history.groupby("network", sort=False).tail(1).to_dict("records")
    return Part(
        summary={"training": last},
        headlines=tuple(
            Headline(label=f"Held-out accuracy {row['network']}", value=f"{row['accuracy']:.1%}")
            for row in last
        ),
        tables={"training": Table(title="Training", frame=history)},
        figures={
            "training": Plot(
                title="Training",
                caption="A tenth of the images is held out, with all views of an object together.",
                draw=partial(figures.learning, history),
                size_in=(7.0, 3.0),
            )
        },
    )
