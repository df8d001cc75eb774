"""What the predictor measures in images. Nothing here depends on anyone's search times."""

import hashlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter, ImageOps

from popout_analysis.models.classical import features, statistics
from popout_analysis.models.classical.filters import pooled
from popout_analysis.models.classical.view import SIZE_PX, Array, View
from popout_analysis.models.interface import Features, Pairs
from popout_analysis.models.metrics import pair_distances
from popout_analysis.models.networks import Network
from popout_analysis.predictor.content import Content, content_of
from popout_analysis.stats.arrays import Floats, Ints
from popout_stimuli import images
from popout_stimuli.sets import StimulusSet

Progress = Callable[[float], None]

# The last layer at each resolution.
NETWORKS: Mapping[str, tuple[str, ...]] = {
    "vgg16": ("pool1", "pool2", "pool3", "pool4", "pool5"),
    "resnet50": ("act1", "layer1", "layer2", "layer3", "layer4"),
}


@dataclass(frozen=True)
class Glimpse:
    """A way of seeing an object. Search is done in the periphery, so detail is left out."""

    name: str
    object_px: int
    margin_px: int
    blur_px: float

    def of(self, picture: Image.Image, background: images.Colour) -> NDArray[np.uint8]:
        """The picture at this size and blur, on a margin of its background."""
        square = images.square(picture, self.object_px, background)
        framed = ImageOps.expand(square, self.margin_px, background)
        return np.asarray(framed.filter(ImageFilter.GaussianBlur(self.blur_px)))


_NETWORK_GLIMPSES = (Glimpse("small", 40, 12, 0), Glimpse("blurred", 96, 16, 3))
_CLASSICAL_GLIMPSE = Glimpse("whole", SIZE_PX - 28, 14, 1)


@dataclass(frozen=True, kw_only=True)
class Appearance:
    """Each pair's distance in each channel, and a profile of each image.

    A profile joins the channels that ignore position; `widths` gives the length of each.
    """

    channels: tuple[str, ...]
    pairs: Pairs
    distances: Floats
    profiles: Features
    widths: Ints
    identities: Ints  # equal for images that look the same, whatever their files
    weights: Mapping[str, Mapping[str, str]]  # each network's provenance
    content: Content | None = None

    @property
    def network_digests(self) -> dict[str, str]:
        return {name: facts["weights_sha256"] for name, facts in self.weights.items()}

    def rows(self, chosen: Ints | slice) -> Appearance:
        """The same images, with only these pairs."""
        content = self.content and replace(self.content, distances=self.content.distances[chosen])
        return replace(
            self, pairs=self.pairs[chosen], distances=self.distances[chosen], content=content
        )


def observe(
    stimuli: StimulusSet,
    pairs: Pairs,
    names: Sequence[str] | None = None,
    progress: Progress = lambda fraction: None,
    *,
    content: bool = False,
) -> Appearance:
    """Measure the images as a study would show them: cut to the set's common bounding box.

    `pairs` are places in `names`, which by default are the whole set's. With `content`, the
    networks also see each whole picture, which takes them several times as long.
    """
    networks = [Network(name) for name in NETWORKS]
    weights = {network.name: network.provenance for network in networks}
    _ = stimuli.bounding_box  # Found once here, and not by every thread.
    looks = list(stimuli.map(lambda name: _look(stimuli.cropped(name), stimuli.background), names))
    distances, profiles, share = {}, [], 0.3 if content else 1
    for name, values, in_profile in _channels(looks, networks, lambda done: progress(share * done)):
        distances[name] = pair_distances(values, pairs, "euclidean")
        if in_profile:
            profiles.append(values)
    whole = None
    if content and networks:
        whole = content_of(
            stimuli, names, pairs, networks, lambda done: progress(share + (1 - share) * done)
        )
    return Appearance(
        channels=tuple(distances),
        pairs=pairs,
        distances=np.column_stack(list(distances.values())),
        profiles=np.hstack(profiles),
        widths=np.array([profile.shape[1] for profile in profiles]),
        identities=np.unique([look.digest for look in looks], return_inverse=True)[1],
        weights=weights,
        content=whole,
    )


@dataclass(frozen=True)
class _Look:
    digest: str
    classical: dict[str, Array]
    glimpses: Mapping[Glimpse, NDArray[np.uint8]]


def _look(picture: Image.Image, background: images.Colour) -> _Look:
    view = View(_CLASSICAL_GLIMPSE.of(picture, background), background)
    return _Look(
        hashlib.sha256(view.rgb.tobytes()).hexdigest(),
        {name: describe(view) for name, describe in (_OVERALL | _DETAILED).items()},
        {glimpse: glimpse.of(picture, background) for glimpse in _NETWORK_GLIMPSES},
    )


def _channels(
    looks: Sequence[_Look], networks: Sequence[Network], progress: Progress
) -> Iterator[tuple[str, Features, bool]]:
    """Each channel's name, its features for every image, and whether it is in the profile."""
    for name in _OVERALL | _DETAILED:
        rows = [look.classical.pop(name).ravel() for look in looks]
        yield name, np.array(rows, np.float32), name in _OVERALL
    passes, seen = list(product(_NETWORK_GLIMPSES, networks)), 0
    for glimpse, network in passes:
        layers, batches = NETWORKS[network.name], []
        for batch in network.activations([look.glimpses[glimpse] for look in looks], layers):
            # The mean response in each quadrant. Every layer follows a ReLU.
            batches.append({layer: pooled(maps, 2) for layer, maps in batch.items()})
            seen += len(batch[layers[0]])
            progress(seen / (len(passes) * len(looks)))
        for layer in layers:
            quadrants = np.concatenate([batch.pop(layer) for batch in batches])
            # Roots keep a few strong responses from deciding the distance.
            label = f"{network.name} {layer}, {glimpse.name}"
            yield label, np.sqrt(quadrants.mean(axis=(2, 3))), True
            yield f"{label}, by quadrant", np.sqrt(quadrants, out=quadrants), False


def _area(view: View) -> Array:
    return np.array([np.sqrt(view.silhouette.mean())])


def _extent(view: View) -> Array:
    """The object's height and width."""
    return np.array([view.silhouette.any(axis=axis).mean() for axis in (1, 0)])


def _mean_colour(view: View) -> Array:
    """The object's mean red-green and blue-yellow, which are exactly zero for a grey one."""
    red, green, blue = view.rgb[view.silhouette].sum(axis=0) / max(1, int(view.silhouette.sum()))
    return np.array([(red - green) / 255, (2 * blue - red - green) / 510])


def _layout(view: View) -> Array:
    return pooled(view.rgb.transpose(2, 0, 1).astype(np.float32), 10)


_OVERALL: dict[str, Callable[[View], Array]] = {
    "area": _area,
    "height and width": _extent,
    "mean colour": _mean_colour,
    "colour histogram": statistics.colour_histogram,
}
_DETAILED: dict[str, Callable[[View], Array]] = {
    "coarse pixels": _layout,
    "gist": features.gist,
    "hog": features.hog,
    "fourier power": statistics.fourier_power,
}
