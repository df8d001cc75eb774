"""Models built from local oriented features."""

from functools import cache
from typing import Any

import numpy as np
import scipy
import skimage

from popout_analysis.models.classical.filters import (
    gabor_magnitudes,
    locally_normalised,
    pooled,
    without_rounding,
)
from popout_analysis.models.classical.view import SIZE_PX, Array, UndescribableError, View

_MOST_KEYPOINTS = 64  # Comparing two images takes time in the square of this.
_BLUR_RADII_PX = (0, 4, 8, 16, 32)
_BLUR_SHAPE = (SIZE_PX + 28, SIZE_PX + 28)  # The widest blur reaches 27 px, so none wraps round.


def gabor_jets(view: View) -> Array:
    """The magnitudes of 40 Gabor filters at the centres of a 10 x 10 grid."""
    return without_rounding(gabor_magnitudes(view.contrast, (6, 8.5, 12, 17, 24), 8, step_px=14))


def gist(view: View) -> Array:
    """Gabor energy after contrast normalisation, averaged within a 4 x 4 grid."""
    image = locally_normalised(view.contrast, sigma_px=8, floor=0.1)
    return without_rounding(pooled(gabor_magnitudes(image, (3, 6, 12, 24), 8), 4))


def hog(view: View) -> Array:
    """Histograms of oriented gradients."""
    histograms: Array = skimage.feature.hog(
        view.grey, orientations=9, pixels_per_cell=(14, 14), cells_per_block=(2, 2)
    )
    return histograms


def sift(view: View) -> Array:
    """The descriptors of the largest SIFT keypoints, at unit length."""
    detector = _sift_detector()(c_dog=0.03)  # Lowe's; the default is lower, and far slower.
    try:
        detector.detect_and_extract(view.grey)
    except RuntimeError as error:  # scikit-image's way to say that it found none
        raise UndescribableError("it has no SIFT keypoints") from error
    # A point with several strong orientations has become several keypoints.
    return _unit_rows(detector.descriptors[_largest(detector.sigmas)].astype(np.float32))


def geometric_blur(view: View) -> Array:
    """Oriented edges round points on the edges, blurred more the further they lie from it."""
    edges = gabor_magnitudes(view.contrast, (4,), 4)[0]
    points = skimage.feature.peak_local_max(
        edges.sum(axis=0),
        min_distance=2,
        threshold_abs=0.005,
        threshold_rel=0.2,
        exclude_border=False,
    )
    if not len(points):
        raise UndescribableError("it has no edges, so it has no keypoints")
    points = _spread_out(points, _MOST_KEYPOINTS)
    spectrum = scipy.fft.rfft2(edges, _BLUR_SHAPE)
    samples: list[Array] = []
    for radius_px in _BLUR_RADII_PX:
        ring, blur = _ring(radius_px)
        places = (points[:, None] + ring).transpose(2, 0, 1)
        inside = ((places >= 0) & (places < SIZE_PX)).all(axis=0)
        rows, columns = places * inside
        samples.extend(scipy.fft.irfft2(spectrum * blur)[:, rows, columns] * inside)
    return _unit_rows(np.hstack(samples))


def nearest_descriptors(first: Array, second: Array) -> float:
    """The mean distance from a keypoint's descriptor to the nearest in the other image."""
    distances = scipy.spatial.distance.cdist(first, second)
    return float(distances.min(axis=0).mean() + distances.min(axis=1).mean()) / 2


@cache
def _sift_detector() -> Any:
    """Describing keypoints is slow, and scikit-image has no setting to describe fewer."""

    class LargestKeypoints(skimage.feature.SIFT):  # type: ignore[misc]
        def _find_localize_evaluate(self, *arguments: Any) -> list[np.ndarray]:
            _, _, sigmas, _ = found = super()._find_localize_evaluate(*arguments)
            return [facts[np.sort(_largest(sigmas))] for facts in found]

    return LargestKeypoints


def _largest(sigmas: Array) -> np.ndarray:
    return np.argsort(-sigmas, kind="stable")[:_MOST_KEYPOINTS]


@cache
def _ring(radius_px: int) -> tuple[np.ndarray, Array]:
    """The offsets of the samples at that radius, and the spectrum of the blur that they see."""
    angles = np.arange(8) * np.pi / 4
    offsets = np.unique(np.rint(radius_px * np.c_[np.sin(angles), np.cos(angles)]), axis=0)
    point = np.zeros(_BLUR_SHAPE, np.float32)
    point[0, 0] = 1
    blur = scipy.ndimage.gaussian_filter(point, 1 + radius_px / 4, mode="wrap", truncate=3)
    return offsets.astype(int), scipy.fft.rfft2(blur).real.copy()


def _spread_out(points: np.ndarray, most: int) -> np.ndarray:
    """At most `most` points, at even steps in reading order."""
    ordered = points[np.lexsort(points.T[::-1])]
    return ordered.take(np.linspace(0, len(points) - 1, min(most, len(points)), dtype=int), axis=0)


def _unit_rows(rows: Array) -> Array:
    units: Array = rows / np.linalg.norm(rows, axis=1, keepdims=True)
    return units
