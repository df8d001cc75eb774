"""The units that matter for classification (equation 4), and how they treat symmetry (figure 7)."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import special

from popout_analysis.models.interface import Features, ModelError
from popout_analysis.models.metrics import pair_distances
from popout_analysis.models.networks import Network
from popout_analysis.parts import Headline, Part, Table
from popout_analysis.provenance import image_hashes, stamped
from popout_analysis.result import Result, joined
from popout_analysis.stats.arrays import Floats, Ints, known_mean
from popout_analysis.stats.inference import rank_sum_p
from popout_analysis.steps import Steps
from popout_analysis.symmetry import frequency
from popout_analysis.symmetry.advantage import Objects
from popout_analysis.symmetry.classes import Classes, Classified, correctly_classified, true_classes
from popout_analysis.symmetry.comparison import Comparison
from popout_analysis.symmetry.modulation import modulation_index
from popout_analysis.symmetry.options import ImportanceOptions
from popout_analysis.symmetry.sources import Source
from popout_analysis.symmetry.units import network_of
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet

Head = Callable[[Features], Features]


def importance(
    features: Floats, weights: Floats, logits: Floats, classes: Sequence[Classes]
) -> Floats:
    """The mean fall in the true class's probability when each unit's weights are zeroed.

    `weights` is [unit, class]. Removing unit i takes its response times row i off the logits, so
    no forward pass is needed. A category of several classes has the sum of their probabilities.
    """
    falls = np.zeros(len(weights))
    for response, own_logits, own in zip(features, logits, classes, strict=True):
        active = np.flatnonzero(response)
        without = special.softmax(own_logits - response[active, None] * weights[active], axis=1)
        falls[active] += special.softmax(own_logits)[list(own)].sum() - without[:, own].sum(axis=1)
    return falls / len(features)


def unit_importance(
    model: str | Network,
    images: StimulusSet,
    options: ImportanceOptions | None = None,
    *,
    objects: StimulusSet | None = None,
    head: Head | None = None,
    steps: Steps | None = None,
) -> Result:
    """Rank the penultimate units on labelled `images`, and compare the top and bottom ones.

    They are compared on their symmetry advantage for `objects` and on their frequency tuning.
    A network made from your own module needs `head`, from penultimate features to logits.
    """
    network, options, steps = network_of(model), options or ImportanceOptions(), steps or Steps()
    shown = Objects.of(objects, options)
    steps.progress(0.05, "Finding correctly classified images")
    chosen, falls = _ranked(network, head or network.head, images, options)
    order, size = np.argsort(-falls, kind="stable"), options.units
    groups = {f"the top {size}": order[:size], f"the bottom {size}": order[-size:]}
    groups["all units"] = np.arange(len(falls))
    steps.progress(0.4, "Showing the objects")
    features = network.features(shown.stimuli)
    sources = [
        Source(name=name, distances=pair_distances(features[:, units], shown.pairs, options.metric))
        for name, units in groups.items()
    ]
    found = Comparison.of(shown.design, shown.pairs, sources, options)
    steps.progress(0.8, "Showing the Gabors")
    curves, indices = frequency.tuning(network), _unit_indices(features, shown)
    units = pd.DataFrame({"unit": groups["all units"], "importance": falls})
    units = units.join(indices.add_prefix("index, "))
    units["frequency_index"] = frequency.frequency_index(curves)
    result = joined(
        f"Important units of {network.name}",
        _overview(network, chosen, units.iloc[order], options),
        found.result(shown.stimuli),
        found.between(0, 1, "top_less_bottom", "Top less bottom units"),
        _single_units(indices, groups),
        frequency.by_group(curves, groups, network.size_px),
    )
    used = images.select(one.item for one in chosen)
    result = replace(result, stimuli=shown.stimuli)
    return stamped(
        result, "symmetry importance", options, image_hashes(images=used, objects=shown.stimuli)
    )


def _ranked(
    network: Network, head: Head, images: StimulusSet, options: ImportanceOptions
) -> tuple[list[Classified], Floats]:
    width = network.features(images.select(images.names[:1])).shape[1]
    if 2 * options.units > width:
        raise InputError(
            f'"{network.name}" has {width:,} penultimate units, too few for a top and a bottom '
            f"{options.units}. Ask for {width // 2} units or fewer."
        )
    # A linear head's answer to each unit alone is that unit's weights, plus the bias.
    answers = head(np.eye(width + 1, width, dtype=np.float32)).astype(float)
    weights, bias = answers[:-1] - answers[-1], answers[-1]
    classes = true_classes(images, len(bias), imagenet=network.knows_imagenet)
    rng = np.random.default_rng(options.seed)
    chosen = correctly_classified(network, images, classes, options.images, rng)
    if not chosen:
        raise InputError(f'"{network.name}" classifies none of the {len(images):,} images rightly.')
    features = np.array([one.features for one in chosen], dtype=float)
    logits = np.array([one.logits for one in chosen], dtype=float)
    if not np.allclose(features @ weights + bias, logits, atol=1e-3 * np.abs(logits).max()):
        raise ModelError(f'The logits of "{network.name}" are not linear in its penultimate layer.')
    return chosen, importance(features, weights, logits, [one.classes for one in chosen])


def _unit_indices(features: Features, shown: Objects) -> pd.DataFrame:
    """Equation 5 for each unit alone, in each contrast. NaN if its response never changes."""
    columns = {}
    for contrast in shown.design.contrasts:
        means = []
        for rows in (contrast.within, contrast.without):
            pairs = shown.pairs[contrast.rows[rows]]
            total = sum(np.abs(features[a] - features[b]).astype(float) for a, b in pairs)
            means.append(np.asarray(total) / len(pairs))
        columns[f"{contrast.kind}, {contrast.group}"] = modulation_index(*means)
    return pd.DataFrame(columns)


def _overview(
    network: Network, chosen: list[Classified], units: pd.DataFrame, options: ImportanceOptions
) -> Part:
    images = pd.DataFrame({"item": one.item, "class_index": one.logits.argmax()} for one in chosen)
    classes = len({one.classes for one in chosen})
    silent = int((~np.any([one.features for one in chosen], axis=0)).sum())
    warnings = []
    if len(chosen) < options.images:
        warnings.append(f"Only {len(chosen)} images are classified rightly, not {options.images}.")
    if (tied := (units["importance"].iloc[np.r_[: options.units, -options.units : 0]] == 0)).any():
        warnings.append(
            f"{tied.sum()} of the top and bottom units are silent to these images, so their place "
            "in the ranking is arbitrary. Use more images, or fewer units."
        )
    counts = {"images": len(chosen), "classes": classes, "units": len(units), "silent": silent}
    return Part(
        summary={"model": network.name, "layer": network.headline, **counts},
        headlines=(
            Headline(label="Images", value=f"{len(chosen):,}", detail=f"of {classes:,} classes"),
            Headline(label="Units", value=f"{len(units):,}", detail=f"{silent:,} silent to them"),
        ),
        tables={
            "units": Table(
                title="Units, by importance",
                frame=units,
                caption="Importance is the mean fall in the true class's probability without the "
                "unit. The bottom units are those whose removal helps most.",
            ),
            "images": Table(title="The correctly classified images", frame=images),
        },
        warnings=tuple(warnings),
        provenance={"models": {network.name: network.provenance}},
    )


def _single_units(indices: pd.DataFrame, groups: Mapping[str, Ints]) -> Part:
    rows = []
    for contrast, column in indices.items():
        values = {name: column.to_numpy()[units] for name, units in groups.items()}
        p = rank_sum_p(*list(values.values())[:2])
        rows += [
            {
                "contrast": contrast,
                "group": name,
                "silent": np.isnan(own).sum(),
                "mean_index": float(known_mean(own)),
                "rank_sum_p": p if place < 2 else np.nan,
            }
            for place, (name, own) in enumerate(values.items())
        ]
    caption = (
        "The index of each unit alone. A silent unit answers every object alike, so it has none. "
        "The test is between the top and bottom units, and takes units to be independent."
    )
    table = Table(title="Single units", frame=pd.DataFrame(rows), caption=caption)
    return Part(summary={"single_units": rows}, tables={"single_units": table})
