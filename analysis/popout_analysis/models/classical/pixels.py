"""Models that compare images point by point."""

import numpy as np
import scipy

from popout_analysis.models.classical.filters import pooled
from popout_analysis.models.classical.view import SIZE_PX, Array, UndescribableError, View


def luma(view: View) -> Array:
    """The pixels themselves, whose Euclidean distance is the root of the summed squared error."""
    return view.grey


def coarse_footprint(view: View) -> Array:
    """Where the object's mass lies: its contrast, centred, blurred and scaled to a sum of 1."""
    mass = np.abs(view.contrast)
    if not mass.any():
        raise UndescribableError("it is blank, so it has no footprint")
    offset = (SIZE_PX - 1) / 2 - np.array(scipy.ndimage.center_of_mass(mass))
    centred = scipy.ndimage.shift(mass / mass.sum(), offset, order=1, mode="grid-constant")
    return pooled(scipy.ndimage.gaussian_filter(centred, 7, mode="constant"), 35) * 16
