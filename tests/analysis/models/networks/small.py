"""Small networks and images, and the plainest way to get a layer out of a network."""

import io

import numpy as np
import safetensors.torch
import timm
import torch
from PIL import Image

from popout_stimuli.sets import StimulusSet

PLAIN = {"mean": (0, 0, 0), "std": (1, 1, 1)}


def png(pixels, **settings):
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", **settings)
    return buffer.getvalue()


def noise_files(count, size_px=16):
    rng = np.random.default_rng(0)
    shape = (size_px, size_px, 3)
    return {f"{n}.png": png(rng.integers(256, size=shape, dtype=np.uint8)) for n in range(count)}


def noise_set(count):
    return StimulusSet.from_files(noise_files(count))


def all_pairs(count):
    return np.column_stack(np.triu_indices(count, 1))


def checkpoint(folder, architecture="test_resnet", seed=0, **settings):
    """A network with random weights, and the name under which Popout loads it."""
    torch.manual_seed(seed)
    module = timm.create_model(architecture, **settings).eval()
    path = folder / f"{architecture}.safetensors"
    safetensors.torch.save_file(module.state_dict(), path)
    return module, f"{architecture}:{path}"


def convolutions():
    """A network whose ReLU works in place, and which behaves differently in training mode."""
    torch.manual_seed(0)
    nn = torch.nn
    first = nn.Conv2d(3, 4, 3), nn.ReLU(inplace=True), nn.BatchNorm2d(4), nn.Dropout()
    return nn.Sequential(*first, nn.Flatten(), nn.Linear(4 * 14 * 14, 8))


def as_input(stimuli, size_px, mean, std):
    pixels = np.stack([stimuli.square(name, size_px) for name in stimuli.names]) / 255
    return torch.tensor((pixels - mean) / std, dtype=torch.float32).permute(0, 3, 1, 2)
