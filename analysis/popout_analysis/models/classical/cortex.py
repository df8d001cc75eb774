"""Hand-wired networks modelled on the visual cortex."""

from functools import cache, reduce

import numpy as np
import scipy

from popout_analysis.models.classical.filters import (
    even_gabor_responses,
    locally_normalised,
    pooled,
    without_rounding,
)
from popout_analysis.models.classical.view import SIZE_PX, Array, View

# HMAX's bands: the sizes of their S1 filters, and the side of the square that C1 pools over.
_BANDS_PX = (((7, 9), 4), ((11, 13, 15), 6), ((17, 19, 21), 10), ((23, 25, 27, 29), 12))
_SPECTRUM_PX = SIZE_PX + 20  # The margin is over half of the widest filter, so none wraps round.


def v1(view: View) -> Array:
    """Simple cells: normalised input, rectified Gabor filters, and divisive normalisation."""
    image = locally_normalised(view.contrast, sigma_px=2, floor=0.1)
    responses = (even_gabor_responses(image, wavelength, 8) for wavelength in (3, 6, 12, 24))
    # The even filter's on and off cells, which keep the sign of the contrast.
    cells = [[pooled(np.maximum(signed, 0), 14) for signed in (one, -one)] for one in responses]
    rates = np.stack(cells, axis=1)
    energy = np.square(rates).sum(axis=(0, 1, 2))
    return without_rounding(rates / (0.05 + np.sqrt(scipy.ndimage.uniform_filter(energy, 3))))


def hmax(view: View) -> Array:
    """C2: each of 256 arrangements of four orientations at its best position and size."""
    shape = (_SPECTRUM_PX, _SPECTRUM_PX)
    spectrum = scipy.fft.rfft2(view.contrast, shape)
    squares = np.square(view.contrast)
    best = []
    for sizes, pool in _BANDS_PX:
        s1 = reduce(np.maximum, (_s1(spectrum, squares, size) for size in sizes))
        miss = np.square(1 - _c1(s1, pool))
        # S2 is Gaussian about 1 in a 2 x 2 square of adjacent C1 cells, so misses add.
        upper = (miss[:, None, :-2, :-2] + miss[None, :, :-2, 2:]).reshape(16, -1)
        lower = (miss[:, None, 2:, :-2] + miss[None, :, 2:, 2:]).reshape(16, -1)
        best.append([(one + lower).min(axis=1) for one in upper])
    c2: Array = np.exp(-np.min(best, axis=0) / 2)
    return c2


def _s1(spectrum: np.ndarray, squares: Array, size: int) -> Array:
    """The absolute cosine between each patch and a bar at four orientations."""
    within = slice(size // 2, size // 2 + len(squares))
    dot = scipy.fft.irfft2(spectrum * _bar_spectra(size))[:, within, within]
    energy = scipy.ndimage.uniform_filter(squares, size, mode="constant") * size**2
    cosine: Array = np.abs(dot) / np.sqrt(np.abs(energy) + 0.01)
    return cosine


def _c1(s1: Array, pool: int) -> Array:
    """The maximum within squares of side `pool`. Neighbouring squares overlap by half."""
    step = pool // 2
    margins = (step, -SIZE_PX % step)
    maps = np.pad(s1, ((0, 0), margins, margins))
    for _ in ("rows", "columns"):
        halves = maps.reshape(len(maps), -1, step, maps.shape[2]).max(axis=2)
        maps = np.maximum(halves[:, :-1], halves[:, 1:]).swapaxes(1, 2).copy()
    return maps


@cache
def _bar_spectra(size: int) -> np.ndarray:
    """Second derivatives of a Gaussian, with zero mean and unit length."""
    y, x = (np.indices((size, size)) - size // 2) / (size / 4)
    angles = np.arange(4)[:, None, None] * np.pi / 4
    across = x * np.cos(angles) + y * np.sin(angles)
    inside = x**2 + y**2 <= 4
    bars = (across**2 - 1) * np.exp(-(x**2 + y**2) / 2) * inside
    bars -= inside * bars.sum(axis=(1, 2), keepdims=True) / inside.sum()
    bars /= np.linalg.norm(bars, axis=(1, 2), keepdims=True)
    spectra: np.ndarray = scipy.fft.rfft2(bars.astype(np.float32), (_SPECTRUM_PX, _SPECTRUM_PX))
    return spectra
