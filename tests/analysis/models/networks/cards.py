"""Stand-ins for GPUs that torch cannot use. They raise torch's own messages."""

import pytest
import torch

from popout_analysis.models.networks import devices

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")

NO_KERNEL = RuntimeError(
    "CUDA error: no kernel image is available for execution on the device\n"
    "CUDA kernel errors might be asynchronously reported at some other API call"
)
OLD_DRIVER = RuntimeError(
    "The NVIDIA driver on your system is too old (found version 12040). Please update your GPU "
    "driver by downloading and installing a new version"
)
NOT_BUILT = AssertionError("Torch not compiled with CUDA enabled")


def install_card(monkeypatch, error, capability=(7, 0)):
    """One card, on which whatever starts CUDA raises the error."""
    ones = torch.ones

    def fail(*_):
        raise error

    monkeypatch.delenv("POPOUT_DEVICE", raising=False)
    monkeypatch.setattr(
        torch, "ones", lambda *a, **k: fail() if k.get("device") == "cuda" else ones(*a, **k)
    )
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: error is not NOT_BUILT)
    monkeypatch.setattr(devices.shutil, "which", lambda name: name)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: int(error is not NOT_BUILT))
    monkeypatch.setattr(torch.cuda, "get_rng_state", fail)
    monkeypatch.setattr(torch.cuda, "get_device_name", lambda _: "Tesla V100")
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _: capability)
    devices._warn_once.cache_clear()
