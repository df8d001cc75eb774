"""Sources of distances between objects: people, a model's layers, or some of a network's units."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from popout_analysis.models.lookup import expand_groups
from popout_analysis.models.metrics import pair_distances
from popout_analysis.models.networks import Network
from popout_analysis.models.pictures import pictures
from popout_analysis.models.runs import run_each
from popout_analysis.search.predictions import ModelRuns
from popout_analysis.stats.arrays import Floats, Ints
from popout_analysis.steps import StepValue
from popout_analysis.symmetry.options import AdvantageOptions
from popout_analysis.symmetry.units import responses

PEOPLE = "people"


@dataclass(frozen=True, kw_only=True)
class Source:
    """A distance for each pair. Figures and headlines show only the `headline` sources."""

    name: str
    layer: str = ""
    distances: Floats
    headline: bool = True
    own_metric: bool = False

    @property
    def label(self) -> str:
        return f"{self.name}, {self.layer}" if self.layer else self.name


def model_sources(runs: ModelRuns, pairs: Ints, options: AdvantageOptions) -> list[Source]:
    """The layers of each model that the options name. A model's fault goes to `runs.errors`."""
    names, sources = expand_groups(options.models), []
    names = runs.runnable(names)
    compute = partial(_layers, runs=runs, pairs=pairs, options=options)
    for name, outcome in run_each(names, compute, runs.steps, (0.1, 0.8)):
        if value := runs.unless_failed(outcome):
            runs.provenance[name] = value["provenance"]
            runs.warnings += value["warnings"]
            sources += [
                Source(
                    name=name,
                    layer=layer,
                    distances=row,
                    headline=layer in value["headlines"],
                    own_metric=value["own_metric"],
                )
                for layer, row in zip(value["layers"], value["distances"], strict=True)
            ]
    return sources


def _layers(name: str, runs: ModelRuns, pairs: Ints, options: AdvantageOptions) -> StepValue:
    model, stimuli = runs.model(name, all_layers=options.layers == "all"), runs.stimuli
    found, warnings = runs.distances_of(model, pairs, options.metric)
    layers, headlines = dict(found.layers), [found.headline]
    if isinstance(model, Network) and stimuli and (units := sorted(set(options.units))):
        shown = (one.pixels for one in pictures(stimuli, stimuli.names, model.size_px))
        chosen = responses(model, shown, options.unit_layer, units)
        headlines.append(f"{len(units):,} of {options.unit_layer or found.headline}'s units")
        layers[headlines[-1]] = pair_distances(chosen, pairs, options.metric)
    return {
        "layers": list(layers),
        "headlines": headlines,
        "own_metric": found.own_metric,
        "distances": np.array(list(layers.values())),
        "provenance": dict(model.provenance),
        "warnings": warnings,
    }
