"""Coloured 1/f noise masks, shown after an image to cut its processing short."""

import numpy as np
from numpy.typing import NDArray

from popout_stimuli.errors import InputError

__all__ = ["noise_mask"]

MIN_SIZE_PX, MAX_SIZE_PX = 8, 4096
# Black and white lie three standard deviations from mid-grey, so 0.3% of the values clip.
_GREY_LEVELS_PER_SD = 127.5 / 3


def noise_mask(rng: np.random.Generator, size_px: int = 224) -> NDArray[np.uint8]:
    """A square RGB mask whose amplitude spectrum falls as 1/f, about a mean of mid-grey.

    The three channels are independent, which is what colours it. Only the phases are random,
    so every mask has the same spectrum and the same contrast.
    """
    if not MIN_SIZE_PX <= size_px <= MAX_SIZE_PX:
        raise InputError(f"A mask is {MIN_SIZE_PX} to {MAX_SIZE_PX} px wide, not {size_px}.")
    frequency = np.hypot(np.fft.fftfreq(size_px)[:, None], np.fft.rfftfreq(size_px))
    frequency[0, 0] = np.inf
    white = np.fft.rfft2(rng.standard_normal((3, size_px, size_px), dtype=np.float32))
    magnitude = np.maximum(np.abs(white), np.finfo(np.float32).tiny)
    noise = np.fft.irfft2(white / magnitude / frequency.astype(np.float32), s=(size_px, size_px))
    levels = 127.5 + noise * (_GREY_LEVELS_PER_SD / noise.std())
    return np.ascontiguousarray(np.moveaxis(levels, 0, -1).clip(0, 255).round(), dtype=np.uint8)
