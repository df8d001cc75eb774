"""Soft bodies: lumps that melt into one skin, as a smooth minimum of signed distances."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy
import skimage
from numpy.typing import ArrayLike

from popout_stimuli.render.geometry.solids import Floats, Surface
from popout_stimuli.render.objects.kit import BLACK, Kit, Point, pigment

# Given the skin's points and a smooth noise of unit variance there, how much paint each takes.
Marking = Callable[[Floats, Floats], Floats]

CELLS = 150  # along the body's longest side


@dataclass(frozen=True)
class _Lump:
    distance: Callable[[Floats], Floats]
    low: Floats
    high: Floats
    colour: str
    melt: float


class Clay(Kit):
    """A kit that also has lumps. `fur` is how strongly the coat is streaked and ruffled."""

    def __init__(self, rng: np.random.Generator, fur: float) -> None:
        super().__init__(roughness=0.75)
        self._noise = scipy.ndimage.gaussian_filter(rng.standard_normal((32,) * 3), 1, mode="wrap")
        self._noise /= self._noise.std()
        self._fur = fur
        self._lumps: list[_Lump] = []
        self._markings: list[tuple[str, float, Marking]] = []
        self._eyes: list[tuple[Floats, Floats, float, str]] = []

    @property
    def _scale(self) -> float:
        return float(np.cbrt(abs(np.linalg.det(self._frame))))

    def _lump(
        self, colour: str, distance: Callable[[Floats], Floats], reach: Floats, melt: float
    ) -> None:
        """`reach` holds the lowest and highest corner; it and `distance` are in the frame."""
        inverse, origin, scale = np.linalg.inv(self._frame).T, self._origin, self._scale
        corners = self._placed(np.stack(np.meshgrid(*reach.T), axis=-1).reshape(-1, 3))
        self._lumps.append(
            _Lump(
                lambda points: distance((points - origin) @ inverse) * scale,
                corners.min(axis=0),
                corners.max(axis=0),
                colour,
                melt * scale,
            )
        )

    def blob(self, colour: str, centre: Point, radii: ArrayLike, melt: float = 0.05) -> None:
        """An ellipsoid, which melts into what is already there over the distance `melt`."""
        axes = np.broadcast_to(radii, 3).astype(float)

        def distance(points: Floats) -> Floats:
            scaled = (points - centre) / axes + 1e-9
            size = _length(scaled)
            return size * (size - 1) / _length(scaled / axes)

        self._lump(colour, distance, np.array([centre - axes, centre + axes]), melt)

    def limb(self, colour: str, *joints: Point, melt: float = 0.04) -> None:
        """A tapering chain through joints (x, y, z, radius)."""
        chain = np.array(joints, dtype=float)

        def distance(points: Floats) -> Floats:
            nearest = np.full(points.shape[:-1], np.inf)
            for start, end in pairwise(chain):
                bone, offset = end - start, points - start[:3]
                along = np.clip(offset @ bone[:3] / (bone[:3] @ bone[:3]), 0, 1)
                gap = _length(offset - along[..., None] * bone[:3]) - start[3] - along * bone[3]
                nearest = np.minimum(nearest, gap)
            return nearest

        centres, radii = chain[:, :3], chain[:, 3:]
        reach = np.array([(centres - radii).min(axis=0), (centres + radii).max(axis=0)])
        self._lump(colour, distance, reach, melt)

    def mark(self, colour: str, size: float, marking: Marking) -> None:
        """Paint the skin, in the current frame. The noise has features about `size` across."""
        inverse, origin = np.linalg.inv(self._frame).T, self._origin
        self._markings.append(
            (colour, size, lambda p, noise: marking((p - origin) @ inverse, noise))
        )

    def eyes(self, towards: Point, radius: float, iris: str = "#2a1608") -> None:
        """A pair of eyes, where lines from the frame's origin come out through the skin."""
        for direction in np.array(towards) * [(1, 1, 1), (-1, 1, 1)]:
            outwards = self._frame @ direction
            self._eyes.append(
                (self._origin, outwards / _length(outwards), radius * self._scale, iris)
            )

    def surfaces(self) -> list[Surface]:
        """The skin, with the eyes set into it, and the rigid parts."""
        field, corner, cell = self._field()
        points, faces, _, _ = skimage.measure.marching_cubes(field, 0)
        points = points * cell + corner
        streaks = self._noise_at(points / (cell * np.array([0.6, 2.2, 1.2])))
        colours = self._coat(points, cell) * np.exp(
            self._fur * (streaks + 0.6 * self._noise_at(points / (5 * cell)))[:, None]
        )
        self._parts.append((points, faces, colours))
        for origin, outwards, radius, iris in self._eyes:
            ray = origin + np.arange(0, CELLS / 2, 0.1)[:, None] * cell * outwards
            depth = scipy.ndimage.map_coordinates(field, ((ray - corner) / cell).T, order=1, cval=1)
            centre = ray[np.argmax(depth > 0)] - 0.45 * radius * outwards
            self.ball(BLACK, centre - 0.3 * radius * outwards, radius * 1.2)
            self.ball(iris, centre, radius)
            self.ball("black", centre + 0.45 * radius * outwards, radius * 0.64)
            self.ball("white", centre + radius * (0.9 * outwards + (0, 0.35, 0)), radius * 0.17)
        return super().surfaces()

    def _field(self) -> tuple[Floats, Floats, float]:
        """Distance to the skin on a grid, the grid's lowest corner, and its spacing."""
        low = np.min([lump.low for lump in self._lumps], axis=0)
        high = np.max([lump.high for lump in self._lumps], axis=0)
        cell = float((high - low).max() / CELLS)
        margin = max(lump.melt for lump in self._lumps) + 3 * cell
        corner = low - margin
        field = np.ones(np.ceil((high + margin - corner) / cell).astype(int) + 1, dtype=np.float32)
        for lump in self._lumps:
            first = np.maximum((lump.low - lump.melt - corner) / cell - 2, 0).astype(int)
            last = np.minimum((lump.high + lump.melt - corner) / cell + 3, field.shape).astype(int)
            near = tuple(map(slice, first, last, strict=True))
            points = (np.moveaxis(np.indices(last - first), 0, -1) + first) * cell + corner
            old, new = field[near], lump.distance(points)
            overlap = np.maximum(lump.melt - np.abs(old - new), 0)
            field[near] = np.minimum(old, new) - overlap**2 / (4 * lump.melt)
        return field, corner, cell

    def _coat(self, points: Floats, cell: float) -> Floats:
        """Each point takes the colours of the lumps nearest to it, and then the markings."""
        distances = np.array([lump.distance(points) for lump in self._lumps]).T
        weights = np.exp((distances.min(axis=1, keepdims=True) - distances) / (0.5 * cell))
        colours: Floats = weights @ [pigment(lump.colour) for lump in self._lumps]
        colours /= weights.sum(axis=1, keepdims=True)
        for colour, size, marking in self._markings:
            share = np.clip(marking(points, self._noise_at(2 * points / size)), 0, 1)[:, None]
            colours += share * (pigment(colour) - colours)
        return colours

    def _noise_at(self, points: Floats) -> Floats:
        return np.asarray(
            scipy.ndimage.map_coordinates(self._noise, points.T, order=1, mode="grid-wrap")
        )


def _length(vectors: Floats) -> Floats:
    return np.asarray(np.sqrt(np.einsum("...i,...i", vectors, vectors)))
