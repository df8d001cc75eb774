"""The scores about the vertical and horizontal axes alone, which is all that pairs need.

These reflections move pixels along one axis, so they take a fraction of the time of `reflection`'s,
and no torch.
"""

import math

import numpy as np
from numpy.typing import NDArray

from popout_analysis.stats.arrays import Floats, Ints
from popout_analysis.symmetry.patches import DECIMALS, Viewing, patch_of
from popout_stimuli.sets import StimulusSet


def upright_scores(stimuli: StimulusSet) -> Floats:
    """[item, 2]: the scores about the vertical and the horizontal axis. NaN for a blank image."""
    viewing = Viewing.of(stimuli)

    def scores(name: str) -> list[float]:
        picture = viewing.picture(stimuli.decode(name))
        patch = patch_of(picture, viewing.ground(picture))
        by_row = patch.pixels.transpose(1, 0, 2)
        return [
            _score(pixels, middle)
            for pixels, middle in zip((by_row.T, by_row), patch.centre, strict=True)
        ]

    return np.array(list(stimuli.map(scores))).round(DECIMALS)


def pair_strength(scores: Floats, pairs: Ints) -> Floats:
    """The larger of a pair's mean vertical and mean horizontal scores, from `upright_scores`."""
    vertical, horizontal = (own[pairs[:, 0]] + own[pairs[:, 1]] for own in scores.T)
    return np.asarray(np.maximum(vertical, horizontal) / 2)


def _score(pixels: NDArray[np.uint8], middle: float) -> float:
    """Σ min(A, B) / Σ A, where B is A reflected along its first axis about `middle`."""
    beyond, whole = math.modf(2 * middle)
    padded = np.zeros((len(pixels) + 2, pixels[0].size), np.float32)
    padded[1:-1] = np.ascontiguousarray(pixels).reshape(len(pixels), -1)
    if not (mass := float(padded.sum())):
        return math.nan
    # Row y of A is row y + 1 here, and its mirror image lies `beyond` past row `whole` + 1 - y.
    start, stop = max(0, int(whole) + 1 - len(pixels)), min(len(pixels), int(whole) + 2)
    near = padded[int(whole) + 2 - stop : int(whole) + 3 - start][::-1]
    mirror = near[:-1] - near[1:]
    mirror *= beyond
    mirror += near[1:]
    return min(1, float(np.minimum(mirror, padded[start + 1 : stop + 1], out=mirror).sum()) / mass)
