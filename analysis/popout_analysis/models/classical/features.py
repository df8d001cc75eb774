"""Models built from local oriented features."""

import numpy as np
import scipy
import skimage

from popout_analysis.models.classical.filters import gabor_responses, locally_normalised, pooled
from popout_analysis.models.classical.view import Array, UndescribableError, View

_MOST_KEYPOINTS = 64  # Comparing two images takes time in the square of this.
_BLUR_RADII_PX = (0, 4, 8, 16, 32)


def gabor_jets(view: View) -> Array:
    """The magnitudes of 40 Gabor filters at the centres of a 10 x 10 grid."""
    magnitudes: Array = np.abs(
        gabor_responses(view.contrast, (6, 8.5, 12, 17, 24), 8)[..., 7::14, 7::14]
    )
    return magnitudes


def gist(view: View) -> Array:
    """Gabor energy after contrast normalisation, averaged within a 4 x 4 grid."""
    image = locally_normalised(view.contrast, sigma_px=8, floor=0.1)
    return pooled(np.abs(gabor_responses(image, (3, 6, 12, 24), 8)), 4)


def hog(view: View) -> Array:
    """Histograms of oriented gradients."""
    histograms: Array = skimage.feature.hog(
        view.grey, orientations=9, pixels_per_cell=(14, 14), cells_per_block=(2, 2)
    )
    return histograms


def sift(view: View) -> Array:
    """The descriptors of the largest SIFT keypoints, at unit length."""
    detector = skimage.feature.SIFT(c_dog=0.03)  # Lowe's; the default is lower, and far slower.
    try:
        detector.detect_and_extract(view.grey)
    except RuntimeError as error:  # scikit-image's way to say that it found none
        raise UndescribableError("it has no SIFT keypoints") from error
    largest = np.argsort(-detector.sigmas, kind="stable")[:_MOST_KEYPOINTS]
    return _unit_rows(detector.descriptors[largest].astype(np.float32))


def geometric_blur(view: View) -> Array:
    """Oriented edges round points on the edges, blurred more the further they lie from it."""
    edges = np.abs(gabor_responses(view.contrast, (4,), 4)[0])
    points = skimage.feature.peak_local_max(
        edges.sum(axis=0),
        min_distance=2,
        threshold_abs=0.005,
        threshold_rel=0.2,
        exclude_border=False,
    )
    if not len(points):
        raise UndescribableError("it has no edges, so it has no keypoints")
    reach = _BLUR_RADII_PX[-1]
    points = _spread_out(points, _MOST_KEYPOINTS) + reach
    angles = np.arange(8) * np.pi / 4
    samples: list[Array] = []
    for radius in _BLUR_RADII_PX:
        blurred = scipy.ndimage.gaussian_filter(
            edges, 1 + radius / 4, mode="constant", truncate=3, axes=(1, 2)
        )
        blurred = np.pad(blurred, ((0, 0), (reach, reach), (reach, reach)))
        ring = np.unique(np.rint(radius * np.c_[np.sin(angles), np.cos(angles)]), axis=0)
        rows, columns = (points[:, None] + ring.astype(int)).transpose(2, 0, 1)
        samples.extend(blurred[:, rows, columns])
    return _unit_rows(np.hstack(samples))


def nearest_descriptors(first: Array, second: Array) -> float:
    """The mean distance from a keypoint's descriptor to the nearest in the other image."""
    distances = scipy.spatial.distance.cdist(first, second)
    return float(distances.min(axis=0).mean() + distances.min(axis=1).mean()) / 2


def _spread_out(points: np.ndarray, most: int) -> np.ndarray:
    """At most `most` points, at even steps in reading order."""
    ordered = points[np.lexsort(points.T[::-1])]
    return ordered.take(np.linspace(0, len(points) - 1, min(most, len(points)), dtype=int), axis=0)


def _unit_rows(rows: Array) -> Array:
    units: Array = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return units
