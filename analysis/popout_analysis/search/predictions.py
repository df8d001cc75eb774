"""Running models on a study's pairs. Whatever a model says about them is a `Prediction`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from popout_analysis.analysis import Dataset
from popout_analysis.models import runs as model_runs
from popout_analysis.models.lookup import expand_groups, load_model, networks_among
from popout_analysis.models.metrics import every_metric
from popout_analysis.parts import Part
from popout_analysis.predictor.appearance import observe
from popout_analysis.predictor.regression import cross_validate
from popout_analysis.search.measurement import Measurement
from popout_analysis.search.options import DistanceOptions
from popout_analysis.stats.arrays import Floats, Ints
from popout_analysis.stats.splits import HeldOut, Split, by_image
from popout_analysis.steps import Steps, StepValue
from popout_stimuli.sets import StimulusSet

ENSEMBLE = "ensemble"
DIRECT, ALL_PAIRS = "direct", "none"
OWN_METRIC = "own"


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """A model's values for the pairs of each test. With nothing fitted, one test has every pair."""

    model: str
    layer: str
    tests: Sequence[Ints]
    values: Sequence[Floats]
    fit: str = DIRECT
    split: str = ALL_PAIRS  # what was held out
    headline: bool = True
    metric: str = ""  # none for a fit that uses no model's distances
    by_metric: Mapping[str, Floats] = field(default_factory=dict)  # of an unfitted headline layer

    @property
    def label(self) -> str:
        return self.model if self.fit in (DIRECT, self.model) else f"{self.model}, {self.fit}"

    @classmethod
    def of(
        cls, held_out: HeldOut, *, model: str, layer: str, fit: str, split: str, metric: str = ""
    ) -> "Prediction":
        tests, values = [one.test for one in held_out.splits], held_out.predictions
        return cls(
            model=model,
            layer=layer,
            tests=tests,
            values=values,
            fit=fit,
            split=split,
            metric=metric,
        )

    def held_out(self, observed: Floats) -> HeldOut:
        splits = [Split("", rows[:0], rows) for rows in self.tests]
        return HeldOut(splits, self.values, observed)


@dataclass(kw_only=True)
class ModelRuns:
    """What the models gave, and what went wrong. `stimuli` is in the order of the study's items."""

    stimuli: StimulusSet | None
    steps: Steps
    predictions: list[Prediction] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def distances(self) -> Mapping[str, Floats]:
        """Each unfitted model's distances in its headline layer."""
        return {p.model: p.values[0] for p in self.predictions if p.headline and p.fit == DIRECT}

    def metric_of(self, model: str) -> str:
        """In words. For a combination of the models' distances, it names all theirs."""
        own = [p for p in self.predictions if p.model == model] or self.predictions
        return metric_text(p.metric for p in own)

    def attempt(self, key: str, compute: Callable[[], StepValue]) -> StepValue | None:
        """Run a step. A fault in its model or images is recorded, and the other steps go on."""
        return self.unless_failed(model_runs.attempt(self.steps, key, compute))

    def unless_failed(self, value: StepValue) -> StepValue | None:
        if "error" in value:
            self.errors.append(value["error"])
            return None
        return value

    def notes(self) -> Part:
        return Part(
            warnings=tuple(self.warnings),
            errors=tuple(self.errors),
            provenance={"models": self.provenance} if self.provenance else {},
        )


def run_models(
    dataset: Dataset,
    measured: Measurement,
    options: DistanceOptions,
    steps: Steps,
    until: float = 0.8,
) -> ModelRuns:
    """Each model's distances in each layer, and the ensemble's predictions for unseen images.

    `until` is the analysis's progress when they are done.
    """
    stimuli = dataset.stimuli.select(measured.items) if dataset.stimuli else None
    runs, names = ModelRuns(stimuli=stimuli, steps=steps), expand_groups(options.models)
    if stimuli is None:
        if names and not dataset.errors:
            runs.errors.append(f'The model "{names[0]}" needs images. Give them with --images.')
        return runs
    names = names if len(measured.pairs) else []

    def compute(name: str) -> StepValue:
        if name == ENSEMBLE:
            return _ensemble(stimuli, measured, options)
        return _distances(name, stimuli, measured, options)

    # A sweep of every layer takes too much memory to share the machine with another.
    overlapping = networks_among(n for n in names if n != ENSEMBLE and options.layers != "all")
    for name, outcome in model_runs.run_each(names, compute, steps, (0.1, until), overlapping):
        if value := runs.unless_failed(outcome):
            runs.provenance[name] = value["provenance"]
            runs.warnings += value["warnings"]
            runs.predictions += _unpacked(name, value)
    return runs


def metric_text(metrics: Iterable[str]) -> str:
    """Some predictions' metrics, as cards and figures name them."""
    named = sorted(set(metrics) - {""}, key=lambda metric: metric == OWN_METRIC)
    return f"{' or '.join(named)} distance" if named else ""


def pieces(values: Any, sizes: Iterable[int]) -> list[Any]:
    """Undo `np.concatenate`, which is how a step keeps one array for each split."""
    return np.split(values, np.cumsum(list(sizes), dtype=int))[:-1]


def _distances(
    name: str, stimuli: StimulusSet, measured: Measurement, options: DistanceOptions
) -> StepValue:
    model = load_model(name, all_layers=options.layers == "all")
    found = model.distances(stimuli, measured.pairs, options.metric)
    warnings = []
    if lost := int(np.isnan(found.layers[found.headline]).sum()):
        cause = "".join(f' "{item}": {why}' for item, why in list(found.missing.items())[:1])
        warnings.append(
            f"{name} has no distance for {lost:,} of the {len(measured.pairs):,} pairs, and is "
            f"scored on the rest.{cause}"
        )
    by_metric = found.by_metric
    if not (by_metric or found.own_metric) and (features := model.features(stimuli)) is not None:
        by_metric = every_metric(features, measured.pairs)
    by_metric = {**by_metric, options.metric: found.layers[found.headline]}
    return {
        "metric": OWN_METRIC if found.own_metric else options.metric,
        "metrics": [] if found.own_metric else list(by_metric),
        "by_metric": np.array(list(by_metric.values())),
        "layers": list(found.layers),
        "headline": found.headline,
        "distances": np.array(list(found.layers.values())),
        "provenance": dict(model.provenance),
        "warnings": warnings,
    }


def _ensemble(stimuli: StimulusSet, measured: Measurement, options: DistanceOptions) -> StepValue:
    appearance = observe(stimuli, measured.pairs)
    splits = by_image(measured.pairs, appearance.identities, np.random.default_rng(options.seed))
    held_out = cross_validate(appearance, measured.dissimilarity, splits)
    few = "The ensemble is not scored: holding out 30% of the images leaves too few pairs."
    return {
        "sizes": [len(split.test) for split in splits],
        "tests": np.concatenate([np.zeros(0, np.intp), *(split.test for split in splits)]),
        "values": np.concatenate([[], *held_out.predictions]),
        "provenance": {name: dict(facts) for name, facts in appearance.weights.items()},
        "warnings": [] if splits else [few],
    }


def _unpacked(name: str, value: StepValue) -> list[Prediction]:
    if name == ENSEMBLE:
        tests, values = (pieces(value[key], value["sizes"]) for key in ("tests", "values"))
        return [
            Prediction(model=name, layer="all", tests=tests, values=values, fit=name, split="image")
        ]
    every = [np.arange(value["distances"].shape[1])]
    by_metric = dict(zip(value["metrics"], value["by_metric"], strict=False))
    return [
        Prediction(
            model=name,
            layer=layer,
            tests=every,
            values=[row],
            headline=layer == value["headline"],
            metric=value["metric"],
            by_metric=by_metric if layer == value["headline"] else {},
        )
        for layer, row in zip(value["layers"], value["distances"], strict=True)
    ]
