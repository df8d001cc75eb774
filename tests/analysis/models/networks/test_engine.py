import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from popout_analysis.models.interface import ModelError
from popout_analysis.models.networks import Network, extraction
from popout_stimuli.sets import StimulusSet
from tests.analysis.models.networks import small
from tests.analysis.models.networks.cards import needs_cuda
from tests.analysis.models.networks.small import PLAIN, all_pairs, noise_set


class Cramped(torch.nn.Module):
    def __init__(self, room):
        super().__init__()
        self.room = room

    def forward(self, images):
        if len(images) > self.room:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return images


def test_running_out_of_memory_makes_the_batches_smaller():
    stimuli = noise_set(40)
    features = Network.from_module(Cramped(3), "mine", size_px=16, **PLAIN).features(stimuli)
    np.testing.assert_allclose(features, small.as_input(stimuli, 16, **PLAIN).flatten(1), atol=1e-6)


def test_no_room_for_one_image_is_a_readable_error():
    with pytest.raises(ModelError, match='"mine" could not be run: CUDA out of memory'):
        Network.from_module(Cramped(0), "mine", size_px=16, **PLAIN).features(noise_set(4))


@needs_cuda
def test_cuda_gives_the_cpus_distances(tmp_path):
    name, stimuli = small.checkpoint(tmp_path, "resnet18")[1], noise_set(12)
    cuda, cpu = Network(name), Network(name, device="cpu")
    found, expected = (network.distances(stimuli, all_pairs(12)).layers for network in (cuda, cpu))
    assert cuda.provenance["device"] == "cuda"
    for layer in expected:
        np.testing.assert_allclose(found[layer], expected[layer], rtol=2e-5)


@needs_cuda
def test_a_gpu_that_really_runs_out_of_memory_still_finishes(tmp_path, monkeypatch):
    monkeypatch.setenv("POPOUT_CACHE_MB", "0")
    network, stimuli = Network(small.checkpoint(tmp_path, "resnet18")[1]), noise_set(140)
    expected = network.features(stimuli)
    torch.cuda.empty_cache()
    failures = torch.cuda.memory_stats()["num_ooms"]
    room = (torch.cuda.memory_reserved() + 200e6) / torch.cuda.mem_get_info()[1]
    torch.cuda.set_per_process_memory_fraction(room)
    try:
        np.testing.assert_allclose(network.features(stimuli), expected, atol=1e-4)
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > failures


def imitate_cuda(network, monkeypatch):
    """Send the network down CUDA's path, with the processor's own float16."""
    autocast, empty = torch.autocast, torch.empty
    monkeypatch.setattr(torch, "autocast", lambda _, *settings: autocast("cpu", *settings))
    monkeypatch.setattr(torch, "empty", lambda *a, pin_memory=False, **k: empty(*a, **k))
    network._engine.cuda = True


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_cuda)])
@pytest.mark.parametrize(
    ("scale", "offset", "precision"),
    [(1, 0, "float16"), (1e7, 0, "float32"), (1, 300, "float32"), (1, 50_000, "float32")],
    ids=["harmless", "overflows", "rounds too coarsely", "merges the images"],
)
def test_float16_is_used_only_where_it_keeps_the_distances(
    scale, offset, precision, device, monkeypatch
):
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(3, 8, 3)
    layer.weight.data *= scale
    layer.bias.data.fill_(offset)
    count = extraction.FLOAT16_FROM_IMAGES + 40
    stimuli, pairs = StimulusSet.from_files(small.noise_files(count)), all_pairs(count)[::20]
    quick, exact = (
        Network.from_module(
            layer, "mine", size_px=16, all_layers=all_layers, device=device, **PLAIN
        )
        for all_layers in (False, True)
    )
    if device == "cpu":
        imitate_cuda(quick, monkeypatch)
    found, expected = (n.distances(stimuli, pairs).layers["penultimate"] for n in (quick, exact))
    np.testing.assert_allclose(found, expected, rtol=0.01)
    assert quick.provenance["precision"] == precision


def test_the_gpu_benchmark_needs_no_web_or_spreadsheet_library():
    others = {"popout", "pydantic", "sqlalchemy", "psutil", "bs4", "python_calamine", "skimage"}
    script = f"import sys, benchmarks.networks; print(sorted({others} & sys.modules.keys()))"
    root = Path(__file__).parents[4]
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root, text=True) == "[]\n"
