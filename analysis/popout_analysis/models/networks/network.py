"""A neural network as a model of vision."""

from __future__ import annotations  # or `inspect.signature` fails on names left unimported

import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from popout_analysis.models.interface import Distances, Features, Metric, Model, ModelError, Pairs
from popout_analysis.models.networks import extraction
from popout_analysis.models.networks.names import LOGITS
from popout_stimuli.errors import PopoutError
from popout_stimuli.sets import StimulusSet

if TYPE_CHECKING:
    from torch import nn

    from popout_analysis.models.networks.backbone import Backbone
    from popout_analysis.models.networks.engine import Engine

# timm and torch keep global state while they import and build a network.
_one_load_at_a_time = threading.Lock()


class Network(Model):
    """A network by its short name, its timm name, or `ARCHITECTURE:CHECKPOINT`.

    `distances` gives every main layer or, without `all_layers`, the penultimate one alone, which
    is much faster on a GPU and is cached. `device` and `batch_size` change only the speed.
    """

    family = "networks"

    def __init__(
        self,
        name: str,
        *,
        all_layers: bool = True,
        device: str | None = None,
        batch_size: int | None = None,
    ) -> None:
        self.name = name
        self._all_layers = all_layers
        self._device = device
        self._batch_size = batch_size
        self._given: Backbone | None = None
        self._precision = "float32"

    @classmethod
    def from_module(
        cls,
        module: nn.Module,
        name: str,
        *,
        penultimate: str = "",
        layers: Sequence[str] = (),
        imagenet: bool = False,
        size_px: int = 224,
        mean: tuple[float, float, float],
        std: tuple[float, float, float],
        **running: Any,
    ) -> Network:
        """Your own torch module, which takes RGB in 0-1 normalised by `mean` and `std`.

        `penultimate` and `layers` name submodules, as `named_modules` does; by default the
        module's output is the penultimate layer. With `imagenet`, that output is the logits of
        ImageNet's 1,000 classes. `running` is as for `Network`.
        """
        from popout_analysis.models.networks.loading import users_module

        if imagenet and not penultimate:
            raise ModelError(f"{name} returns logits, so name its penultimate submodule.")
        network = cls(name, **running)
        network._given = users_module(
            module, layers, penultimate, imagenet=imagenet, size_px=size_px, mean=mean, std=std
        )
        return network

    @cached_property
    def _engine(self) -> Engine:
        with _one_load_at_a_time, self._explained("loaded"):
            from popout_analysis.models.networks.engine import Engine

            return Engine(self._backbone(), self._device, self._batch_size)

    def _backbone(self) -> Backbone:
        from popout_analysis.models.networks.loading import named

        return self._given or named(self.name)

    @contextmanager
    def _explained(self, action: str) -> Iterator[None]:
        """Whatever another's network code raises, the user gets a message and the rest go on."""
        try:
            yield
        except PopoutError:
            raise
        except Exception as error:
            cause = " ".join(str(error).split())[:300].rstrip(".") or type(error).__name__
            raise ModelError(f'The model "{self.name}" could not be {action}: {cause}.') from error

    @property
    def layers(self) -> tuple[str, ...]:
        """The main layers, from first to last."""
        return self._engine.backbone.layers

    @property
    def headline(self) -> str:
        """The name of the penultimate layer."""
        return self._engine.backbone.headline

    @property
    def size_px(self) -> int:
        """The side of the square images that the network takes."""
        return self._engine.backbone.size_px

    @property
    def knows_imagenet(self) -> bool:
        """Whether the network has a classifier for ImageNet's 1,000 classes."""
        return self._engine.backbone.imagenet

    @property
    def provenance(self) -> Mapping[str, str]:
        backbone = self._engine.backbone
        return {
            "source": backbone.source,
            "weights_sha256": self._engine.weights_sha256,
            "input": f"{backbone.size_px} px, mean {backbone.mean}, sd {backbone.std}",
            "device": self._engine.device.type,
            **({"gpu_fault": self._engine.gpu_fault} if self._engine.gpu_fault else {}),
            "precision": self._precision,
        }

    def distances(
        self, stimuli: StimulusSet, pairs: Pairs, metric: Metric = "euclidean"
    ) -> Distances:
        if not len(pairs):
            layers = self.layers if self._all_layers else (self.headline,)
            return Distances(
                layers={layer: np.empty(0) for layer in layers}, headline=self.headline
            )
        with self._explained("run"):
            measure = extraction.all_layers if self._all_layers else extraction.headline_only
            distances, self._precision = measure(self._engine, stimuli, pairs, metric)
        return distances

    def features(self, stimuli: StimulusSet) -> Features:
        with self._explained("run"):
            return extraction.features(self._engine, stimuli, stimuli.names, self.headline)

    def logits(self, stimuli: StimulusSet) -> Features:
        """Each image's logits for ImageNet's 1,000 classes."""
        if not self.knows_imagenet:
            raise ModelError(f'The model "{self.name}" has no ImageNet classifier.')
        return self.outputs(stimuli)

    def outputs(self, stimuli: StimulusSet) -> Features:
        """The module's own outputs for each image, whatever its classes."""
        with self._explained("run"):
            return extraction.features(self._engine, stimuli, stimuli.names, LOGITS)

    def head(self, features: Features) -> Features:
        """The logits that the network's own classifier gives to penultimate features."""
        with self._explained("run"):
            return self._engine.head(features)

    def activations(
        self, pictures: Iterable[NDArray[np.uint8]], layers: Sequence[str] | None = None
    ) -> Iterator[dict[str, NDArray[np.float32]]]:
        """The responses to RGB pictures of `size_px` a side, by layer, a batch at a time.

        A layer is one of `layers`, "logits", or the path of any submodule. Responses keep the
        network's own shape: images x channels x height x width in most convolutional layers, and
        images x tokens x channels in a transformer's blocks.
        """
        with self._explained("run"):
            yield from self._engine.run(pictures, layers or self.layers)
