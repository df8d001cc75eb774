"""Oriented filters and pooling, which several models are built from."""

from functools import cache

import numpy as np
import scipy
import skimage
from numpy.typing import NDArray

from popout_analysis.models.classical.view import Array

_MARGIN_PX = 20  # Keeps the far edge of the image from wrapping round into a filter.


def gabor_responses(
    image: Array, wavelengths_px: tuple[float, ...], orientations: int
) -> NDArray[np.complex64]:
    """Complex responses of one-octave Gabor filters: wavelength x orientation x height x width."""
    side = len(image)
    padded = scipy.fft.next_fast_len(side + _MARGIN_PX)
    spectrum = scipy.fft.fft2(image.astype(np.float32), (padded, padded))
    filtered = spectrum * _gabor_spectra(padded, wavelengths_px, orientations)
    responses: NDArray[np.complex64] = scipy.fft.ifft2(filtered, overwrite_x=True)
    return responses[..., :side, :side]


@cache
def _gabor_spectra(side: int, wavelengths_px: tuple[float, ...], orientations: int) -> Array:
    spectra = np.empty((len(wavelengths_px), orientations, side, side), np.float32)
    for scale, turn in np.ndindex(spectra.shape[:2]):
        kernel = skimage.filters.gabor_kernel(
            1 / wavelengths_px[scale], theta=np.pi * turn / orientations
        )
        envelope = np.abs(kernel)
        kernel -= envelope * kernel.sum() / envelope.sum()  # No response to a uniform field.
        # A Gabor filter centred on the origin has a real, non-negative spectrum.
        spectra[scale, turn] = np.abs(scipy.fft.fft2(kernel, (side, side)))
    return spectra


def pooled(maps: Array, cells: int) -> Array:
    """The mean of the last two axes within a square grid of `cells`, which must divide them."""
    step = maps.shape[-1] // cells
    rows = maps.reshape(*maps.shape[:-2], cells, step, -1).mean(axis=-2)
    means: Array = rows.reshape(*rows.shape[:-1], cells, step).mean(axis=-1)
    return means


def locally_normalised(image: Array, sigma_px: float, floor: float) -> Array:
    """The image less its local mean, over its local contrast; `floor` keeps flat regions flat."""
    centred = image - scipy.ndimage.gaussian_filter(image, sigma_px)
    spread = np.sqrt(scipy.ndimage.gaussian_filter(centred**2, sigma_px))
    normalised: Array = centred / (floor + spread)
    return normalised
