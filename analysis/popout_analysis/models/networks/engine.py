"""Running a network on the best device there is, in batches that fit its memory."""

import os
import threading
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from popout_analysis.models.networks.backbone import Backbone
from popout_analysis.models.networks.linear import quick_linear_layers

Responses = dict[str, NDArray[np.float32]]

# Images in a batch at 224 px; larger images come in proportionally smaller batches. On a CPU, the
# tensors of a larger batch are too big for the allocator to reuse, and cost page faults.
_SMALL_BATCH, _CUDA_BATCH = 4, 128
# cuDNN's settings are global, and layers are read through hooks on a shared module.
_one_pass_at_a_time = threading.Lock()


def default_device() -> str:
    """`POPOUT_DEVICE` if it is set; otherwise CUDA, then MPS, then the CPU."""
    if chosen := os.environ.get("POPOUT_DEVICE"):
        return chosen
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def networks_at_once() -> int:
    """Three on a GPU with 12 GB free, which holds any three of the catalogue. Otherwise one."""
    with suppress(Exception):  # A device that does not exist is named when a network is loaded.
        if default_device().startswith("cuda"):
            return 3 if torch.cuda.mem_get_info(default_device())[0] >= 12e9 else 1
    return 1


class Engine:
    """A backbone on a device, in evaluation mode."""

    def __init__(self, backbone: Backbone, device: str | None, batch_size: int | None) -> None:
        self.backbone = backbone
        self.weights_sha256 = backbone.weights_sha256  # read while they are still on the CPU
        self.device = torch.device(device or default_device())
        self.cuda = self.device.type == "cuda"
        usual = _CUDA_BATCH if self.cuda else _SMALL_BATCH
        self.batch_size = batch_size or self._scaled(usual)
        # Channels-last is faster, but breaks a module that calls `view` on its feature maps.
        self._channels_last = not backbone.users_code and self.device.type != "mps"
        backbone.module.eval().requires_grad_(False).to(self.device)
        if self._channels_last:
            for layer in backbone.module.modules():
                if isinstance(layer, nn.Conv2d):
                    layer.weight.data = layer.weight.contiguous(memory_format=torch.channels_last)
        self._mean, self._std = (
            torch.tensor(values, device=self.device).view(1, -1, 1, 1)
            for values in (backbone.mean, backbone.std)
        )

    def _scaled(self, images_at_224_px: int) -> int:
        return max(1, images_at_224_px * 224**2 // max(224, self.backbone.size_px) ** 2)

    def run(
        self, pictures: Iterable[NDArray[np.uint8]], layers: Collection[str], *, half: bool = False
    ) -> Iterator[Responses]:
        """The layers' responses, a batch at a time. `half` computes in float16."""
        size = self.batch_size if len(layers) == 1 else self._scaled(_SMALL_BATCH)
        remaining = iter(pictures)
        running: list[dict[str, Tensor]] = []
        # Each batch is fetched one step late, so a GPU works while the next one is assembled.
        while batch := list(islice(remaining, min(size, self.batch_size))):
            pixels = torch.empty(
                len(batch), *batch[0].shape, dtype=torch.uint8, pin_memory=self.cuda
            )
            np.stack(batch, out=pixels.numpy())
            finished, running = _fetched(running), []
            running = self._start(pixels, layers, half)
            while finished:
                yield finished.pop(0)
        yield from _fetched(running)

    def _start(
        self, pixels: Tensor, layers: Collection[str], half: bool
    ) -> list[dict[str, Tensor]]:
        """The batch's responses, in several parts if the device's memory will not hold it."""
        try:
            with _one_pass_at_a_time:
                return [self._forward(pixels, layers, half)]
        except RuntimeError as error:
            # CUDA has its own class for this, but cuDNN and MPS only say so.
            full = any(sign in str(error) for sign in ("out of memory", "ALLOC_FAILED"))
            if not full or len(pixels) == 1:
                raise
        self.batch_size = min(self.batch_size, len(pixels) // 2)
        return [
            {layer: responses.cpu() for layer, responses in part.items()}
            for smaller in pixels.tensor_split(-(-len(pixels) // self.batch_size))
            for part in self._start(smaller, layers, half)
        ]

    @torch.inference_mode()
    def _forward(self, pixels: Tensor, layers: Collection[str], half: bool) -> dict[str, Tensor]:
        images = pixels.to(self.device, non_blocking=self.cuda).permute(0, 3, 1, 2).float()
        images = images.div_(255).sub_(self._mean).div_(self._std)
        if not self.cuda:
            with quick_linear_layers():
                return self.backbone.forward(self._laid_out(images), layers)
        # cuDNN's default for float32 is TF32, which has no more digits than float16.
        with (
            torch.backends.cudnn.flags(enabled=True, allow_tf32=False),
            torch.autocast("cuda", torch.float16, enabled=half),
        ):
            return self.backbone.forward(self._laid_out(images), layers)

    def _laid_out(self, images: Tensor) -> Tensor:
        return images if self._channels_last else images.contiguous()

    @torch.inference_mode()
    def head(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        """The classifier's logits for these penultimate features."""
        classifier = self.backbone.classifier
        if not isinstance(classifier, nn.Linear):
            raise ValueError("its classifier is not a single linear layer")
        logits = classifier(torch.tensor(features, dtype=torch.float32, device=self.device))
        return np.asarray(logits.cpu().numpy())


def _fetched(parts: list[dict[str, Tensor]]) -> list[Responses]:
    return [{layer: values.cpu().numpy() for layer, values in part.items()} for part in parts]
