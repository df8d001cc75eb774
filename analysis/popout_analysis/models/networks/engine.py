"""Running a network on a device, in batches that fit its memory."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from popout_analysis.models.networks.backbone import Backbone
from popout_analysis.models.networks.devices import DeviceChoice, choose_device, computing
from popout_analysis.models.networks.x86 import quick_layers

Responses = dict[str, NDArray[np.float32]]

# Images in a batch at 224 px; larger images come in proportionally smaller batches. On a CPU, the
# tensors of a larger batch are too big for the allocator to reuse, and cost page faults.
_SMALL_BATCH, _CUDA_BATCH = 4, 128
# torch keeps cuDNN's plans for each thread, so every new thread would have to make them again.
_cuda_thread = ThreadPoolExecutor(1, "cuda")


class Normaliser:
    """From 8-bit pictures (images x height x width x RGB) to a network's input on the device."""

    def __init__(self, mean: Sequence[float], std: Sequence[float], device: torch.device) -> None:
        self._device = device
        self._mean, self._std = (
            torch.tensor(values, device=device).view(1, -1, 1, 1) for values in (mean, std)
        )
        # The pictures' own layout is the faster, but older torch cannot train in it on MPS.
        self.channels_last = device.type != "mps"

    def __call__(self, pixels: Tensor) -> Tensor:
        images = pixels.to(self._device, non_blocking=self._device.type == "cuda")
        images = images.permute(0, 3, 1, 2).float().div_(255).sub_(self._mean).div_(self._std)
        return images if self.channels_last else images.contiguous()


class Engine:
    """A backbone on a device, in evaluation mode."""

    def __init__(self, backbone: Backbone, device: str | None, batch_size: int | None) -> None:
        self.backbone = backbone
        self.weights_sha256 = backbone.weights_sha256  # read while they are still on the CPU
        choice = DeviceChoice(device) if device else choose_device()
        self.device, self.gpu_fault = torch.device(choice.device), choice.gpu_fault
        self.cuda = self.device.type == "cuda"
        if self.cuda and self.device.index is None:  # Each thread has a current card of its own.
            self.device = torch.device("cuda", torch.cuda.current_device())
        usual = _CUDA_BATCH if self.cuda else _SMALL_BATCH
        self.batch_size = batch_size or self._scaled(usual)
        with computing():
            backbone.module.eval().requires_grad_(False).to(self.device)
            self._normalised = Normaliser(backbone.mean, backbone.std, self.device)
        self._quick_layers = quick_layers(fixed_weights=not backbone.users_code)
        if backbone.users_code:  # It may call `view` on its feature maps, which needs the default.
            self._normalised.channels_last = False
        if self._normalised.channels_last:
            for layer in backbone.module.modules():
                if isinstance(layer, nn.Conv2d):
                    layer.weight.data = layer.weight.contiguous(memory_format=torch.channels_last)

    def _scaled(self, images_at_224_px: int) -> int:
        return max(1, images_at_224_px * 224**2 // max(224, self.backbone.size_px) ** 2)

    def run(
        self, pictures: Iterable[NDArray[np.uint8]], layers: Collection[str], *, half: bool = False
    ) -> Iterator[Responses]:
        """The layers' responses, a batch at a time. `half` computes in float16."""
        size = self.batch_size if len(layers) == 1 else self._scaled(_SMALL_BATCH)
        remaining = iter(pictures)
        while batch := list(islice(remaining, min(size, self.batch_size))):
            pixels = torch.empty(
                len(batch), *batch[0].shape, dtype=torch.uint8, pin_memory=self.cuda
            )
            np.stack(batch, out=pixels.numpy())
            yield from self._in_parts(pixels, layers, half)

    def _in_parts(self, pixels: Tensor, layers: Collection[str], half: bool) -> list[Responses]:
        """The batch's responses, in several parts if the device's memory will not hold it."""
        try:
            if self.cuda:
                return [_cuda_thread.submit(self._forward, pixels, layers, half).result()]
            return [self._forward(pixels, layers, half)]
        except RuntimeError as error:
            # CUDA has its own class for this, but cuDNN and MPS only say so.
            full = any(sign in str(error) for sign in ("out of memory", "ALLOC_FAILED"))
            if not full or len(pixels) == 1:
                raise
        self.batch_size = min(self.batch_size, len(pixels) // 2)
        smaller = pixels.tensor_split(-(-len(pixels) // self.batch_size))
        return [part for some in smaller for part in self._in_parts(some, layers, half)]

    @computing()
    @torch.inference_mode()
    def _forward(self, pixels: Tensor, layers: Collection[str], half: bool) -> Responses:
        with torch.autocast("cuda", torch.float16, half) if self.cuda else self._quick_layers:
            responses = self.backbone.forward(self._normalised(pixels), layers)
        return {layer: values.cpu().numpy() for layer, values in responses.items()}

    @torch.inference_mode()
    def head(self, features: NDArray[np.float32]) -> NDArray[np.float32]:
        """The classifier's logits for these penultimate features."""
        classifier = self.backbone.classifier
        if not isinstance(classifier, nn.Linear):
            raise ValueError("its classifier is not a single linear layer")
        with computing():
            logits = classifier(torch.tensor(features, dtype=torch.float32, device=self.device))
            return np.asarray(logits.cpu().numpy())
