"""Linear layers on an x86 processor, through oneDNN.

torch gives them to MKL, which takes over twice as long on AMD's processors. They are nearly all of
a transformer's work. Both libraries compute in float32.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode


def quick_linear_layers() -> AbstractContextManager[Any]:
    """Within the block, and for this thread alone."""
    backends: Any = torch.backends
    both = backends.mkl.is_available() and backends.mkldnn.is_available()
    return _ThroughOneDnn() if both else nullcontext()


class _ThroughOneDnn(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        return (_linear if func is functional.linear else func)(*args, **(kwargs or {}))


def _linear(input: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    plain = input.dtype == weight.dtype == torch.float32 and weight.ndim == 2
    # oneDNN reads a bias as one number after another, whatever its shape and strides.
    plain &= bias is None or (bias.shape == weight.shape[:1] and bias.is_contiguous())
    plain &= input.is_cpu and input.layout == weight.layout == torch.strided and input.numel() > 0
    if not plain:
        return functional.linear(input, weight, bias)
    rows = input.reshape(-1, input.shape[-1]).to_mkldnn()
    return functional.linear(rows, weight, bias).to_dense().reshape(*input.shape[:-1], -1)
