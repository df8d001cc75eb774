"""Multidimensional scaling of the pairs that were measured, however few of all pairs those are."""

from dataclasses import dataclass, replace

import numpy as np

from popout_analysis.stats.arrays import Floats, Ints, members, ratio
from popout_analysis.stats.correlation import MIN_POINTS, pearson
from popout_analysis.stats.graphs import connected, path_lengths
from popout_analysis.stats.threads import scipy_on_one_thread

_PIVOTS = 200
_STARTS = 5


@dataclass(frozen=True)
class Map:
    """Places for one group of items that pairs connect. Nothing relates it to another group."""

    items: Ints
    places: Floats  # [item, dimension]
    given: Floats  # each pair's dissimilarity
    drawn: Floats  # and its distance on the map

    @property
    def r(self) -> float:
        return float(pearson(self.given, self.drawn))

    @property
    def stress(self) -> float:
        """The root of the squared error over the squared dissimilarities."""
        return float(np.sqrt(ratio(np.sum((self.drawn - self.given) ** 2), np.sum(self.given**2))))

    def turned_to(self, other: Map) -> Map:
        """The same map, rotated or reflected to lie as the other does."""
        _, here, there = np.intersect1d(self.items, other.items, return_indices=True)
        target = other.places[there] - other.places[there].mean(axis=0)
        left, _, right = np.linalg.svd(self.places[here].T @ target)
        return replace(self, places=self.places @ left @ right)


def maps(pairs: Ints, values: Floats, dimensions: int, rng: np.random.Generator) -> list[Map]:
    """A map of each connected group with three pairs or more, largest first. NaNs are gaps."""
    known = ~np.isnan(values)
    pairs, values = pairs[known], values[known]
    if not len(pairs):
        return []
    groups = members(connected(pairs, int(pairs.max()) + 1)[pairs[:, 0]])
    with scipy_on_one_thread():
        found = [
            _embed(pairs[rows], values[rows], dimensions, rng)
            for rows in groups
            if len(rows) >= MIN_POINTS and values[rows].max() > 0
        ]
    return sorted(found, key=lambda one: -len(one.items))


def _embed(pairs: Ints, values: Floats, dimensions: int, rng: np.random.Generator) -> Map:
    """Least squares on the measured pairs alone, from a classical start and some shaken ones."""
    from scipy.optimize import minimize

    items, index = np.unique(pairs, return_inverse=True)
    pairs, size, unit = index.reshape(-1, 2), len(items), np.abs(values).mean()
    (first, second), target = np.ascontiguousarray(pairs.T), values / unit

    def stress(flat: Floats) -> tuple[float, Floats]:
        places = flat.reshape(dimensions, -1)
        gaps = places.take(first, axis=1)
        gaps -= places.take(second, axis=1)
        lengths = np.maximum(np.sqrt(np.add.reduce(gaps * gaps)), 1e-12)
        gaps *= 2 * (1 - target / lengths)
        slope = [np.bincount(first, p, size) - np.bincount(second, p, size) for p in gaps]
        return float(np.add.reduce((lengths - target) ** 2)), np.concatenate(slope)

    start = _classical(pairs, target, dimensions, rng).T.ravel()
    shaken = (start + rng.normal(0, 1e-3 + 0.15 * k, start.shape) for k in range(_STARTS))
    fits = (
        minimize(stress, x, jac=True, method="L-BFGS-B", options={"maxiter": 500}) for x in shaken
    )
    places = unit * min(fits, key=lambda fit: fit.fun).x.reshape(dimensions, -1).T
    places -= places.mean(axis=0)
    places = places @ np.linalg.eigh(places.T @ places)[1][:, ::-1]  # the widest axis first
    return Map(items, places, values, np.linalg.norm(places[first] - places[second], axis=1))


def _classical(pairs: Ints, values: Floats, dimensions: int, rng: np.random.Generator) -> Floats:
    """Classical scaling of the shortest paths to some pivots, which needs no square matrix."""
    size = pairs.max() + 1
    squares = path_lengths(pairs, values, rng.permutation(size)[:_PIVOTS]).T ** 2
    squares -= squares.mean(axis=0)
    squares -= squares.mean(axis=1, keepdims=True)
    vectors, lengths, _ = np.linalg.svd(squares, full_matrices=False)
    places = np.zeros((size, dimensions))
    places[:, : len(lengths)] = (vectors * np.sqrt(lengths))[:, :dimensions]
    drawn = np.linalg.norm(places[pairs[:, 0]] - places[pairs[:, 1]], axis=1)
    return np.asarray(places * np.nan_to_num(ratio(drawn @ values, drawn @ drawn)))
