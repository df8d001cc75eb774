"""The renderer's speed and grain, and what networks make of the built-in objects.

python -m benchmarks.rendering [--meshes DIR] [--model NAME]...
"""

import argparse
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from popout_analysis.models.networks import Network
from popout_analysis.recognition.classify import class_scores
from popout_stimuli.render import RotationOptions, builtin_objects, mesh_objects, render_rotations
from popout_stimuli.render.geometry.solids import Solid
from popout_stimuli.render.objects import CATEGORIES
from popout_stimuli.sets import StimulusSet

# Further than this from the finest render, in grey levels, and the two are not the same picture.
AGREEMENT_LEVELS = 8


def speed(solids: Sequence[Solid], folder: Path) -> pd.DataFrame:
    """Seconds an image, loading and writing included, and the RMS difference from `fine`."""
    render_rotations(solids, folder / "fine", RotationOptions(angles=(0,), quality="fine"))
    finest = StimulusSet.from_folder(folder / "fine")
    reference = np.array([finest.square(name, 224) for name in finest.names], dtype=float)
    on_object = (reference != finest.background).any(axis=-1)
    rows = {}
    for options in (RotationOptions(axes=("yaw",), quality=q) for q in ("draft", "normal")):
        out = folder / options.quality
        wall, cpu = time.perf_counter(), time.process_time()
        count = render_rotations(solids, out, options).rendered
        wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
        stimuli = StimulusSet.from_folder(out)
        pixels = np.array([stimuli.square(name, 224) for name in finest.names])
        difference = np.sqrt(np.mean((pixels - reference)[on_object] ** 2))
        if difference > AGREEMENT_LEVELS:
            raise SystemExit(f"{options.quality} is {difference:.1f} grey levels from fine.")
        rows[options.quality] = count, wall / count, cpu / count, difference
    columns = ["images", "s an image", "CPU s an image", "RMS from fine, of 255"]
    return pd.DataFrame.from_dict(rows, orient="index", columns=columns)


def recognition(models: Sequence[str], folder: Path) -> pd.DataFrame:
    """How many of each category's 11 canonical views each network names rightly, of 16 choices."""
    render_rotations(builtin_objects(), folder, RotationOptions(angles=(0,)))
    stimuli = StimulusSet.from_folder(folder)
    truth = pd.Series([solid.category for solid in builtin_objects()], name="category")
    right = {}
    for name in models:
        answers = class_scores(Network(name).logits(stimuli), CATEGORIES).argmax(axis=1)
        right[name] = (truth == np.array(CATEGORIES)[answers]).groupby(truth).sum()
    table = pd.DataFrame(right)
    table.loc[f"all, of {len(truth)}"] = table.sum()
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--meshes", type=Path, help="time these, not one built-in of each category")
    parser.add_argument("--model", action="append", help="test recognition instead of speed")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.model:
            print(recognition(arguments.model, Path(folder)).to_string())
            return
        solids = mesh_objects(arguments.meshes) if arguments.meshes else builtin_objects(variants=1)
        print(speed(solids, Path(folder)).round(3).to_string())


if __name__ == "__main__":
    main()
