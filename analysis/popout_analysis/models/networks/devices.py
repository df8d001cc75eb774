"""Which device torch computes on, and how Popout's threads share it."""

import logging
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any, NamedTuple

import torch

_log = logging.getLogger(__name__)
_BUILDS = "https://pytorch.org/get-started/locally/"
_one_thread_at_a_time = threading.RLock()


class DeviceChoice(NamedTuple):
    """`gpu_fault` says why the machine's GPU was passed over, and what to install."""

    device: str
    gpu_fault: str = ""


def choose_device() -> DeviceChoice:
    """`POPOUT_DEVICE` if it is set; otherwise a CUDA device that works, then MPS, then the CPU."""
    if chosen := os.environ.get("POPOUT_DEVICE"):
        return DeviceChoice(chosen)
    if not _has_cuda_card():
        return DeviceChoice("mps" if torch.backends.mps.is_available() else "cpu")
    if fault := device_fault("cuda"):
        _warn_once(fault)
        return DeviceChoice("cpu", fault)
    return DeviceChoice("cuda")


def default_device() -> str:
    """The name of the chosen device."""
    return choose_device().device


def _has_cuda_card() -> bool:
    """Unlike `torch.cuda.is_available`, this counts one whose driver or torch does not suit."""
    if torch.backends.cuda.is_built():
        return torch.cuda.device_count() > 0
    return shutil.which("nvidia-smi") is not None


@cache
def _warn_once(gpu_fault: str) -> None:
    _log.warning("Popout is using the CPU. %s", gpu_fault)


def device_fault(device: str) -> str:
    """Why torch cannot compute on the device, and what to do about it; empty if it can.

    A card that does not suit torch counts as available, and fails only once it computes.
    """
    try:
        torch.ones(2, device=device).add(1).cpu()
    except Exception as error:  # Its class depends on the device and on torch's build.
        return f'PyTorch {torch.__version__} cannot compute on "{device}": {_cause(error, device)}'
    return ""


def _cause(error: Exception, device: str) -> str:
    said = str(error).strip().partition("\n")[0].rstrip(".")
    if "no kernel image" in said:
        major, minor = torch.cuda.get_device_capability(device)
        card = f"{torch.cuda.get_device_name(device)} (compute capability {major}.{minor})"
        # CUDA 13 dropped every card before Turing, such as the V100 and the GTX 10 series.
        build = "CUDA 12.6" if (major, minor) < (7, 5) else "a later CUDA"
        return f"it has no code for the {card}. Install torch for {build}: {_BUILDS}"
    if "driver on your system is too old" in said:
        return (
            f"the NVIDIA driver is too old for CUDA {torch.version.cuda}. Update the driver, or "
            f"install torch for the CUDA that `nvidia-smi` shows: {_BUILDS}"
        )
    if "not compiled with CUDA" in said:
        return f"it was built without CUDA. Install torch for CUDA: {_BUILDS}"
    return f"{said}."


def networks_at_once() -> int:
    """Three on a GPU with 12 GB free, which holds any three of the catalogue. Otherwise one."""
    with suppress(Exception):  # A device that does not exist is named when a network is loaded.
        if (device := default_device()).startswith("cuda"):
            return 3 if torch.cuda.mem_get_info(device)[0] >= 12e9 else 1
    return 1


@contextmanager
def computing() -> Iterator[None]:
    """A block in which no other thread runs a network, and float32 has all of its digits.

    torch's precision is set for the whole process, a network's layers are read through hooks on a
    shared module, and MPS aborts the process if two threads use it at once.
    """
    with _one_thread_at_a_time, ExitStack() as restore:
        _use_whole_float32(restore)
        yield


def _use_whole_float32(restore: ExitStack) -> None:
    """cuDNN's default, and a notebook's usual choice, is TF32, which has float16's digits."""
    backends: Any = torch.backends
    # Reading `allow_tf32` raises once anyone has set `fp32_precision`. Each of the latter follows
    # its parent unless it was set itself, so parents come first, and what follows is left alone.
    cuda = backends.cudnn, backends.cuda.matmul, backends.cudnn.conv, backends.cudnn.rnn
    cpu = backends.mkldnn.matmul, backends.mkldnn.conv, backends.mkldnn.rnn
    for level in (backends, *cuda, *cpu):
        if level.fp32_precision != "ieee":
            restore.callback(setattr, level, "fp32_precision", level.fp32_precision)
            level.fp32_precision = "ieee"
