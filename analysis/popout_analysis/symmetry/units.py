"""Chosen units of a network, and their responses."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from popout_analysis.models.interface import Features, ModelError
from popout_analysis.models.lookup import load_model
from popout_analysis.models.networks import Network


def network_of(model: str | Network) -> Network:
    """The network of that name. Other models have no units."""
    network = load_model(model, all_layers=False) if isinstance(model, str) else model
    if not isinstance(network, Network):
        raise ModelError(f'The model "{model}" is not a network, so it has no units.')
    return network


def responses(
    network: Network,
    pictures: Iterable[NDArray[np.uint8]],
    layer: str | None = None,
    units: Sequence[int] = (),
) -> Features:
    """[picture, unit] of the flattened layer: by default the penultimate, and all of its units."""
    layer, batches = layer or network.headline, []
    for batch in network.activations(pictures, [layer]):
        flat = batch[layer].reshape(len(batch[layer]), -1)
        if units and max(units) >= flat.shape[1]:
            raise ModelError(
                f'The layer {layer} of "{network.name}" has no unit {max(units):,}: its units '
                f"are 0 to {flat.shape[1] - 1:,}."
            )
        batches.append(flat[:, list(units)] if units else flat)
    return np.concatenate(batches)
