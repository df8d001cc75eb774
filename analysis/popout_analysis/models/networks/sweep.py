"""Distances in every layer from one pass over the images, in bounded memory.

The images go through in an order that keeps partners close. Each is compared with its earlier
partners as it arrives, and is held only until its last partner has come. What does not fit in
memory waits in a temporary file.
"""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from popout_analysis.models.array_store import ArrayStore
from popout_analysis.models.interface import Metric, Pairs
from popout_analysis.models.metrics import lengths
from popout_stimuli.sets import THREADS

Row = list[NDArray[np.float32]]
"""One image's `comparable` features in each layer."""

HELD_BYTES = 256 << 20


def visiting_order(pairs: Pairs) -> tuple[NDArray[np.intp], Pairs]:
    """The images that the pairs use, one connected group after another; and the pairs as
    positions in that order."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import reverse_cuthill_mckee

    images, compact = np.unique(pairs, return_inverse=True)
    compact = compact.reshape(-1, 2)
    graph = coo_array((np.ones(len(pairs)), tuple(compact.T)), shape=(len(images),) * 2)
    order = reverse_cuthill_mckee(graph.tocsr())
    return images[order], np.argsort(order)[compact]


def sweep(rows: Iterable[Row], pairs: Pairs, layers: int, metric: Metric) -> NDArray[np.float64]:
    """The distances, layers by pairs, between the rows at the positions that `pairs` names."""
    earlier, later = pairs.min(axis=1), pairs.max(axis=1)
    last_partner = np.arange(later.max() + 1)
    np.maximum.at(last_partner, earlier, later)
    by_arrival = np.argsort(later, kind="stable")
    arrivals = np.split(
        by_arrival, np.searchsorted(later[by_arrival], np.arange(1, later.max() + 1))
    )
    distances = np.empty((layers, len(pairs)))
    held = ArrayStore(HELD_BYTES)

    def compare(row: Row, partner: int) -> list[float]:
        joined = held.get(partner)  # None where an image is its own partner
        bounds = np.cumsum([len(layer) for layer in row[:-1]], dtype=int)
        other = row if joined is None else np.split(joined, bounds)
        return [lengths(a - b, metric) for a, b in zip(row, other, strict=True)]

    with ThreadPoolExecutor(min(THREADS, 8)) as threads:
        for position, (row, due) in enumerate(zip(rows, arrivals, strict=True)):
            partners = earlier[due]
            found = threads.map(partial(compare, row), partners.tolist())
            for pair, values in zip(due, found, strict=True):
                distances[:, pair] = values
            for partner in partners[last_partner[partners] == position].tolist():
                held.drop(partner)
            if last_partner[position] > position:
                held.put(position, np.concatenate(row))
    return distances
