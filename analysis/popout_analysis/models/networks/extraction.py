"""From a stimulus set to a network's features and distances."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache as remembered
from importlib import metadata
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from popout_analysis.models.interface import Distances, Features, Metric, Pairs
from popout_analysis.models.metrics import comparable, every_metric, undefined_items
from popout_analysis.models.networks import cache, sweep
from popout_analysis.models.pictures import pictures
from popout_stimuli.images import colour_hex
from popout_stimuli.sets import StimulusSet

if TYPE_CHECKING:
    from popout_analysis.models.networks.engine import Engine

FLOAT16_FROM_IMAGES = 256  # With fewer, the check against float32 costs what float16 saves.
_CHECKED_PAIRS = 24
_FLOAT16_TOLERANCE = 0.005
# Count up when a change to the image loader or the engine changes features. Those cached before
# are then never used, and so are the first to leave.
_KEY_VERSION = 2


def features(
    engine: Engine, stimuli: StimulusSet, names: Sequence[str], layer: str, *, half: bool = False
) -> Features:
    """One layer's features for each name, from the cache where it has them."""
    files = stimuli.digests()
    network = _network_key(engine, layer, half)
    entries = {}
    if network:
        asked = {files[name] for name in names}
        entries = cache.read(network, asked, lambda: colour_hex(stimuli.background))
    wanted = {files[name]: name for name in names if files[name] not in entries}
    responses = _responses(engine, stimuli, list(wanted.values()), [layer], half)
    with cache.writing(network) as keep:
        for file, (entry, _) in zip(wanted, responses, strict=True):
            entries[file] = entry
            keep(file, entry)
    return _stacked(entries[files[name]] for name in names)


def _stacked(entries: Iterable[cache.Entry]) -> Features:
    """Rounding depends on an image's place in its batch, so equal pictures share one answer."""
    first: dict[bytes, NDArray[np.float32]] = {}
    return np.stack([first.setdefault(entry.fingerprint, entry.features) for entry in entries])


def headline_only(
    engine: Engine, stimuli: StimulusSet, pairs: Pairs, metric: Metric
) -> tuple[Distances, str]:
    """The penultimate layer's distances, and the precision that they were computed in.

    float16 harms the closest pairs most, so it stands only if those agree with float32.
    """
    layer = engine.backbone.headline

    def measure(chosen: Pairs, half: bool) -> Distances:
        used, positions = np.unique(chosen, return_inverse=True)
        names = [stimuli.names[index] for index in used]
        rows = features(engine, stimuli, names, layer, half=half)
        by_metric = every_metric(rows, positions.reshape(-1, 2), metric)
        values = by_metric[metric]
        gaps = np.isnan(values).any()
        missing = undefined_items(comparable(rows, metric), names, metric, layer) if gaps else {}
        return Distances(
            layers={layer: values}, headline=layer, missing=missing, by_metric=by_metric
        )

    if engine.cuda and len(np.unique(pairs)) >= FLOAT16_FROM_IMAGES:
        try:
            quick = measure(pairs, half=True)
        except FloatingPointError:
            return measure(pairs, half=False), "float32"
        values = quick.layers[layer]
        closest = np.argsort(values)[np.count_nonzero(values == 0) :][:_CHECKED_PAIRS]
        # A distance of 0 is right for identical pictures, but not for ones that rounding merged.
        checked = np.concatenate([np.flatnonzero(values == 0), closest])
        exact = measure(pairs[checked], half=False).layers[layer]
        if np.allclose(values[checked], exact, rtol=_FLOAT16_TOLERANCE, atol=0):
            return quick, "float16"
    return measure(pairs, half=False), "float32"


def all_layers(
    engine: Engine, stimuli: StimulusSet, pairs: Pairs, metric: Metric
) -> tuple[Distances, str]:
    """Every main layer's distances from one forward pass, and their precision."""
    layers, files = engine.backbone.layers, stimuli.digests()
    order, positions = sweep.visiting_order(pairs)
    names = [stimuli.names[index] for index in order]
    network = _network_key(engine, layers[-1], half=False)
    entries: list[cache.Entry] = []
    missing: dict[str, str] = {}

    def rows(keep: Callable[[str, cache.Entry], None]) -> Iterator[sweep.Row]:
        responses = _responses(engine, stimuli, names, layers, half=False)
        for name, (entry, row) in zip(names, responses, strict=True):
            entries.append(entry)
            keep(files[name], entry)
            compared = [comparable(response[None], metric) for response in row]
            for layer, response in zip(layers, compared, strict=True):
                missing.update(undefined_items(response, [name], metric, layer))
            yield [response[0] for response in compared]

    with cache.writing(network) as keep:
        values = sweep.sweep(rows(keep), positions, len(layers), metric)
    _, picture = np.unique([entry.fingerprint for entry in entries], return_inverse=True)
    values[:, picture[positions[:, 0]] == picture[positions[:, 1]]] *= 0  # NaN stays missing.
    by_layer = dict(zip(layers, values, strict=True))
    by_metric = every_metric(_stacked(entries), positions) | {metric: values[-1]}
    found = Distances(layers=by_layer, headline=layers[-1], missing=missing, by_metric=by_metric)
    return found, "float32"


def _responses(
    engine: Engine, stimuli: StimulusSet, names: Sequence[str], layers: Sequence[str], half: bool
) -> Iterator[tuple[cache.Entry, sweep.Row]]:
    """For each picture, the last layer as the cache keeps it, and every layer flattened."""
    under_way: deque[tuple[bytes, str]] = deque()

    def pixels() -> Iterator[NDArray[np.uint8]]:
        for picture in pictures(stimuli, names, engine.backbone.size_px):
            under_way.append((picture.fingerprint, picture.background))
            yield picture.pixels

    for batch in engine.run(pixels(), layers, half=half):
        flat = [batch[layer].reshape(len(batch[layer]), -1) for layer in layers]
        if not np.isfinite(flat[-1]).all():
            raise FloatingPointError(f"its {layers[-1]} layer gives NaN or infinity")
        for row in zip(*flat, strict=True):
            yield cache.Entry(*under_way.popleft(), row[-1]), list(row)


def _network_key(engine: Engine, layer: str, half: bool) -> str | None:
    """Everything but the picture that the features depend on; None if that cannot be known."""
    backbone = engine.backbone
    if backbone.users_code:  # Its code may have changed while its weights did not.
        return None
    network = (backbone.source, engine.weights_sha256, layer, half)
    preprocessing = (backbone.size_px, backbone.mean, backbone.std, _versions())
    return hashlib.sha256(repr((_KEY_VERSION, network, preprocessing)).encode()).hexdigest()[:32]


@remembered
def _versions() -> tuple[str, ...]:
    return tuple(metadata.version(library) for library in ("pillow", "timm", "torchvision"))
