"""Models of an object's outline. None of them sees its position, size or surface."""

import numpy as np
import scipy
import skimage

from popout_analysis.models.classical.outline import POINTS, Outline, outline
from popout_analysis.models.classical.view import Array, View

_FREQUENCIES = np.fft.fftfreq(POINTS, 1 / POINTS)  # cycles round the outline
_HARMONICS = 16


def curvature_scale_space(view: View) -> Array:
    """The height of the scale-space arches: how much smoothing each point stays concave under."""
    sigmas = np.arange(1, 25)
    concave = _curvature(outline(view), sigmas[:, None]) < -0.1  # Straight is not concave.
    heights: Array = concave.mean(axis=0, keepdims=True)
    return heights


def curvature_length(view: View) -> Array:
    """The angle that the outline turns through at each point, in radians."""
    tangent = _derivative(outline(view), 2, order=1)
    return np.angle(np.roll(tangent, -1) / tangent)[None]


def tangent_angle_length(view: View) -> Array:
    """The outline's direction at each point, as a cosine and a sine so that 359° is near 0°."""
    angle = np.angle(_derivative(outline(view), 1, order=1))
    return np.stack([np.cos(angle), np.sin(angle)])


def fourier_descriptors(view: View) -> Array:
    """The amplitudes of the outline's first harmonics in both directions, at unit length."""
    amplitudes = np.abs(np.fft.fft(outline(view)))
    first = amplitudes[(_FREQUENCIES != 0) & (np.abs(_FREQUENCIES) <= _HARMONICS)]
    descriptors: Array = first / np.linalg.norm(first)
    return descriptors


def hu_moments(view: View) -> Array:
    """Hu's seven invariants of the filled outline, each rooted to be linear in the moments."""
    points = outline(view)
    region = _filled((points / np.abs(points).max() + 1 + 1j) * 63, side_px=127)
    moments = skimage.measure.moments_central(region.astype(float))
    invariants = skimage.measure.moments_hu(skimage.measure.moments_normalized(moments))
    rooted: Array = np.sign(invariants) * np.abs(invariants) ** (1 / np.r_[1, 2, 2, 2, 4, 3, 4])
    return rooted


def best_aligned(first: Array, second: Array) -> float:
    """The root mean square difference of two functions round an outline, from the best start."""
    overlap = scipy.fft.irfft((scipy.fft.rfft(first) * scipy.fft.rfft(second).conj()).sum(axis=0))
    difference = first - np.roll(second, overlap.argmax(), axis=1)
    return float(np.sqrt(np.square(difference).sum(axis=0).mean()))


def _filled(points: Outline, side_px: int) -> np.ndarray:
    """The pixels inside a polygon: those with an odd number of its edges to their left.

    scikit-image's `polygon2mask` is far slower, as it tests each pixel against each edge.
    """
    following, heights = np.roll(points, -1), np.arange(side_px)[:, None]
    rows, edges = np.nonzero((points.imag > heights) != (following.imag > heights))
    start, along = points[edges], (following - points)[edges]
    columns = np.ceil(start.real + (rows - start.imag) * along.real / along.imag).astype(int)
    crossings = np.zeros((side_px, side_px + 1), np.uint8)
    np.add.at(crossings, (rows, columns), 1)
    inside: np.ndarray = crossings.cumsum(axis=1)[:, :side_px] & 1
    return inside


def _derivative(points: Outline, sigma: float | np.ndarray, order: int) -> Outline:
    """A derivative by arc length, after Gaussian smoothing over `sigma` points."""
    gain = np.exp(-2 * (np.pi * sigma * _FREQUENCIES / POINTS) ** 2)
    return np.fft.ifft(np.fft.fft(points) * gain * (1j * _FREQUENCIES) ** order)


def _curvature(points: Outline, sigma: np.ndarray) -> Array:
    velocity, acceleration = (_derivative(points, sigma, order) for order in (1, 2))
    curvature: Array = (velocity.conj() * acceleration).imag / (np.abs(velocity) ** 3 + 1e-12)
    return curvature
