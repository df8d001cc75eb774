"""What every model of vision offers, whether it is a formula or a trained network."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from popout_stimuli.errors import PopoutError
from popout_stimuli.sets import StimulusSet

Metric = Literal["euclidean", "cityblock", "cosine", "correlation"]
Family = Literal["pixels", "boundary", "features", "statistics", "networks"]
Pairs = NDArray[np.intp]
"""Shape (n, 2): indices into `stimuli.names`."""
Features = NDArray[np.float32]
"""Shape (images, features), in the order of `stimuli.names`. An image with none is a row of NaN."""


class ModelError(PopoutError):
    """A model could not be found, loaded or run."""


@dataclass(frozen=True, kw_only=True)
class Distances:
    """A model's distance for each pair, in each of its layers, from first to last.

    A distance that does not exist is NaN, and `missing` gives the reason by item name.
    `by_metric` has the headline layer under every metric, if the model gives that in the same pass.
    A model with a comparison of its own, which no metric changes, says so by `own_metric`.
    """

    layers: Mapping[str, NDArray[np.float64]]
    headline: str
    missing: Mapping[str, str] = field(default_factory=dict)
    by_metric: Mapping[Metric, NDArray[np.float64]] = field(default_factory=dict)
    own_metric: bool = False


class Model(ABC):
    """Making a model is free; whatever is slow or can fail happens when it is first used."""

    name: str
    family: Family

    @property
    @abstractmethod
    def provenance(self) -> Mapping[str, str]:
        """The source, settings and weights: what a reader needs to repeat the result."""

    @abstractmethod
    def distances(
        self, stimuli: StimulusSet, pairs: Pairs, metric: Metric = "euclidean"
    ) -> Distances:
        """The distance between the two images of each pair."""

    def features(self, stimuli: StimulusSet) -> Features | None:
        """The headline layer's features, or None if the model gives only distances."""
        return None
