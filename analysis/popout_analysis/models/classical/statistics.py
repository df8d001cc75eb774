"""Models of an image's statistics, which say little about where things are."""

from functools import cache
from typing import Any

import numpy as np
import scipy
import skimage
from threadpoolctl import ThreadpoolController

from popout_analysis.models.classical.view import SIZE_PX, Array, UndescribableError, View

_PYRAMID_PX = 144  # A pyramid of three scales halves its image three times.


def fourier_power(view: View) -> Array:
    """The root of the power at each spatial frequency."""
    amplitudes: Array = np.abs(scipy.fft.rfft2(view.contrast, norm="ortho"))
    return amplitudes


def structural_dissimilarity(first: Array, second: Array) -> float:
    """One less the mean structural similarity of two images' luma."""
    return 1 - float(skimage.metrics.structural_similarity(first, second, data_range=1))


def portilla_simoncelli(view: View) -> Array:
    """Texture statistics, through asinh so that the kurtoses do not drown the correlations."""
    import torch

    if np.ptp(view.grey) == 0:
        raise UndescribableError("it is uniform, so it has no texture")
    image = np.pad(view.grey, (_PYRAMID_PX - SIZE_PX) // 2, mode="edge")
    # Images are described in a thread for each core, so torch's own threads would only contend.
    torch.get_num_threads()  # A thread's first call to torch would undo the limit.
    with torch.no_grad(), _openmp().limit(limits=1):
        statistics: Array = _texture_model()(torch.from_numpy(image)[None, None]).numpy()
    if not np.isfinite(statistics).all():
        raise UndescribableError("it is too plain to have texture statistics at every scale")
    return np.arcsinh(statistics)


def local_binary_patterns(view: View) -> Array:
    """The roots of the shares of uniform local binary patterns, at three radii."""
    grey = np.rint(view.grey * 255).astype(np.uint8)
    counts = [
        np.bincount(
            skimage.feature.local_binary_pattern(grey, 8, radius, "uniform").astype(int).ravel(),
            minlength=10,
        )
        for radius in (1, 2, 4)
    ]
    roots: Array = np.sqrt(np.array(counts) / grey.size)
    return roots


def colour_histogram(view: View) -> Array:
    """The roots of the shares of pixels near each of 5 x 5 x 5 colours.

    A pixel is split between the nearest levels, so that a small change of colour counts little.
    """
    levels = np.ascontiguousarray(view.rgb.reshape(-1, 3).T) * np.float32(4 / 255)
    nearness = 1 - np.abs(levels[:, None] - np.arange(5, dtype=np.float32)[:, None])
    red, green, blue = np.maximum(nearness, 0).astype(float)
    counts = np.concatenate([np.inner(one * green, blue) for one in red])
    roots: Array = np.sqrt(counts / view.grey.size)
    return roots


@cache
def _openmp() -> Any:
    """torch's threads. Unlike `torch.set_num_threads`, a limit here binds only one caller."""
    return ThreadpoolController().select(user_api="openmp")


@cache
def _texture_model() -> Any:
    import plenoptic  # type: ignore[import-untyped]

    return plenoptic.models.PortillaSimoncelli(
        (_PYRAMID_PX, _PYRAMID_PX), n_scales=3, n_orientations=4, spatial_corr_width=7
    )
