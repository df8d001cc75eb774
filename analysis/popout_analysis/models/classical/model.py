"""A classical model: a description of one image, and a way to compare two descriptions."""

import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from popout_analysis.models.array_store import ArrayStore
from popout_analysis.models.classical.view import SIZE_PX, Array, UndescribableError, View
from popout_analysis.models.interface import (
    Distances,
    Family,
    Features,
    Metric,
    Model,
    ModelError,
    Pairs,
)
from popout_analysis.models.metrics import (
    comparable,
    difference_sums,
    from_sums,
    lengths,
    sizes,
    undefined_items,
)
from popout_analysis.models.pictures import pictures
from popout_stimuli.sets import StimulusSet

LAYER = "output"
_MOST_BYTES_IN_MEMORY = 1 << 28

# However many models see a set, each of its images is decoded for them once.
_decoded: WeakKeyDictionary[StimulusSet, ArrayStore] = WeakKeyDictionary()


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
        used = np.unique(pairs)
        names = [stimuli.names[index] for index in used]
        store, missing = ArrayStore(_MOST_BYTES_IN_MEMORY), {}
        angular, each = metric in ("cosine", "correlation"), np.full((len(stimuli), 3), np.nan)
        for index, name, found in zip(used, names, self._descriptions(stimuli, names), strict=True):
            if isinstance(found, str):
                missing[name] = found
            elif self.compare is None:
                row = found.astype(np.float32).reshape(1, -1)
                compared, each[index] = comparable(row, metric), sizes(row[0])
                missing |= undefined_items(compared, [name], metric, self.name)
                store.put(name, np.vstack([row, compared]) if angular else row)
            else:
                store.put(name, found)
        if self.compare is not None:
            (values,) = _compared(stimuli, pairs, store, self.compare, 1)
            return Distances(
                layers={LAYER: values}, headline=LAYER, missing=missing, own_metric=True
            )

        def compare(first: Array, second: Array) -> tuple[float, ...]:
            plain, *unit = first - second
            return *difference_sums(plain), *(lengths(row, metric) for row in unit)

        sums = _compared(stimuli, pairs, store, compare, 3 if angular else 2)
        by_metric = from_sums(sums[:2], each[pairs])
        if angular:
            by_metric[metric] = sums[2]
        return Distances(
            layers={LAYER: by_metric[metric]}, headline=LAYER, missing=missing, by_metric=by_metric
        )

    def features(self, stimuli: StimulusSet) -> Features | None:
        if self.compare is not None:
            return None
        return _stacked(self.name, self._descriptions(stimuli, stimuli.names), len(stimuli))

    def _descriptions(self, stimuli: StimulusSet, names: Sequence[str]) -> Iterator[Array | str]:
        """Each item's description, or the reason why it has none."""
        store = _decoded.setdefault(stimuli, ArrayStore(_MOST_BYTES_IN_MEMORY))
        new = [name for name in names if store.get(name) is None]
        for name, picture in zip(new, pictures(stimuli, new, SIZE_PX, keep=False), strict=True):
            store.put(name, picture.pixels)
        background, sizes_seen = stimuli.background, dict[str, int]()

        def describe(name: str) -> Array | str:
            try:
                found = np.asarray(self.describe(View(np.asarray(store.get(name)), background)))
            except UndescribableError as reason:
                return str(reason)
            if found.dtype.kind not in "biuf":
                raise ModelError(f'{self.name} must describe "{name}" by an array of real numbers.')
            if not np.isfinite(found).all():
                return "its description holds NaN or infinity"
            if self.compare is None and sizes_seen.setdefault("first", found.size) != found.size:
                raise ModelError(
                    f'{self.name} describes "{name}" by {found.size:,} numbers, and another image '
                    f"by {sizes_seen['first']:,}. Give each the same length, or give `compare`."
                )
            return found

        return stimuli.map(describe, names)


def _compared(
    stimuli: StimulusSet,
    pairs: Pairs,
    store: ArrayStore,
    compare: Callable[[Array, Array], float | tuple[float, ...]],
    count: int,
) -> NDArray[np.float64]:
    """The `count` numbers that `compare` gives, [number, pair]; NaN if a description is lacking."""
    values, partners = np.full((count, len(pairs)), np.nan), defaultdict(list)
    for row, (first, second) in enumerate(pairs.tolist()):
        partners[stimuli.names[first]].append((row, stimuli.names[second]))

    def fill_in(name: str) -> None:
        own = store.get(name)
        for row, partner in partners[name]:
            if own is not None and (other := store.get(partner)) is not None:
                values[:, row] = compare(own, other)

    list(stimuli.map(fill_in, partners))
    return values


def _stacked(model: str, vectors: Iterator[Array | str], count: int) -> Features:
    """A row for each vector, NaN where there is none. A large table lies in a temporary file."""
    rows: Features | None = None
    vector: Array | str = "there are none"
    for index, vector in enumerate(vectors):
        if isinstance(vector, str):
            continue
        if rows is None:
            rows = _empty_table(count, vector.size)
            rows[:] = np.nan
        rows[index] = vector.ravel()
    if rows is None:
        raise ModelError(f"{model} has features for no image: {vector}.")
    return rows


def _empty_table(height: int, width: int) -> Features:
    if height * width * 4 <= _MOST_BYTES_IN_MEMORY:
        return np.empty((height, width), np.float32)
    with tempfile.TemporaryFile() as file:
        return np.asarray(np.memmap(file, np.float32, "w+", shape=(height, width)))
