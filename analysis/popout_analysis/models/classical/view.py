"""An image as the classical models see it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from popout_stimuli.images import Colour

SIZE_PX = 140
Array = NDArray[np.floating]

_LUMA = np.array([0.299, 0.587, 0.114], np.float32) / 255


class UndescribableError(Exception):
    """The image lacks what a model describes. The message is the reason that the user sees."""


@dataclass(frozen=True)
class View:
    """A square RGB picture, and the colour of the ground behind its object."""

    rgb: NDArray[np.uint8]
    background: Colour

    @cached_property
    def grey(self) -> Array:
        """Luma, from 0 to 1."""
        return self.rgb @ _LUMA

    @cached_property
    def contrast(self) -> Array:
        """Luma less the background's, so that padding with zeros continues the ground."""
        return self._from_ground @ _LUMA

    @cached_property
    def silhouette(self) -> NDArray[np.bool_]:
        """Where a channel differs from the background by a fifth of the most that any does."""
        red, green, blue = np.moveaxis(np.abs(self._from_ground), 2, 0)
        difference = np.maximum(np.maximum(red, green), blue)
        silhouette: NDArray[np.bool_] = difference > max(difference.max() / 5, 4)
        return silhouette

    @cached_property
    def _from_ground(self) -> Array:
        return self.rgb.astype(np.float32) - np.array(self.background, np.float32)
