"""A classical model: a description of one image, and a way to compare two descriptions."""

import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from popout_analysis.models.classical.view import SIZE_PX, Array, UndescribableError, View
from popout_analysis.models.interface import Distances, Family, Features, Metric, Model, Pairs
from popout_analysis.models.metrics import comparable, pair_distances, undefined_items
from popout_analysis.models.networks.pictures import pictures
from popout_stimuli.sets import StimulusSet

LAYER = "output"
_MOST_BYTES_IN_MEMORY = 1 << 28


@dataclass(kw_only=True)
class ClassicalModel(Model):
    """`describe` gives a feature vector, unless the model has its own way to `compare`.

    A model with its own comparison has no features, and takes no notice of the metric.
    """

    name: str
    family: Family
    source: str
    settings: str
    describe: Callable[[View], Array]
    compare: Callable[[Array, Array], float] | None = None

    @property
    def provenance(self) -> Mapping[str, str]:
        return {"source": self.source, "settings": self.settings, "input": f"{SIZE_PX} px"}

    def distances(
        self, stimuli: StimulusSet, pairs: Pairs, metric: Metric = "euclidean"
    ) -> Distances:
        used, places = np.unique(pairs, return_inverse=True)
        names, pairs = [stimuli.names[index] for index in used], places.reshape(-1, 2)
        missing: dict[str, str] = {}
        descriptions = self._descriptions(stimuli, names, missing)
        if self.compare is None:
            rows = _stacked(descriptions, len(names))
            values = pair_distances(rows, pairs, metric)
            missing = undefined_items(comparable(rows, metric), names, metric, self.name) | missing
        else:
            values, kept = np.full(len(pairs), np.nan), list(descriptions)
            for row, (a, b) in enumerate(pairs):
                first, second = kept[a], kept[b]
                if first is not None and second is not None:
                    values[row] = self.compare(first, second)
        return Distances(layers={LAYER: values}, headline=LAYER, missing=missing)

    def features(self, stimuli: StimulusSet) -> Features | None:
        if self.compare is not None:
            return None
        return _stacked(self._descriptions(stimuli, stimuli.names, {}), len(stimuli))

    def _descriptions(
        self, stimuli: StimulusSet, names: Sequence[str], missing: dict[str, str]
    ) -> Iterator[Array | None]:
        """Each item's description, or None with the reason entered in `missing`."""
        background, waiting = stimuli.background, {}

        def decoded() -> Iterator[str]:
            for name, picture in zip(names, pictures(stimuli, names, SIZE_PX), strict=True):
                waiting[name] = View(picture.pixels, background)
                yield name

        def describe(name: str) -> Array | str:
            try:
                return self.describe(waiting.pop(name))
            except UndescribableError as reason:
                return str(reason)

        for name, description in zip(names, stimuli.map(describe, decoded()), strict=True):
            if isinstance(description, str):
                missing[name] = description
            yield None if isinstance(description, str) else description


def _stacked(vectors: Iterator[Array | None], count: int) -> Features:
    """A row for each vector, NaN where there is none. A large table lies in a temporary file."""
    rows: Features | None = None
    for index, vector in enumerate(vectors):
        if vector is None:
            continue
        if rows is None:
            rows = _empty_table(count, vector.size)
            rows[:] = np.nan
        rows[index] = vector.ravel()
    return np.full((count, 1), np.nan, np.float32) if rows is None else rows


def _empty_table(height: int, width: int) -> Features:
    if height * width * 4 <= _MOST_BYTES_IN_MEMORY:
        return np.empty((height, width), np.float32)
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, np.float32, "w+", shape=(height, width)))
