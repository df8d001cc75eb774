"""Symmetry scores beside a plain loop over scikit-image's `warp`, and the `symmetry` commands.

    python -m benchmarks.symmetry [--size SIZE...] [--inputs FOLDER] [--skip COMMAND...]

For the comparison, scenes are 500 x 375 colour JPEGs, as in ImageNet, and objects are shapes on a
plain ground in 256 px PNGs. Both sides read and decode the files, and their scores must agree.

The commands get the simulated images and search trials of `benchmarks.inputs`, at 128 px. The
classifier's network is timm's `test_resnet` with random weights, so that the fit is what is timed.
"""

import argparse
import json
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.torch
import timm
from PIL import Image, ImageDraw
from scipy import ndimage
from skimage.transform import warp

from benchmarks.inputs import Inputs, written
from benchmarks.measuring import add_sizes, command_cost, print_row, timed
from popout_analysis.models.symmetry.scores import AXES_DEG, score_set
from popout_analysis.stats.arrays import Floats
from popout_stimuli.sets import StimulusSet

_COMPARED, _IMAGE_PX, _IMAGES_A_CATEGORY = 100, 128, 175
_HIT, _FALSE_ALARM = [16, 16, 64, 64], [56, 56, 64, 64]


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


def compare(folder: Path) -> None:
    """Print each side's images a second, and their ratio."""
    rng = np.random.default_rng(0)
    for kind, draw in (("scenes", draw_scene), ("objects", draw_object)):
        (own := folder / kind).mkdir()
        for number in range(_COMPARED):
            draw(own / f"{number:06d}", rng)
        stimuli = StimulusSet.from_folder(own)
        score_set(stimuli.select(stimuli.names[:1]))  # Importing torch is not timed.
        ours, ours_s = timed(partial(popout, own))
        theirs, theirs_s = timed(partial(plain_loop, own, scene=kind == "scenes"))
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
        rates = f"Popout {_COMPARED / ours_s:.0f}, scikit-image {_COMPARED / theirs_s:.0f}"
        print(f"{kind} a second: {rates} ({theirs_s / ours_s:.1f}x)")


def commands(inputs: Inputs, folder: Path) -> dict[str, list[object]]:
    """Each command's arguments, with the files that they name written into `folder`."""
    names, rng = sorted(file.name for file in inputs.images.iterdir()), np.random.default_rng(0)
    categories = max(2, len(names) // _IMAGES_A_CATEGORY)
    category = (np.arange(len(names)) % categories).tolist()
    items = pd.DataFrame({"item": names, "category": category})
    items["symmetric"] = rng.random(len(names)) < 0.3
    labelled = folder / "labelled"
    StimulusSet.from_folder(inputs.images, items=items.astype(str)).save(labelled)
    places = [{"image_id": n, "category_id": own} for n, own in enumerate(category)]
    truth = {
        "images": [{"id": n, "file_name": name} for n, name in enumerate(names)],
        "categories": [{"id": n} for n in range(categories)],
        "annotations": [place | {"bbox": _HIT} for place in places],
    }
    boxes = [place | {"bbox": box} for place in places for box in (_HIT, _FALSE_ALARM)]
    found, known, weights = (folder / name for name in ("d.json", "t.json", "w.safetensors"))
    found.write_text(json.dumps([box | {"score": rng.uniform(0.2, 1)} for box in boxes]))
    known.write_text(json.dumps(truth))
    safetensors.torch.save_file(timm.create_model("test_resnet").state_dict(), weights)
    return {
        "score": ["score", inputs.images],
        "advantage": ["advantage", inputs.search, "--items", labelled / "items.csv"],
        "advantage --images": ["advantage", inputs.search, "--images", labelled],
        "detector": ["detector", found, "--truth", known, "--images", labelled],
        "classifier": ["classifier", labelled, "--model", f"test_resnet:{weights}"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inputs", type=Path, help="A folder that keeps the inputs between runs.")
    parser.add_argument("--skip", nargs="+", default=[], metavar="COMMAND")
    add_sizes(parser)
    chosen = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        compare(folder)
        for size in chosen.size:
            inputs = written(chosen.inputs or folder / "inputs", size, _IMAGE_PX)
            for label, arguments in commands(inputs, folder / size).items():
                if arguments[0] not in chosen.skip:
                    cost = command_cost("symmetry", *arguments, "--out", folder / size / label)
                    print_row(f"{size}: popout symmetry {label}", cost)


if __name__ == "__main__":
    main()
