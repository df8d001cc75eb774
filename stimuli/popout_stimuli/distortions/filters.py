"""The distortions, after Geirhos and others (2018), on height x width x RGB values from 0 to 1."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.float64]

_MID_GREY = 0.5
_LUMINANCE = np.array([0.2125, 0.7154, 0.0721])  # as in scikit-image's rgb2gray


def distorted(pixels: Pixels, levels: Mapping[str, Any], rng: np.random.Generator) -> Pixels:
    """The picture with each distortion but rotation. Values are cut to 0-1 once, at the end."""
    if levels.get("greyscale") == "yes":
        pixels = (pixels @ _LUMINANCE)[..., None]
    if sigma_px := levels.get("low_pass"):
        pixels = _blurred(pixels, sigma_px)
    if sigma_px := levels.get("high_pass"):
        pixels = pixels - _blurred(pixels, sigma_px) + _MID_GREY
    if degrees := levels.get("phase_noise"):
        pixels = with_phase_noise(pixels, degrees, rng)
    pixels = _MID_GREY + levels.get("contrast", 1) * (pixels - _MID_GREY)
    if width := levels.get("noise"):
        pixels = pixels + rng.uniform(-width, width, (*pixels.shape[:2], 1))
    return np.asarray(np.clip(pixels, 0, 1))


def _blurred(pixels: Pixels, sigma_px: float) -> Pixels:
    from scipy.ndimage import gaussian_filter

    return np.asarray(gaussian_filter(pixels, (sigma_px, sigma_px, 0), mode="nearest"))


def with_phase_noise(pixels: Pixels, degrees: float, rng: np.random.Generator) -> Pixels:
    """Each frequency's phase shifted at random, alike in every channel. Amplitudes are kept."""
    size = pixels.shape[:2]
    # White noise has uniform phases, with the symmetry that keeps a picture real.
    phases = np.angle(np.fft.rfft2(rng.normal(size=size)))
    rows, columns = (
        2 * np.arange(count) % n == 0 for count, n in zip(phases.shape, size, strict=True)
    )
    phases[np.ix_(rows, columns)] = 0  # the mean and the highest frequencies have no phase to shift
    turned = np.fft.rfft2(pixels, axes=(0, 1)) * np.exp(1j * phases * degrees / 180)[..., None]
    return np.fft.irfft2(turned, size, axes=(0, 1))
