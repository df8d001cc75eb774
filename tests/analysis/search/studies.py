"""Small simulated studies, and models whose distances the tests choose."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from PIL import Image

from popout_analysis.models.interface import Distances, Model
from popout_analysis.models.metrics import pair_distances
from popout_analysis.search.simulation import Searchers, all_pairs, item_name, simulate
from popout_stimuli.images import encode_png
from popout_stimuli.sets import StimulusSet
from tests.analysis.legible import faults


@dataclass
class World:
    """Items at known places. People's dissimilarity rises with the distance between them."""

    items: int = 20
    seed: int = 0
    dimensions: int = 3

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        self.places = self.rng.normal(size=(self.items, self.dimensions))
        self.pairs = all_pairs(self.items)
        self.distances = pair_distances(self.places, self.pairs, "euclidean")
        self.truth = 0.3 + 0.3 * self.distances
        self.names = [item_name(number) for number in range(self.items)]

    def trials(self, people=8, rows=slice(None), asymmetry=0.0, **searchers):
        people = range(people) if isinstance(people, int) else people
        pairs, truth = self.pairs[rows], self.truth[rows]
        return simulate(pairs, truth, people, self.rng, Searchers(**searchers), asymmetry)

    def ready_made(self, values):
        target, distractor = np.array(self.names)[self.pairs].T
        return pd.DataFrame({"item_a": target, "item_b": distractor, "dissimilarity": values})

    def stimuli(self):
        """A different white bar for each item: item n has an area of 4 (n + 2) pixels."""
        files = {}
        for number, name in enumerate(self.names):
            pixels = np.zeros((16, self.items + 8), np.uint8)
            pixels[6:10, 2 : number + 4] = 255
            files[name] = encode_png(Image.fromarray(pixels))
        return StimulusSet.from_files(files)


@dataclass
class Known(Model):
    """A model with given features for each layer, the last of which is its headline."""

    name: str
    layers: dict
    missing: dict = field(default_factory=dict)
    family = "features"
    provenance = property(lambda self: {"source": "a test"})

    def _of(self, features, stimuli):
        return features[[int(name[:5]) for name in stimuli.names]].astype(np.float32)

    def distances(self, stimuli, pairs, metric="euclidean"):
        found = {
            layer: pair_distances(self._of(features, stimuli), pairs, metric)
            for layer, features in self.layers.items()
        }
        return Distances(layers=found, headline=list(found)[-1], missing=self.missing)

    def features(self, stimuli):
        return self._of(list(self.layers.values())[-1], stimuli)


def use_models(monkeypatch, **models):
    """Make these models known by name. Each is a `Known`, or the features of its one layer."""
    known = {
        name: model if isinstance(model, Known) else Known(name, {"output": model})
        for name, model in models.items()
    }
    monkeypatch.setattr("popout_analysis.models.lookup._registered", known)
    return list(known)


def shuffled(trials, rng):
    """Each participant's times dealt out at random among their own trials."""
    return trials.assign(rt_s=trials.groupby("participant")["rt_s"].transform(rng.permutation))


def drawn(result):
    """The names of the result's figures, each of which is drawn to see that it is legible."""
    assert {name: found for name, plot in result.figures.items() if (found := faults(plot))} == {}
    return set(result.figures)
