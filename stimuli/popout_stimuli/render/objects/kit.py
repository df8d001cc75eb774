"""Rigid parts from which objects are assembled. An object faces +z, with +y up."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import scipy
from numpy.typing import ArrayLike
from PIL import Image

from popout_stimuli.images import parse_colour
from popout_stimuli.render.geometry.pose import turn
from popout_stimuli.render.geometry.solids import Faces, Floats, Material, Surface, from_srgb

Point = Sequence[float]
Rows = Sequence[Sequence[float]] | Floats

SIDES = (-1, 1)
BLACK, GLASS, STEEL, WHITE = "#18181a", "#1c2a36", "#c9cdd2", "#f4f4f2"


def pigment(colour: str) -> Floats:
    """A colour's linear RGB."""
    return from_srgb(np.array(parse_colour(colour)) / 255)


def smooth(rows: Rows, steps: int = 5) -> Floats:
    """A curve through the rows that never overshoots them."""
    along = np.linspace(0, len(rows) - 1, (len(rows) - 1) * steps + 1)
    curve = scipy.interpolate.PchipInterpolator(np.arange(len(rows)), np.array(rows))
    return np.asarray(curve(along))


def circle(count: int) -> Floats:
    """Evenly spaced points (cos, sin) on the unit circle."""
    angles = np.arange(count) * 2 * np.pi / count
    return np.column_stack([np.cos(angles), np.sin(angles)])


class Kit:
    """Collects painted parts into the surfaces of one object."""

    def __init__(self, roughness: float = 0.4) -> None:
        self._material = Material(roughness=roughness)
        self._parts: list[tuple[Floats, Faces, Floats]] = []
        self._decals: list[Surface] = []
        self._frame: Floats = np.eye(3)
        self._origin: Floats = np.zeros(3)

    @contextmanager
    def at(
        self,
        origin: Point = (0, 0, 0),
        yaw: float = 0,
        pitch: float = 0,
        roll: float = 0,
        scale: ArrayLike = 1,
    ) -> Iterator[None]:
        """Build in a frame that is moved, turned (in degrees) and scaled."""
        outer = self._frame, self._origin
        self._origin = self._placed(origin)
        self._frame = self._frame @ turn(1, yaw) @ turn(0, pitch) @ turn(2, roll) * np.array(scale)
        yield
        self._frame, self._origin = outer

    def _placed(self, points: ArrayLike) -> Floats:
        return np.asarray(np.asarray(points) @ self._frame.T + self._origin)

    def loft(self, colour: str, rings: Floats) -> None:
        """A smooth skin over closed rings of points. A repeated ring makes a crease."""
        index = np.arange(rings.shape[0] * rings.shape[1]).reshape(rings.shape[:2])
        beside = np.roll(index, -1, axis=1)
        corners = index[:-1], beside[:-1], beside[1:], index[:-1], beside[1:], index[1:]
        faces = np.stack(corners, axis=-1).reshape(-1, 3)
        self._parts.append((self._placed(rings.reshape(-1, 3)), faces, pigment(colour)))

    def body(self, colour: str, sections: Rows, squareness: float = 0) -> None:
        """A closed, streamlined body through sections (z, half-width, bottom, top)."""
        z, half_width, bottom, top = np.array(sections).T[..., None]
        x, y = (np.sign(circle(32)) * np.abs(circle(32)) ** (1 - squareness)).T
        heights = (top + bottom + y * (top - bottom)) / 2
        self._capped(colour, np.stack([x * half_width, heights, z + 0 * x], axis=-1))

    def _capped(self, colour: str, rings: Floats) -> None:
        first, last = (np.broadcast_to(rings[end].mean(axis=0), rings[0].shape) for end in (0, -1))
        self.loft(colour, np.array([first, rings[0], *rings, rings[-1], last]))

    def lathe(self, colour: str, profile: Rows) -> None:
        """A closed solid turned about y, from (radius, y) pairs."""
        radius, y = np.array(profile).T[..., None]
        x, z = circle(32).T
        self._capped(colour, np.stack([radius * x, y + 0 * x, radius * z], axis=-1))

    def tube(self, colour: str, radius: ArrayLike, *path: Point | Floats) -> None:
        """A round bar through the points."""
        points = np.array(path, dtype=float)
        along = np.gradient(points, axis=0)
        along /= np.linalg.norm(along, axis=1, keepdims=True)
        across = np.cross(along, np.eye(3)[np.abs(along).max(axis=0).argmin()])
        across /= np.linalg.norm(across, axis=1, keepdims=True)
        around = circle(20) @ np.stack([across, np.cross(along, across)], axis=1)
        self._capped(colour, points[:, None] + around * np.reshape(radius, (-1, 1, 1)))

    def ring(self, colour: str, radius: float, thickness: float, arc: float = 1) -> None:
        """A hoop about z, or the share `arc` of one, anticlockwise from +x."""
        angles = np.linspace(0, 2 * np.pi * arc, 49)
        self.tube(colour, thickness, *np.c_[np.cos(angles), np.sin(angles), 0 * angles] * radius)

    def box(self, colour: str, centre: Point, size: Point, rounding: float = 0.15) -> None:
        """A block. `rounding` runs from sharp edges at 0 to fully round ones at 1."""
        half = np.array(size) / 2
        radius = max(rounding, 0.01) * half.min()
        quarter = np.linspace(1e-3, np.pi / 2 - 1e-3, 4 if rounding > 0.3 else 2)
        angles = (np.arange(4)[:, None] * np.pi / 2 + quarter).ravel()
        outward = _sphere(angles[: len(angles) // 2], angles)
        self._capped(colour, outward * radius + np.sign(outward) * (half - radius) + centre)

    def ball(self, colour: str, centre: Point | Floats, radii: ArrayLike) -> None:
        """A sphere or an ellipsoid."""
        outward = _sphere(np.linspace(0, np.pi, 11), np.arange(16) * np.pi / 8)
        self.loft(colour, outward * np.array(radii) + centre)

    def plate(self, colour: str, thickness: Point, *corners: Point) -> None:
        """A flat-faced convex solid: the corners, thickened by that much each way."""
        points = self._placed(
            np.vstack([np.add(corners, thickness), np.subtract(corners, thickness)])
        )
        vertices = points[scipy.spatial.ConvexHull(points).simplices].reshape(-1, 3)
        self._parts.append((vertices, np.arange(len(vertices)).reshape(-1, 3), pigment(colour)))

    def decal(self, picture: Image.Image, centre: Point, width: float, outline: Floats) -> None:
        """A flat picture facing +z, cut to a convex outline that lies within ±1."""
        half = np.array([1, picture.height / picture.width]) * width / 2
        fan = np.arange(1, len(outline) - 1)
        self._decals.append(
            Surface(
                vertices=self._placed(np.pad(outline * half, ((0, 0), (0, 1))) + centre),
                faces=np.column_stack([0 * fan, fan, fan + 1]),
                uv=(1 + outline * (1, -1)) / 2,
                material=Material(texture=np.asarray(picture.convert("RGBA"))),
            )
        )

    def surfaces(self) -> list[Surface]:
        """Everything built so far."""
        points, triangles, paints = zip(*self._parts, strict=True)
        starts = np.cumsum([0, *map(len, points)])
        vertices = np.vstack(points)
        faces = np.vstack([part + start for part, start in zip(triangles, starts, strict=False)])
        colours = np.ones((len(vertices), 4))
        for paint, start, end in zip(paints, starts, starts[1:], strict=False):
            colours[start:end, :3] = paint
        a, b, c = vertices[faces.T]
        areas = np.cross(b - a, c - a)
        normals = np.column_stack(
            [np.bincount(faces.ravel(), area.repeat(3), len(vertices)) for area in areas.T]
        )
        normals[~normals.any(axis=1)] = 0, 1, 0
        painted = Surface(
            vertices=vertices,
            faces=faces,
            normals=normals.astype(float),
            colours=colours,
            material=self._material,
        )
        return [painted, *self._decals]


def _sphere(from_top: Floats, around: Floats) -> Floats:
    radius, y = np.sin(from_top)[:, None], np.cos(from_top)[:, None]
    return np.stack([radius * np.cos(around), y + 0 * around, radius * np.sin(around)], axis=-1)
