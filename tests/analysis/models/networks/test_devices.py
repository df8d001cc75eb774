import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest
import torch

from popout_analysis.models.networks import Network, devices
from popout_analysis.models.networks.engine import Normaliser
from tests.analysis.models.networks import cards, small
from tests.analysis.models.networks.cards import needs_cuda
from tests.analysis.models.networks.small import PLAIN, noise_set


@pytest.mark.parametrize(
    ("error", "capability", "advice"),
    [
        (cards.NO_KERNEL, (7, 0), "Tesla V100 (compute capability 7.0). Install torch"),
        (cards.NO_KERNEL, (6, 1), "for CUDA 12.6: https://pytorch.org"),
        (cards.NO_KERNEL, (13, 0), "for a later CUDA"),
        (cards.OLD_DRIVER, (8, 6), "Update the driver"),
        (cards.NOT_BUILT, (8, 6), "built without CUDA. Install torch"),
    ],
)
def test_a_gpu_that_torch_cannot_use_gives_way_to_the_cpu_and_says_why(
    monkeypatch, caplog, error, capability, advice
):
    cards.install_card(monkeypatch, error, capability)
    for _ in range(2):
        network = Network.from_module(torch.nn.Identity(), "mine", size_px=16, **PLAIN)
        expected = small.as_input(noise_set(2), 16, **PLAIN).flatten(1)
        np.testing.assert_allclose(network.features(noise_set(2)), expected, atol=1e-6)
    assert network.provenance["device"] == "cpu"
    assert advice in network.provenance["gpu_fault"]
    assert caplog.text.count(advice) == 1


def test_a_machine_without_a_gpu_is_told_nothing(monkeypatch):
    cards.install_card(monkeypatch, cards.OLD_DRIVER)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 0)
    assert devices.choose_device().gpu_fault == ""


def in_a_new_python(script, **environment):
    found = subprocess.check_output(
        [sys.executable, "-c", script], cwd=Path(__file__).parents[4], env=os.environ | environment
    )
    return json.loads(found)


@needs_cuda
def test_a_real_card_with_no_code_for_it_gives_way_to_the_cpu():
    # This has CUDA ignore the compiled code. What is left suits only the newest cards.
    if any(name.startswith("compute_") for name in torch.cuda.get_arch_list()):
        newest = int(torch.cuda.get_arch_list()[-1].partition("_")[2])
        if torch.cuda.get_device_capability() >= divmod(newest, 10):
            pytest.skip("the driver can compile torch's code for this card")
    script = f"import json, {devices.__name__} as d; print(json.dumps(d.choose_device()))"
    device, fault = in_a_new_python(script, CUDA_FORCE_PTX_JIT="1")
    assert device == "cpu"
    assert f"it has no code for the {torch.cuda.get_device_name()}" in fault


def test_a_notebooks_precision_neither_reaches_a_network_nor_is_changed_by_it():
    """In a process of its own, since torch's settings cannot be put back as they started."""
    found = in_a_new_python("import tests.analysis.models.networks.notebook")
    assert len(found) == 5
    for setting, seen in found.items():
        assert set(seen["during"]) == {"ieee"}, setting
        assert seen["after"] == seen["before"], setting
        assert seen["error"] < 1e-5, setting  # TF32 gives 3e-4.


def test_a_network_waits_while_another_thread_computes():
    network = Network.from_module(torch.nn.Identity(), "mine", size_px=16, **PLAIN)
    network.features(noise_set(1))
    thread = threading.Thread(target=network.features, args=[noise_set(1)])
    with devices.computing():
        thread.start()
        thread.join(0.3)
        assert thread.is_alive()
    thread.join()


@pytest.mark.parametrize(("device", "contiguous"), [("cpu", False), ("mps", True)])
def test_mps_is_never_given_channels_last(monkeypatch, device, contiguous):
    tensor = torch.tensor
    monkeypatch.setattr(torch, "tensor", lambda values, device: tensor(values))
    monkeypatch.setattr(torch.Tensor, "to", lambda self, *_, **__: self)
    normalised = Normaliser((0.5,) * 3, (0.25,) * 3, torch.device(device))
    images = normalised(torch.full((2, 4, 4, 3), 255, dtype=torch.uint8))
    assert (images.shape, images.unique().tolist()) == ((2, 3, 4, 4), [2])
    assert images.is_contiguous() == contiguous
