"""The classical models at the paper's scale: time for each, and peak memory.

    python -m benchmarks.bank [--images N]

The default is an eighth of the paper's 2,801 images, with as many pairs for each image. The
images are textured objects of 512 px, and the first model's time includes decoding them. Each
model's distances are checked against those that it gives for a few of the pairs on their own.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.inputs import PAPER_IMAGES, draw_images, draw_pairs
from benchmarks.measuring import peak_bytes
from popout_analysis.models.classical import MODELS
from popout_stimuli.sets import StimulusSet


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=PAPER_IMAGES // 8)
    count = parser.parse_args().images
    pairs = draw_pairs(count)
    print(f"{count:,} images, {len(pairs):,} pairs")
    print(f"{'model':24}{'wall s':>8}{'CPU s':>8}{'missing':>9}")
    total_s = np.zeros(2)
    with tempfile.TemporaryDirectory() as folder:
        draw_images([Path(folder, f"{n:06d}.png") for n in range(count)])
        stimuli = StimulusSet.from_folder(Path(folder))
        for name, model in MODELS.items():
            start = np.array([time.perf_counter(), time.process_time()])
            found = model.distances(stimuli, pairs)
            spent_s = np.array([time.perf_counter(), time.process_time()]) - start
            total_s += spent_s
            print(f"{name:24}{spent_s[0]:8.1f}{spent_s[1]:8.1f}{len(found.missing):9}", flush=True)
            alone = model.distances(stimuli, pairs[-3:]).layers[found.headline]
            np.testing.assert_allclose(alone, found.layers[found.headline][-3:], rtol=1e-4)
    print(f"{'all':24}{total_s[0]:8.1f}{total_s[1]:8.1f}")
    if count != PAPER_IMAGES:
        print(f"Scaled to {PAPER_IMAGES:,} images: {total_s[0] * PAPER_IMAGES / count:.0f} s")
    print(f"Peak memory: {peak_bytes() / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
