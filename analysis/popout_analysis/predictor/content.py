"""What images are of: networks' upper layers, shown the whole picture, and the terms from them.

Glimpses account for search among shapes. People's judgements of photographs follow the kind of
thing that they show, which takes the detail and the depth that a glimpse leaves out.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from popout_analysis.models.interface import Features, Pairs
from popout_analysis.models.metrics import comparable, pair_distances
from popout_analysis.models.networks import Network
from popout_analysis.stats.arrays import Floats
from popout_stimuli import images
from popout_stimuli.sets import StimulusSet

LAYERS: Mapping[str, tuple[str, ...]] = {
    "vgg16": ("pool4", "pool5", "fc6", "fc7"),
    "resnet50": ("layer2", "layer3", "layer4"),
}
COMPONENTS = 32
_CONSTANT = 0.5  # beside the components, so that their products include each image's own effect


@dataclass(frozen=True, kw_only=True)
class Content:
    """Each pair's correlation distance in each layer, and each image's layers side by side."""

    distances: Floats
    profiles: Features


def content_of(
    stimuli: StimulusSet,
    names: Sequence[str] | None,
    pairs: Pairs,
    networks: Sequence[Network],
    progress: Callable[[float], None],
) -> Content:
    """Each layer's responses are averaged over positions. `pairs` are places in `names`."""
    distances, profiles, seen = [], [], 0
    for network in networks:

        def whole(name: str, size_px: int = network.size_px) -> NDArray[np.uint8]:
            return np.asarray(images.square(stimuli.cropped(name), size_px, stimuli.background))

        layers, batches = LAYERS[network.name], []
        for batch in network.activations(stimuli.map(whole, names), layers):
            maps = (batch[layer].reshape(*batch[layer].shape[:2], -1) for layer in layers)
            batches.append([one.mean(axis=2) for one in maps])
            seen += len(batches[-1][0])
            progress(seen / (len(networks) * len(names or stimuli)))
        for responses in map(np.concatenate, zip(*batches, strict=True)):
            distances.append(pair_distances(responses, pairs, "correlation"))
            profiles.append(comparable(np.sqrt(responses), "correlation"))
    # A layer that is silent to an image has no correlation with any other.
    return Content(
        distances=np.nan_to_num(np.column_stack(distances), nan=1),
        profiles=np.nan_to_num(np.hstack(profiles)),
    )


@dataclass(frozen=True, kw_only=True)
class Kinds:
    """Terms by which a study says how far each kind of image is from each other kind.

    With u and v two images' principal components, they are uv' + vu'. Ridge regression on them
    gives a pair the dissimilarity of measured pairs whose images are like its own.
    """

    profile_mean: Features
    axes: Features  # profile x component

    @classmethod
    def learn(cls, profiles: Features) -> Kinds:
        from sklearn.utils.extmath import randomized_svd

        mean = profiles.mean(axis=0)
        count = min(COMPONENTS, len(profiles) - 1, profiles.shape[1])
        _, _, axes = randomized_svd(_directions(profiles - mean), count, n_iter=4, random_state=0)
        return cls(profile_mean=mean, axes=np.ascontiguousarray(axes.T))

    def positions(self, profiles: Features) -> Floats:
        components = _directions(profiles - self.profile_mean) @ self.axes
        return np.column_stack([components, np.full(len(profiles), _CONSTANT)])

    @staticmethod
    def matrix(pairs: Pairs, positions: Floats) -> Floats:
        u, v = positions[pairs.T]
        i, j = np.triu_indices(positions.shape[1])
        products: Floats = u[:, i] * v[:, j] + u[:, j] * v[:, i]
        return products * np.where(i == j, np.sqrt(0.5), 1)


def _directions(rows: Features) -> Features:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.maximum(lengths, 1e-6), np.float32)
