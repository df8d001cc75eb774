"""Small images with known symmetry, and networks small enough to run on them."""

import numpy as np
import pandas as pd
import torch
from PIL import Image, ImageDraw

from popout_analysis.models.networks import Network
from popout_stimuli.sets import StimulusSet
from popout_stimuli.two_part import TwoPartOptions, two_part_set
from tests.analysis.models.networks.small import PLAIN, png


def image_set(images, **settings):
    files = {name: png(np.asarray(pixels)) for name, pixels in images.items()}
    return StimulusSet.from_files(files, **settings)


def polygon(corners, ink=255, ground=0, mode="L", size=(120, 100)):
    image = Image.new(mode, size, ground)
    ImageDraw.Draw(image).polygon(corners, fill=ink)
    return image


def noise(rng, *, mirrored, size=16):
    """Every pixel has the same distribution either way, so no linear read-out can tell."""
    pixels = rng.integers(256, size=(size, size), dtype=np.uint8)
    if mirrored:
        pixels[:, size // 2 :] = pixels[:, : size // 2][:, ::-1]
    return pixels


def planted(rng, count=40, shuffled=False):
    """Two categories of noise, of which one is mirrored."""
    mirrored = np.arange(2 * count) < count
    labels = rng.permutation(mirrored) if shuffled else mirrored
    images = {f"{n}.png": noise(rng, mirrored=one) for n, one in enumerate(mirrored)}
    items = pd.DataFrame({"item": list(images), "category": np.where(labels, "mirrored", "plain")})
    return image_set(images, items=items)


def linear_network(seed=0, size_px=16, width=12):
    torch.manual_seed(seed)
    module = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * size_px**2, width))
    return Network.from_module(module, "linear", size_px=size_px, **PLAIN)


def small_objects(parts=("drop", "wedge", "comb", "hook")):
    objects = two_part_set(TwoPartOptions(size_px=32))
    return objects.select(f"h_{first}_{second}.png" for first in parts for second in parts)
