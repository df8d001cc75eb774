"""Equation 3 for a batch of patches, in torch.

With A an image and B its reflection, S = 1 - Σ|A - B| / Σ(A + B). Neither is negative, so this
is 2 Σ min(A, B) / Σ(A + B), which needs B only where A is.
"""

import math
from collections.abc import Iterable, Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional

from popout_analysis.models.networks.devices import default_device
from popout_analysis.models.symmetry.patches import DECIMALS, Patch
from popout_analysis.stats.arrays import Floats

# Pixels in a batch. A processor is fastest while the batch stays in its cache.
_CPU_PIXELS, _CUDA_PIXELS = 1 << 17, 1 << 23


def reflection_scores(patches: Iterable[Patch], axes_deg: Sequence[float]) -> Iterator[Floats]:
    """Each batch's scores, [patch, axis]. A patch with nothing in it scores NaN."""
    device = default_device()
    if device.startswith("mps"):  # It aborts the process if a network is using it meanwhile.
        device = "cpu"
    for batch in _batches(patches, _CUDA_PIXELS if device.startswith("cuda") else _CPU_PIXELS):
        yield _scores(batch, axes_deg, device).cpu().double().numpy().round(DECIMALS)


def _batches(patches: Iterable[Patch], most_pixels: int) -> Iterator[list[Patch]]:
    """Runs of patches that, padded to the largest among them, fit the limit."""
    batch: list[Patch] = []
    height = width = 0
    for patch in patches:
        rows, columns = patch.pixels.shape[1:]
        if batch and (len(batch) + 1) * max(height, rows) * max(width, columns) > most_pixels:
            yield batch
            batch, height, width = [], 0, 0
        batch.append(patch)
        height, width = max(height, rows), max(width, columns)
    if batch:
        yield batch


@torch.inference_mode()
def _scores(batch: Sequence[Patch], axes_deg: Sequence[float], device: str) -> Tensor:
    """A scene is compared only where its reflection falls inside the picture too.

    An extra channel of ones marks the picture, and is reflected with it. An object needs none,
    since it is known to be zero beyond its box.
    """
    channels, height, width = map(max, zip(*(patch.pixels.shape for patch in batch), strict=True))
    framed = any(patch.is_scene for patch in batch)
    canvas = torch.zeros(len(batch), channels + framed, height, width, dtype=torch.uint8)
    for place, patch in zip(canvas.numpy(), batch, strict=True):
        place = place[:, : patch.pixels.shape[1], : patch.pixels.shape[2]]
        place[:channels], place[channels:] = patch.pixels, 1
    canvas = canvas.to(device).float()
    image, frame = canvas[:, :channels], canvas[:, channels:]
    centres = torch.tensor([patch.centre for patch in batch], device=device)
    scenes = torch.tensor([patch.is_scene for patch in batch], device=device)
    mass, scores = _total(image), []
    for axis_deg in axes_deg:
        grid = _mirror_grid(centres, axis_deg, height, width)
        reflected = functional.grid_sample(canvas, grid, align_corners=False)
        mirror, shown, both = reflected[:, :channels], image, 2 * mass
        if framed:
            mirror, shown = mirror.mul_(frame), image * reflected[:, channels:]
            both = torch.where(scenes, _total(shown) + _total(mirror), both)
            shown[~scenes] = image[~scenes]
        scores.append(2 * _total(torch.minimum(shown, mirror, out=mirror)) / both)
    return torch.stack(scores, dim=1).clamp_(0, 1)


def _total(images: Tensor) -> Tensor:
    return images.sum(dim=(1, 2, 3))


def _mirror_grid(centres: Tensor, axis_deg: float, height: int, width: int) -> Tensor:
    """Where each pixel's mirror image lies, from -1 to 1 across the canvas: [patch, y, x, 2]."""
    cos, sin = math.cos(math.radians(2 * axis_deg)), math.sin(math.radians(2 * axis_deg))
    scale = centres.new_tensor([2 / width, 2 / height])
    x = torch.arange(width, device=centres.device) - centres[:, :1]
    y = torch.arange(height, device=centres.device) - centres[:, 1:]  # downwards
    across = (x[..., None] * centres.new_tensor([cos, -sin]) + centres[:, None] + 0.5) * scale - 1
    down = y[..., None] * centres.new_tensor([-sin, -cos]) * scale
    # Adding whole rows is several times faster than broadcasting over pairs of numbers.
    return down.repeat(1, 1, width).add_(across.flatten(1)[:, None]).view(-1, height, width, 2)
