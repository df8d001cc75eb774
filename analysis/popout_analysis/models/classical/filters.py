"""Oriented filters and pooling, which several models are built from."""

from functools import cache

import numpy as np
import scipy
import skimage

from popout_analysis.models.classical.view import SIZE_PX, Array

_PADDED_PX = SIZE_PX + 20  # Keeps the far edge of the image from wrapping round into a filter.


def gabor_magnitudes(
    image: Array, wavelengths_px: tuple[float, ...], orientations: int, step_px: int = 1
) -> Array:
    """Responses of one-octave Gabor filters: wavelength x orientation x height x width.

    They are taken at the middle of each square of `step_px`.
    """
    wanted = slice(step_px // 2, SIZE_PX, step_px)
    spectrum = scipy.fft.fft2(image.astype(np.float32), (_PADDED_PX, _PADDED_PX))
    magnitudes = []
    for wavelength_px in wavelengths_px:
        filtered = spectrum * _gabor_spectra(wavelength_px, orientations)
        magnitudes.append(np.abs(scipy.fft.ifft2(filtered, overwrite_x=True)[:, wanted, wanted]))
    return np.array(magnitudes)


def even_gabor_responses(image: Array, wavelength_px: float, orientations: int) -> Array:
    """The signed responses of the filters' cosine parts: orientation x height x width."""
    spectrum = scipy.fft.rfft2(image.astype(np.float32), (_PADDED_PX, _PADDED_PX))
    responses: Array = scipy.fft.irfft2(spectrum * _even_spectra(wavelength_px, orientations))
    return responses[:, :SIZE_PX, :SIZE_PX]


@cache
def _gabor_spectra(wavelength_px: float, orientations: int) -> Array:
    spectra = np.empty((orientations, _PADDED_PX, _PADDED_PX), np.float32)
    for turn in range(orientations):
        kernel = skimage.filters.gabor_kernel(1 / wavelength_px, theta=np.pi * turn / orientations)
        envelope = np.abs(kernel)
        kernel -= envelope * kernel.sum() / envelope.sum()  # No response to a uniform field.
        # A Gabor filter centred on the origin has a real, non-negative spectrum.
        spectra[turn] = np.abs(scipy.fft.fft2(kernel, spectra.shape[1:]))
    return spectra


@cache
def _even_spectra(wavelength_px: float, orientations: int) -> Array:
    """The spectrum of a filter's real part is the mean of its own at opposite frequencies."""
    spectra = _gabor_spectra(wavelength_px, orientations)
    opposite = np.roll(spectra[:, ::-1, ::-1], 1, axis=(1, 2))
    return ((spectra + opposite) / 2)[..., : _PADDED_PX // 2 + 1].copy()


def without_rounding(responses: Array) -> Array:
    """Zero for the transforms' rounding errors, which z-scoring would make into features."""
    return np.where(responses < 1e-5 * responses.max(), 0, responses)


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
