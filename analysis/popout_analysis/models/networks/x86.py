"""Quicker linear and convolutional layers on an x86 processor, still in float32.

torch gives linear layers to MKL, which takes over twice as long as oneDNN on AMD's processors. They
are nearly all of a transformer's work.

A wide 3 x 3 convolution needs a quarter of the multiplications by Winograd's method (Lavin and
Gray, 2016). Filters and 6 x 6 tiles of the input are taken as polynomials, whose values at six
points a side are multiplied and then turned back into 4 x 4 tiles of the output.
"""

import math
import weakref
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

# With fewer channels or tiles than these, the transforms cost more than they save.
_WIDE_CHANNELS, _FEWEST_TILES = 128, 16
_VALUES_AT_ONCE = 1_700_000  # few enough to stay in the processor's cache
_PREPARED_BYTES = 400 << 20
_POINTS = 0, 2 / 3, -2 / 3, 3 / 2, -3 / 2  # and infinity. These round less than whole numbers.


def _values_at_points(coefficients: int) -> Any:
    return np.vstack([np.vander(_POINTS, coefficients, increasing=True), np.eye(coefficients)[-1]])


_OF_FILTER, _OF_INPUT, _TO_OUTPUT = (
    torch.tensor(np.kron(side, side), dtype=torch.float32, device="cpu").contiguous()
    for side in (
        _values_at_points(3),
        np.linalg.inv(_values_at_points(6)).T,
        _values_at_points(4).T,
    )
)


def quick_layers(*, fixed_weights: bool) -> AbstractContextManager[Any]:
    """For one network, and in the thread that enters it, which it may do again and again.

    Weights that never change are prepared once, and the copies are kept.
    """
    backends: Any = torch.backends
    both = backends.mkl.is_available() and backends.mkldnn.is_available()
    return _QuickLayers(_PREPARED_BYTES * fixed_weights) if both else nullcontext()


class _QuickLayers(TorchFunctionMode):
    def __init__(self, room_bytes: int) -> None:
        super().__init__()
        # glibc keeps free memory up to twice the largest block under 32 MiB that was ever freed.
        # With less, it hands a batch's tensors back to the system, and must fetch them again.
        np.empty((32 << 20) - (64 << 10), np.uint8)
        self._room_bytes = room_bytes
        self._prepared: dict[Tensor, list[Tensor]] = {}
        self._spare: list[NDArray[np.float32]] = []

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        quick = {functional.linear: self._linear, functional.conv2d: self._conv2d}
        return quick.get(func, func)(*args, **(kwargs or {}))

    def _packed(
        self, weight: Tensor, matrices: Callable[[Tensor], Iterable[Tensor]]
    ) -> list[Tensor]:
        """A parameter's matrices in the order that oneDNN reads; none once the room is used up."""
        if (
            weight not in self._prepared
            and isinstance(weight, nn.Parameter)
            and self._room_bytes > 0
        ):
            pack = torch.ops.mkldnn._reorder_linear_weight
            self._prepared[weight] = [pack(one.contiguous(), 256) for one in matrices(weight)]
            self._room_bytes -= sum(4 * one.numel() for one in self._prepared[weight])
        return self._prepared.get(weight, [])

    def _linear(self, input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
        if not (_usual(input, weight, bias) and weight.ndim == 2):
            return functional.linear(input, weight, bias)
        return self._by_rows(input, weight, bias)

    def _by_rows(self, input: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        (matrix,) = self._packed(weight, lambda own: [own.flatten(1)]) or [weight.flatten(1)]
        rows = _product(input.reshape(-1, input.shape[-1]), matrix, bias)
        return rows.reshape(*input.shape[:-1], -1)

    def _conv2d(self, *args: Any, **kwargs: Any) -> Tensor:
        """A call is taken over only as `nn.Conv2d` makes it, with no stride, gaps or groups."""
        match args:
            case images, weight, bias, (1, 1), padding, (1, 1), 1 if _usual(images, weight, bias):
                channels_last = images.is_contiguous(memory_format=torch.channels_last)
                if channels_last and (weight.shape[2:], padding) == ((1, 1), (0, 0)):
                    pixels = self._by_rows(images.permute(0, 2, 3, 1), weight, bias)
                    return pixels.permute(0, 3, 1, 2)
                if channels_last and (weight.shape[2:], padding) == ((3, 3), (1, 1)):
                    return self._three_by_three(images, weight, bias)
        return functional.conv2d(*args, **kwargs)

    def _three_by_three(self, images: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
        count, channels, height, width = images.shape
        step = max(1, _VALUES_AT_ONCE // (height * width * max(channels, len(weight))))
        wide = min(channels, len(weight)) >= _WIDE_CHANNELS
        large = _tiles(height) * _tiles(width) >= _FEWEST_TILES
        if wide and large and (filters := self._packed(weight, _filter_values)):
            convolve = partial(_by_tiles, filters=filters)
        elif step < count:
            convolve = partial(functional.conv2d, weight=weight, padding=1)
        else:
            return functional.conv2d(images, weight, bias, padding=1)
        result = self._empty(count, height, width, len(weight)).permute(0, 3, 1, 2)
        for some, out in zip(images.split(step), result.split(step), strict=True):
            torch.add(convolve(some), 0 if bias is None else bias[:, None, None], out=out)
        return result

    def _empty(self, *shape: int) -> Tensor:
        """An empty tensor, in the memory of an earlier one that is no longer used.

        The system takes large blocks back when they are freed, and is slow to hand them out again.
        """
        size = math.prod(shape)
        block = self._spare.pop() if self._spare else np.empty(0, np.float32)
        if block.size < size:
            block = np.empty(size, np.float32)
        part = block[:size]
        weakref.finalize(part, self._spare.append, block)
        return torch.from_numpy(part).view(shape)


def _usual(input: Tensor, weight: Tensor, bias: Tensor | None) -> bool:
    dense = input.is_cpu and input.layout == weight.layout == torch.strided and input.numel() > 0
    # oneDNN reads a bias as one number after another, whatever its shape and strides.
    plain = bias is None or (bias.shape == weight.shape[:1] and bias.is_contiguous())
    return dense and plain and input.dtype == weight.dtype == torch.float32


def _product(rows: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`functional.linear` by oneDNN."""
    product: Tensor = torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")
    return product


def _tiles(side_px: int) -> int:
    return -(-side_px // 4)


def _filter_values(weight: Tensor) -> Tensor:
    """[point, output channel, input channel]."""
    return _product(_OF_FILTER, weight.reshape(-1, 9)).view(36, *weight.shape[:2])


def _by_tiles(images: Tensor, filters: list[Tensor]) -> Tensor:
    """Each step takes the name of the last, which frees its memory."""
    count, channels, height, width = images.shape
    down, across = _tiles(height), _tiles(width)
    margins = 0, 0, 1, 4 * across - width + 1, 1, 4 * down - height + 1
    x = functional.pad(images.permute(0, 2, 3, 1), margins).unfold(1, 6, 4).unfold(2, 6, 4)
    x = x.permute(4, 5, 0, 1, 2, 3).reshape(36, -1)  # [place in tile, tile and channel]
    x = _product(_OF_INPUT, x.T).view(36, -1, channels)
    x = torch.stack(list(map(_product, x, filters, strict=True)))
    x = _product(_TO_OUTPUT, x.view(36, -1).T).view(4, 4, count, down, across, -1)
    x = x.permute(2, 3, 0, 4, 1, 5).reshape(count, 4 * down, 4 * across, -1)
    return x[:, :height, :width].permute(0, 3, 1, 2)
