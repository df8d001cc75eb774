"""Which detections are hits, and which false alarms."""

import numpy as np
import pandas as pd

from popout_analysis.models.symmetry.scores import BOX_COLUMNS
from popout_analysis.stats.arrays import Bools, Floats, ratio
from popout_analysis.symmetry.annotations import GroundTruth


def hits(detections: pd.DataFrame, truth: GroundTruth, overlap: float) -> Floats:
    """1 for a hit, 0 for a false alarm, and NaN on a crowd or a difficult object.

    The most confident detection takes an object, so a second one of it is a false alarm. COCO
    lets a detection fall back on another object that it overlaps enough, and VOC does not.
    """
    outcome = np.zeros(len(detections))
    boxes, confidence = detections[BOX_COLUMNS].to_numpy(float), detections["score"].to_numpy()
    objects = truth.objects[BOX_COLUMNS].to_numpy(float)
    ignored = truth.objects["ignored"].to_numpy(bool)
    present = truth.objects.groupby(["image", "category"]).indices
    for key, found in detections.groupby(["image", "category"]).indices.items():
        if key not in present:
            continue
        own, rows = np.asarray(present[key]), np.asarray(found)
        skip, taken = ignored[own], np.zeros(len(own), dtype=bool)
        for row in rows[np.argsort(-confidence[rows], kind="stable")]:
            shares = _overlaps(boxes[row], objects[own], skip & (not truth.voc))
            best = np.argmax(shares if truth.voc else np.where(taken | skip, -1, shares))
            if shares[best] >= overlap and not taken[best] and not skip[best]:
                outcome[row] = taken[best] = True
            elif (skip & (shares >= overlap))[best if truth.voc else slice(None)].any():
                outcome[row] = np.nan
    return outcome


def _overlaps(box: Floats, others: Floats, crowds: Bools) -> Floats:
    """Intersection over union; for a crowd, over the detection's own area."""
    ends = np.minimum(box[:2] + box[2:], others[:, :2] + others[:, 2:])
    shared = np.maximum(ends - np.maximum(box[:2], others[:, :2]), 0).prod(axis=1)
    area = box[2:].prod()
    union = np.where(crowds, area, area + others[:, 2:].prod(axis=1) - shared)
    return np.nan_to_num(ratio(shared, union))
