"""A simulated study of coloured blobs, in which colour and size decide dissimilarity."""

from dataclasses import dataclass

import numpy as np

from popout_analysis.search.simulation import all_pairs, item_name, simulate
from popout_stimuli.sets import StimulusSet
from tests.analysis.models.classical.shapes import blob, polygon, stimulus_set


@dataclass(frozen=True)
class Study:
    stimuli: StimulusSet
    pairs: np.ndarray
    truth: np.ndarray

    def trials(self):
        return simulate(self.pairs, self.truth, range(8), np.random.default_rng(0))


def coloured_blobs(count, seed):
    rng = np.random.default_rng(seed)
    colours, sizes = rng.integers(60, 256, (count, 3)), rng.uniform(0.4, 0.8, count)
    images = {
        item_name(n): polygon(blob(rng), scale=sizes[n], fill=tuple(colours[n].tolist()), size=80)
        for n in range(count)
    }
    pairs = all_pairs(count)
    a, b = pairs.T
    colour = np.linalg.norm(colours[a] - colours[b], axis=1) / 255
    return Study(stimulus_set(images), pairs, 0.4 + colour + 1.5 * np.abs(sizes[a] - sizes[b]))
