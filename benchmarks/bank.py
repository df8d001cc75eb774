"""The classical models: time and peak memory for each, and for `popout analyze search`.

    python -m benchmarks.bank [--size SIZE...] [--command] [--inputs FOLDER]

The images are textured objects of 512 px, and the first model's time includes decoding them. Each
model's distances are checked against those that it gives for a few of the pairs on their own.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.inputs import Inputs, written
from benchmarks.measuring import add_sizes, command_cost, measured, print_row
from popout_analysis.models.classical import MODELS
from popout_stimuli.sets import StimulusSet


def each_model(inputs: Inputs) -> None:
    stimuli = StimulusSet.from_folder(inputs.images)
    shown = pd.read_csv(inputs.search, usecols=["target", "distractor"]).drop_duplicates()
    places = pd.Index(stimuli.names).get_indexer(pd.Index(shown.to_numpy().ravel()))
    pairs = np.unique(np.sort(places.reshape(-1, 2), axis=1), axis=0)

    def run_all() -> None:
        for name, model in MODELS.items():
            found, cost = measured(partial(model.distances, stimuli, pairs))
            print_row(name, cost, f"{len(found.missing):,} images missing" * bool(found.missing))
            alone = model.distances(stimuli, pairs[-3:]).layers[found.headline]
            np.testing.assert_allclose(alone, found.layers[found.headline][-3:], rtol=1e-4)

    print_row("All", measured(run_all)[1], f"{len(stimuli):,} images, {len(pairs):,} pairs")


def command(inputs: Inputs, out: Path) -> None:
    arguments = ("--images", inputs.images, "--model", "classical", "--out", out)
    cost = command_cost("analyze", "search", inputs.search, *arguments)
    print_row("popout analyze search --model classical", cost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_sizes(parser)
    parser.add_argument("--command", action="store_true", help="time the command, not each model")
    parser.add_argument("--inputs", type=Path, help="keep the trials and images here between runs")
    chosen = parser.parse_args()
    for size in chosen.size:
        print(f"\n{size}")
        with tempfile.TemporaryDirectory() as scratch:
            inputs = written(chosen.inputs or Path(scratch), size)
            if chosen.command:
                command(inputs, Path(scratch, "results"))
            else:
                each_model(inputs)


if __name__ == "__main__":
    main()
