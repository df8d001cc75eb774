"""Running models on a study's pairs. Whatever a model says about them is a `Prediction`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from popout_analysis.analysis import Dataset
from popout_analysis.models import runs as model_runs
from popout_analysis.models.interface import Distances, Features, Metric, Model, Pairs
from popout_analysis.models.lookup import expand_groups, load_model, networks_among
from popout_analysis.models.metrics import every_metric
from popout_analysis.models.tables import TableModel
from popout_analysis.parts import Part
from popout_analysis.predictor.appearance import observe
from popout_analysis.predictor.regression import cross_validate
from popout_analysis.search.measurement import Measurement
from popout_analysis.search.options import DistanceOptions
from popout_analysis.stats.arrays import Floats, Ints, pieces
from popout_analysis.stats.splits import HeldOut, Split, by_image, image_identities
from popout_analysis.steps import Steps, StepValue
from popout_stimuli.sets import StimulusSet

ENSEMBLE = "ensemble"
DIRECT, ALL_PAIRS = "direct", "none"
OWN_METRIC = "own"
COMB1, COMB2 = "comb1", "comb2"
MEANINGS = {
    COMB1: "all the models' features together, reweighted",
    COMB2: "a weighted sum of all the models' distances",
}


def explained(models: Iterable[str]) -> str:
    """For the end of a caption: what each combined model among these is."""
    return "".join(f" {name} is {MEANINGS[name]}." for name in sorted(MEANINGS.keys() & models))


COMBINED = explained(MEANINGS).strip()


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
    ) -> Prediction:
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
    """What the models gave, and what went wrong. `stimuli` is in the order of `items`."""

    items: Sequence[str]
    stimuli: StimulusSet | None
    tables: Mapping[str, TableModel] = field(default_factory=dict)
    steps: Steps
    predictions: list[Prediction] = field(default_factory=list)
    provenance: dict[str, Any] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, dataset: Dataset, items: Sequence[str], steps: Steps) -> ModelRuns:
        stimuli = dataset.stimuli.select(items) if dataset.stimuli else None
        return cls(items=items, stimuli=stimuli, tables=dataset.tables, steps=steps)

    def runnable(self, names: Sequence[str]) -> list[str]:
        """Those of the models that have what they need. Any other is an error."""
        blind = [name for name in names if self.stimuli is None and name not in self.tables]
        self.errors += [
            f'The model "{name}" needs images, and there are none.' for name in blind[:1]
        ]
        return [name for name in names if name not in blind]

    def model(self, name: str, *, all_layers: bool = True) -> Model | TableModel:
        return self.tables.get(name) or load_model(name, all_layers=all_layers)

    def distances_of(
        self, model: Model | TableModel, pairs: Pairs, metric: Metric
    ) -> tuple[Distances, list[str]]:
        """A model's distances, and any warnings about them."""
        if isinstance(model, TableModel):
            found, warnings = model.distances(self.items, pairs, metric), [*model.values.warnings]
        else:
            assert self.stimuli is not None
            found, warnings = model.distances(self.stimuli, pairs, metric), []
        if lost := int(np.isnan(found.layers[found.headline]).sum()):
            cause = "".join(f' "{item}": {why}' for item, why in list(found.missing.items())[:1])
            warnings.append(
                f"{model.name} has no distance for {lost:,} of the {len(pairs):,} pairs, and is "
                f"scored on the rest.{cause}"
            )
        return found, warnings

    def features_of(self, model: Model | TableModel) -> Features | None:
        if isinstance(model, TableModel):
            return model.features(self.items)
        assert self.stimuli is not None
        return model.features(self.stimuli)

    def identities(self) -> Ints:
        """A number for each item, which identical images share."""
        return image_identities(self.stimuli) if self.stimuli else np.arange(len(self.items))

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
    runs = ModelRuns.of(dataset, measured.items, steps)
    names = runs.runnable(expand_groups(chain(*options.model_names().values())))
    if dataset.errors:  # which say why there are no images
        runs.errors.clear()
    names = names if len(measured.pairs) else []

    def compute(name: str) -> StepValue:
        if name == ENSEMBLE and runs.stimuli:
            return _ensemble(runs.stimuli, measured, options)
        return _distances(name, runs, measured, options)

    # A sweep of every layer takes too much memory to share the machine with another.
    others = (ENSEMBLE, *runs.tables)
    overlapping = networks_among(n for n in names if n not in others and options.layers != "all")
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


def _distances(
    name: str, runs: ModelRuns, measured: Measurement, options: DistanceOptions
) -> StepValue:
    model = runs.model(name, all_layers=options.layers == "all")
    found, warnings = runs.distances_of(model, measured.pairs, options.metric)
    by_metric = found.by_metric
    if not (by_metric or found.own_metric) and (features := runs.features_of(model)) is not None:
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
    appearance = observe(stimuli, measured.pairs, content=True)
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
