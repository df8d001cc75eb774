"""A torch module, with what is needed to feed it and to read its layers."""

import hashlib
from collections.abc import Collection, Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor, nn

from popout_analysis.models.networks.names import LOGITS, PENULTIMATE


class _EnoughError(Exception):
    """Ends a forward pass that has given every layer that was asked for."""


@dataclass(frozen=True, kw_only=True)
class Backbone:
    """`paths` names the submodule whose output each layer is, from first to last.

    A headline that is not among them is timm's input to the classifier. The path "" is the module.
    `last_by_token` are a transformer's last submodules, of whose work the classifier reads only the
    first token's.
    """

    module: nn.Module
    source: str
    paths: Mapping[str, str]
    headline: str = PENULTIMATE
    size_px: int
    mean: tuple[float, ...]
    std: tuple[float, ...]
    imagenet: bool  # whether the module returns the logits of ImageNet's 1,000 classes
    classifier: nn.Module | None = None
    users_code: bool = False
    last_by_token: tuple[nn.Module, ...] = ()

    @property
    def layers(self) -> tuple[str, ...]:
        """The main layers. The last is the headline."""
        return (*(layer for layer in self.paths if layer != self.headline), self.headline)

    @cached_property
    def weights_sha256(self) -> str:
        """A digest of the weights themselves, whatever file they came from."""
        digest = hashlib.sha256()
        for name, tensor in self.module.state_dict().items():
            digest.update(name.encode())
            digest.update(tensor.cpu().reshape(-1).view(torch.uint8).numpy().data)
        return digest.hexdigest()

    def forward(self, images: Tensor, layers: Collection[str]) -> dict[str, Tensor]:
        """The layers' responses to normalised images, in float32, from one forward pass."""
        outputs: dict[str, Tensor] = {}
        # Any other submodule may be called again, and then its last output counts.
        may_stop = not self.users_code and set(layers) <= set(self.layers[:-1])

        def keep(layer: str, _module: nn.Module | None, _inputs: Any, output: Any) -> None:
            tensor = output[0] if isinstance(output, tuple | list) else output
            # A copy, because a later in-place ReLU would overwrite the tensor itself.
            outputs[layer] = tensor.to(
                torch.float32, memory_format=torch.contiguous_format, copy=True
            )
            if may_stop and outputs.keys() >= set(layers):
                raise _EnoughError

        module: Any = self.module
        with ExitStack() as hooks, suppress(_EnoughError):
            for layer in layers:
                if layer not in (self.headline, LOGITS) or layer in self.paths:
                    submodule = module.get_submodule(self.paths.get(layer, layer))
                    hooks.enter_context(submodule.register_forward_hook(partial(keep, layer)))
            if set(layers) <= {self.headline, LOGITS}:
                for submodule in self.last_by_token:
                    hooks.enter_context(submodule.register_forward_pre_hook(_first_token))
            if self.headline in self.paths:
                logits = module(images)
            else:
                maps = module.forward_features(images)
                keep(self.headline, None, None, module.forward_head(maps, pre_logits=True))
                logits = module.forward_head(maps) if LOGITS in layers else None
        if LOGITS in layers:
            keep(LOGITS, None, None, logits)
        if self.headline in outputs:
            outputs[self.headline] = outputs[self.headline].flatten(1)
        if silent := [layer for layer in layers if layer not in outputs]:
            raise ValueError(f'the forward pass never calls "{silent[0]}"')
        return {layer: outputs[layer] for layer in layers}


def _first_token(_module: nn.Module, inputs: tuple[Tensor]) -> Tensor:
    return inputs[0][:, :1]
