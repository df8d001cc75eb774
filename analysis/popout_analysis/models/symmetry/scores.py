"""The strength of symmetry (equation 3): 1 for a mirror image of itself, 0 for no overlap."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from popout_analysis.models.symmetry.patches import Box, Patch, Subject, Viewing, patch_of
from popout_analysis.stats.arrays import Bools, Floats, Ints, members
from popout_stimuli.errors import InputError
from popout_stimuli.sets import StimulusSet

AXES_DEG = tuple(22.5 * step for step in range(8))
"""Each axis's angle, anticlockwise from the horizontal."""
HORIZONTAL, VERTICAL = AXES_DEG.index(0), AXES_DEG.index(90)
BOX_COLUMNS = ["x", "y", "width", "height"]

Progress = Callable[[float, str], None]


@dataclass(frozen=True)
class Scores:
    """`values` is [image or box, axis], and NaN for a blank one."""

    values: Floats
    is_scene: Bools


def score_set(stimuli: StimulusSet, subject: Subject = "auto") -> Floats:
    """Each item's score about each of `AXES_DEG`; NaN for a blank image."""
    return measure(stimuli, Viewing.of(stimuli, subject)).values


def upright_scores(stimuli: StimulusSet) -> Floats:
    """[item, 2]: the scores about the vertical and the horizontal axis, which pairs go by."""
    axes_deg = AXES_DEG[VERTICAL], AXES_DEG[HORIZONTAL]
    return measure(stimuli, Viewing.of(stimuli), axes_deg=axes_deg).values


def pair_strength(scores: Floats, pairs: Ints) -> Floats:
    """The larger of a pair's mean vertical and mean horizontal scores, from `upright_scores`."""
    vertical, horizontal = (own[pairs[:, 0]] + own[pairs[:, 1]] for own in scores.T)
    return np.asarray(np.maximum(vertical, horizontal) / 2)


def measure(
    stimuli: StimulusSet,
    viewing: Viewing,
    boxes: Mapping[str, Sequence[Box]] | None = None,
    progress: Progress | None = None,
    axes_deg: Sequence[float] = AXES_DEG,
) -> Scores:
    """The scores of every item or, in their order, of the items' boxes.

    Only a bounded number of pictures is in memory, however many there are. A box is cut to its
    picture, and one that lies outside it is an error.
    """
    from popout_analysis.models.symmetry.reflection import reflection_scores

    names = stimuli.names if boxes is None else list(boxes)
    is_scene: list[bool] = []

    def cut(name: str) -> Iterator[Patch]:
        picture = viewing.picture(stimuli.decode(name))
        background = viewing.ground(picture)
        if boxes is None:
            return iter([patch_of(picture, background)])
        inside = [_inside(box, picture.size, name) for box in boxes[name]]
        return (patch_of(picture.crop(box), background) for box in inside)

    def patches() -> Iterator[Patch]:
        for done, found in enumerate(stimuli.map(cut, names)):
            if progress and done % 50 == 0:
                progress(done / len(names), "Scoring symmetry")
            for patch in found:
                is_scene.append(patch.is_scene)
                yield patch

    values = np.concatenate([np.empty((0, len(axes_deg))), *reflection_scores(patches(), axes_deg)])
    return Scores(values, np.array(is_scene, dtype=bool))


def measure_boxes(
    stimuli: StimulusSet, viewing: Viewing, boxes: pd.DataFrame, progress: Progress | None = None
) -> Scores:
    """The scores of each row of `item` and `BOX_COLUMNS`. An image is decoded once for them all."""
    extents = boxes[BOX_COLUMNS].to_numpy(dtype=float).clip(-1e9, 1e9)
    starts = np.floor(extents[:, :2] + 0.5)
    ends = np.maximum(np.floor(extents[:, :2] + extents[:, 2:] + 0.5), starts + 1)
    corners = np.hstack([starts, ends]).astype(int)
    number, names = pd.factorize(boxes["item"])
    rows = dict(zip(names, members(number), strict=False))
    by_item = {name: list(map(tuple, corners[own].tolist())) for name, own in rows.items()}
    found = measure(stimuli, viewing, by_item, progress)
    back = np.argsort(np.argsort(number, kind="stable"))
    return Scores(found.values[back], found.is_scene[back])


def _inside(box: Box, size: tuple[int, int], name: str) -> Box:
    left, top = max(box[0], 0), max(box[1], 0)
    right, bottom = min(box[2], size[0]), min(box[3], size[1])
    if left >= right or top >= bottom:
        raise InputError(
            f"The box from {box[:2]} to {box[2:]} lies outside {name}, which is "
            f"{size[0]} x {size[1]} pixels."
        )
    return left, top, right, bottom
