"""The one closed outline round an object."""

import numpy as np
import scipy
import skimage
from numpy.typing import NDArray

from popout_analysis.models.classical.view import UndescribableError, View

POINTS = 128
Outline = NDArray[np.complex128]

_LEAST_AREA_PX = 9
_SPECK = 0.02  # A piece with less than this share of the object is ignored.


def outline(view: View) -> Outline:
    """Evenly spaced points x + iy, anticlockwise, about their mean, on a perimeter of 2 pi."""
    shape = scipy.ndimage.binary_fill_holes(np.pad(_joined(_pieces(view)), 1))
    contours = skimage.measure.find_contours(
        shape, 0.5, fully_connected="high", positive_orientation="high"
    )
    rows, columns = max(contours, key=len)[:-1].T
    # Smoothing takes out the pixels' staircase, which would lengthen oblique stretches.
    points = scipy.ndimage.gaussian_filter1d(columns - 1j * rows, 1.5, mode="wrap")
    closed = np.append(points, points[0])
    along = np.append(0, np.abs(np.diff(closed)).cumsum())
    even: Outline = np.interp(np.linspace(0, along[-1], POINTS, endpoint=False), along, closed)
    scaled: Outline = (even - even.mean()) * (2 * np.pi / along[-1])
    return scaled


def _pieces(view: View) -> NDArray[np.intp]:
    """The object's pieces, each under its own label, cut to their bounding box."""
    labels = skimage.measure.label(view.silhouette)
    areas = np.bincount(labels.ravel())
    areas[0] = 0
    kept = np.where(areas >= _SPECK * areas.sum(), np.arange(len(areas)), 0)
    if areas[kept].sum() < _LEAST_AREA_PX:
        raise UndescribableError("no object stands out from its background, so it has no outline")
    labels = kept[labels]
    pieces: NDArray[np.intp] = labels[scipy.ndimage.find_objects(np.sign(labels))[0]]
    if len(labels) in pieces.shape and scipy.ndimage.binary_fill_holes(pieces).mean() > 0.95:
        raise UndescribableError("it fills its frame, so it has no outline")
    return pieces


def _joined(pieces: NDArray[np.intp]) -> NDArray[np.bool_]:
    """The pieces linked by the shortest lines, so that "AD" and "AH" differ in outline."""
    joined: NDArray[np.bool_] = pieces == pieces.max()
    while (apart := (pieces > 0) & ~joined).any():
        gaps, nearest = scipy.ndimage.distance_transform_edt(~joined, return_indices=True)
        row, column = np.unravel_index(np.where(apart, gaps, np.inf).argmin(), gaps.shape)
        joined[skimage.draw.line(row, column, *nearest[:, row, column])] = True
        joined |= pieces == pieces[row, column]
    return joined
