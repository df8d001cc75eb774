"""Symmetry scores about eight axes, beside a plain loop over scikit-image's `warp`.

    python -m benchmarks.symmetry [--images N]

Scenes are 500 x 375 colour JPEGs, as in ImageNet, and objects are shapes on a plain ground in
256 px PNGs. Both sides read and decode the files, and their scores must agree.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage.transform import warp

from popout_analysis.stats.arrays import Floats
from popout_analysis.symmetry.scores import AXES_DEG, score_set
from popout_stimuli.sets import StimulusSet


def draw_scene(path: Path, rng: np.random.Generator) -> None:
    coarse = Image.fromarray(rng.integers(256, size=(24, 32, 3), dtype=np.uint8))
    coarse.resize((500, 375), Image.Resampling.BICUBIC).save(path.with_suffix(".jpg"), quality=90)


def draw_object(path: Path, rng: np.random.Generator) -> None:
    """Small enough that no reflection leaves the picture, where the plain loop would lose it."""
    corners = 128 + 128j + rng.uniform(25, 85, 12) * np.exp(2j * np.pi * np.arange(12) / 12)
    image = Image.new("L", (256, 256))
    ImageDraw.Draw(image).polygon([(z.real, z.imag) for z in corners], fill=255)
    image.save(path.with_suffix(".png"))


def plain_scores(path: Path, *, scene: bool) -> list[float]:
    with Image.open(path) as file:
        image = np.atleast_3d(np.asarray(file, np.float32))
    frame = np.ones(image.shape[:2], np.float32)
    centre = np.array(ndimage.center_of_mass(frame if scene else image.sum(axis=2)))[::-1]
    scores = []
    for angle in 2 * np.radians(AXES_DEG):
        mirror = np.array([[np.cos(angle), -np.sin(angle)], [-np.sin(angle), -np.cos(angle)]])
        matrix = np.vstack([np.column_stack([mirror, centre - mirror @ centre]), [0, 0, 1]])
        reflected = warp(image, matrix, order=1, clip=False)
        shown = image * warp(frame, matrix, order=1, clip=False)[..., None] if scene else image
        scores.append(1 - np.abs(shown - reflected).sum() / (shown + reflected).sum())
    return scores


def plain_loop(folder: Path, *, scene: bool) -> Floats:
    return np.array([plain_scores(path, scene=scene) for path in sorted(folder.iterdir())])


def popout(folder: Path) -> Floats:
    return score_set(StimulusSet.from_folder(folder))


def timed(work: Callable[[], Floats]) -> tuple[Floats, float, float]:
    wall, processor = time.perf_counter(), time.process_time()
    return work(), time.perf_counter() - wall, time.process_time() - processor


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=100)
    count, rng = parser.parse_args().images, np.random.default_rng(0)
    print(f"{'':22}{'images a second':>16}{'CPU ms an image':>17}")
    for kind, draw in (("scenes", draw_scene), ("objects", draw_object)):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            for number in range(count):
                draw(folder / f"{number:06d}", rng)
            stimuli = StimulusSet.from_folder(folder)
            score_set(stimuli.select(stimuli.names[:1]))  # Importing torch is not timed.
            ours = timed(partial(popout, folder))
            theirs = timed(partial(plain_loop, folder, scene=kind == "scenes"))
        np.testing.assert_allclose(ours[0], theirs[0], atol=1e-3)
        for side, (_, wall_s, cpu_s) in (("Popout", ours), ("scikit-image", theirs)):
            print(f"{f'{kind}, {side}':22}{count / wall_s:16.1f}{1000 * cpu_s / count:17.1f}")


if __name__ == "__main__":
    main()
