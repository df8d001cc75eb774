"""Simulated images, and pairs of them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from popout_analysis.models.interface import Pairs

PAPER_IMAGES, PAPER_PAIRS, PAPER_EXPERIMENTS = 2801, 26_675, 32


def draw_images(files: Sequence[Path], size_px: int = 512) -> None:
    """Write textured objects on black, each decided by the number that is its file's name."""
    with ThreadPoolExecutor() as threads:
        list(threads.map(partial(_draw_image, size_px), files))


def _draw_image(size_px: int, path: Path) -> None:
    rng = np.random.default_rng(int(path.stem))
    grain = int(rng.integers(4, 64))
    colours = rng.uniform(0, 255, 3) + rng.normal(0, rng.uniform(20, 80), (grain, grain, 3))
    texture = Image.fromarray(colours.clip(0, 255).astype(np.uint8)).resize((size_px, size_px))
    radii = rng.uniform(90, 250, 12) * size_px / 512
    corners = size_px / 2 * (1 + 1j) + radii * np.exp(2j * np.pi * np.arange(12) / 12)
    outline = Image.new("1", texture.size)
    ImageDraw.Draw(outline).polygon([(z.real, z.imag) for z in corners], fill=1)
    Image.composite(texture, Image.new("RGB", texture.size), outline).save(path)


def draw_pairs(images: int) -> Pairs:
    """The paper's number of pairs for each image, each pair within one experiment."""
    rng = np.random.default_rng(0)
    experiments = max(1, PAPER_EXPERIMENTS * images // PAPER_IMAGES)
    size = PAPER_PAIRS * images // PAPER_IMAGES // experiments + 1
    chosen = []
    for group in np.array_split(rng.permutation(images), experiments):
        first = np.arange(size) % len(group)
        chosen.append(group[np.column_stack([first, first - rng.integers(1, len(group), size)])])
    return np.concatenate(chosen)
