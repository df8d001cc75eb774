"""Distances in every layer from one pass over the images, in bounded memory.

The images go through in an order that keeps partners close. Each is compared with its earlier
partners as it arrives, and is held only until its last partner has come. What does not fit in
memory waits in a temporary file.
"""

import os
import tempfile
import threading
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from itertools import count
from typing import IO

import numpy as np
from numpy.typing import NDArray

from popout_analysis.models.interface import Metric, Pairs
from popout_analysis.models.metrics import lengths
from popout_analysis.models.networks.cache import cache_folder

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


class _Held:
    """The rows that still have a partner to come, by position."""

    def __init__(self, resources: ExitStack) -> None:
        self._resources = resources
        self._in_memory: dict[int, Row] = {}
        self._slots: dict[int, int] = {}
        self._free_slots: list[int] = []
        self._new_slots = count()
        self._bounds = np.zeros(1, np.intp)
        self._file: IO[bytes] | None = None
        self._file_lock = threading.Lock()

    def put(self, position: int, row: Row) -> None:
        self._bounds = np.cumsum([len(layer) for layer in row])
        joined = np.concatenate(row)  # A view would keep its whole batch in memory.
        if (len(self._in_memory) + 1) * joined.nbytes <= HELD_BYTES:
            self._in_memory[position] = np.split(joined, self._bounds[:-1])
            return
        self._slots[position] = (
            self._free_slots.pop() if self._free_slots else next(self._new_slots)
        )
        self._seek(position).write(joined.data)

    def get(self, position: int) -> Row:
        if position in self._in_memory:
            return self._in_memory[position]
        with self._file_lock:
            data = self._seek(position).read(4 * int(self._bounds[-1]))
        return np.split(np.frombuffer(data, np.float32), self._bounds[:-1])

    def drop(self, position: int) -> None:
        self._in_memory.pop(position, None)
        if position in self._slots:
            self._free_slots.append(self._slots.pop(position))

    def _seek(self, position: int) -> IO[bytes]:
        if self._file is None:
            # Not the system's temporary folder, which is often held in memory.
            cache_folder().mkdir(parents=True, exist_ok=True)
            self._file = self._resources.enter_context(tempfile.TemporaryFile(dir=cache_folder()))  # noqa: SIM115
        self._file.seek(self._slots[position] * 4 * int(self._bounds[-1]))
        return self._file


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

    with ExitStack() as resources:
        held = _Held(resources)
        threads = resources.enter_context(ThreadPoolExecutor(min(os.cpu_count() or 1, 8)))

        def compare(position: int, row: Row, partner: int) -> list[float]:
            other = row if partner == position else held.get(partner)
            return [lengths(a - b, metric) for a, b in zip(row, other, strict=True)]

        for position, (row, due) in enumerate(zip(rows, arrivals, strict=True)):
            partners = earlier[due]
            found = threads.map(partial(compare, position, row), partners.tolist())
            for pair, values in zip(due, found, strict=True):
                distances[:, pair] = values
            for partner in partners[last_partner[partners] == position].tolist():
                held.drop(partner)
            if last_partner[position] > position:
                held.put(position, row)
    return distances
