"""Pairs as the edges of a graph."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from popout_analysis.stats.arrays import Floats, Ints


def connected(pairs: Ints, size: int) -> Ints:
    """For each of `size` nodes, the number of the group that chains of pairs join it to."""
    graph = sparse.csr_array((np.ones(len(pairs)), tuple(pairs.T)), (size, size))
    return np.asarray(csgraph.connected_components(graph, directed=False)[1], np.intp)


def path_lengths(pairs: Ints, lengths: Floats, sources: Ints) -> Floats:
    """The shortest chain of pairs from each source to each node, [source, node]."""
    size = pairs.max() + 1
    graph = sparse.csr_array((np.maximum(lengths, 1e-12), tuple(pairs.T)), (size, size))
    return np.asarray(csgraph.dijkstra(graph, directed=False, indices=sources))
