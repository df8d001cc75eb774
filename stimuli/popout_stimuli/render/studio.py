"""The camera and the lamps, which stay with the viewer while the object turns."""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import mitsuba as mi
import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFilter

from popout_stimuli.paths import WINDOWS
from popout_stimuli.render.geometry.pose import turn
from popout_stimuli.render.geometry.solids import Floats, Surface
from popout_stimuli.render.shapes import Shapes
from popout_stimuli.render.wrapping import wrapped_alike

Window = tuple[slice, slice]  # rows and columns

FIELD_OF_VIEW_DEG = 20
# The share of the picture's width taken by the sphere that holds the object at every angle.
FILL = 0.96

_FOCAL_LENGTH = 1 / math.tan(math.radians(FIELD_OF_VIEW_DEG / 2))
_DISTANCE = math.hypot(1, _FOCAL_LENGTH / FILL)
_PROBE_PIXEL_PX = 4  # of the picture, along a side of one pixel of the search for see-through parts
_UNSEEN_LIGHT = 1e-3
# Distant lamps: degrees to the viewer's right, degrees above, and irradiance. Four make one soft
# key light at the upper left, and the rest stand in for the sky and the floor.
_LAMPS = (
    *((-40, 50, 0.50), (-28, 52, 0.50), (-38, 40, 0.50), (-26, 41, 0.50)),
    *((0, 2, 0.45), (30, 15, 0.36), (75, 25, 0.42), (-75, 8, 0.32)),
    *((35, 65, 0.36), (170, 60, 0.45), (35, -35, 0.22), (-30, -30, 0.22)),
)


class Studio:
    """One object, centred and scaled once to a unit sphere, ready to be seen from any side.

    There is no grain because nothing is left to chance: light is direct, lamps are points, and
    the stratified sampler gives every lamp exactly the same number of each pixel's samples. Only
    pixels that see-through surfaces change have a little, and only they take the slow integrator.
    """

    def __init__(self, surfaces: list[Surface]) -> None:
        mi.set_variant("scalar_rgb")
        if WINDOWS:  # or it prints a warning for each pixel that `_mended` puts right
            mi.set_log_level(mi.LogLevel.Error)
        points = np.vstack([s.vertices[np.bincount(s.faces.ravel()).nonzero()] for s in surfaces])
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        radius = np.linalg.norm(points - centre, axis=1).max()
        self._points = (points - centre) / radius

        self._shapes = Shapes()
        meshes = [
            self._shapes.mesh(surface, (surface.vertices - centre) / radius)
            for surface in wrapped_alike(surfaces)
        ]
        opaque = [m for m in meshes if not mi.has_flag(m.bsdf().flags(), mi.BSDFFlags.Null)]
        self._scene = _Scene(meshes)
        self._without_see_through = _Scene(opaque) if len(opaque) < len(meshes) else None
        # The block size is fixed because it decides the random seeds, and by default it follows
        # the number of cores. Only volpath carries light through see-through surfaces.
        direct = {"type": "direct", "emitter_samples": 1, "bsdf_samples": 0}
        self._direct = mi.load_dict(direct | {"block_size": 16})
        self._through = mi.load_dict({"type": "volpath", "max_depth": 2, "block_size": 4})

    def photograph(self, rotation: Floats, size_px: int, samples_per_lamp: int) -> Floats:
        """The rotated object in linear RGBA, with colours multiplied by alpha."""
        # The viewer goes round the object instead, which spares rebuilding the scene.
        self._shapes.bend_normals(rotation[2] * _DISTANCE)
        self._scene.light(rotation)
        picture = np.zeros((size_px, size_px, 4), dtype=np.float32)
        samples = len(_LAMPS) * samples_per_lamp
        for seed, (method, window) in enumerate(self._windows(rotation, size_px)):
            # Whether a ray passes through is a matter of chance, so that takes more of them.
            count = 2 * samples if method is self._through else samples
            picture[window] = self._scene.expose(method, rotation, size_px, window, count, seed)
        return _mended(picture)

    def _windows(self, rotation: Floats, size_px: int) -> Iterator[tuple[Any, Window]]:
        """The pixels that the object may cover, each with its integrator. No ray goes elsewhere."""
        x, y, z = rotation @ self._points.T
        pixels = (1 + np.array([-y, x]) * _FOCAL_LENGTH / (_DISTANCE - z)) * size_px / 2
        first, last = pixels.min(axis=1).astype(int), pixels.max(axis=1).astype(int) + 1
        rows, columns = map(slice, first.tolist(), last.tolist(), strict=True)
        if self._without_see_through is None:
            yield self._direct, (rows, columns)
            return
        slow = self._changed_by_see_through(self._without_see_through, rotation, size_px)
        for band in _runs(slow, rows):
            for run in _runs(slow[band.start], columns):
                yield self._through if slow[band.start, run.start] else self._direct, (band, run)

    def _changed_by_see_through(
        self, without: _Scene, rotation: Floats, size_px: int
    ) -> NDArray[np.bool_]:
        """The pixels that show a see-through surface or its shadow, with a margin.

        Two small pictures are made from the same rays, with such surfaces and without them.
        """
        without.light(rotation)
        probe_px = math.ceil(size_px / _PROBE_PIXEL_PX)
        whole = (slice(0, probe_px),) * 2
        first, second = (
            scene.expose(self._direct, rotation, probe_px, whole, len(_LAMPS))
            for scene in (self._scene, without)
        )
        changed = Image.fromarray(np.abs(first - second).max(axis=2) > _UNSEEN_LIGHT).convert("L")
        wider = changed.filter(ImageFilter.MaxFilter(3))
        return np.asarray(wider.resize((size_px, size_px), Image.Resampling.BOX)) > 0


class _Scene:
    """Meshes and the lamps that shine on them."""

    def __init__(self, meshes: list[Any]) -> None:
        self._lamps = [
            mi.load_dict({"type": "directional", "irradiance": {"type": "rgb", "value": power}})
            for _, _, power in _LAMPS
        ]
        parts = {f"surface_{index}": mesh for index, mesh in enumerate(meshes)}
        parts |= {f"lamp_{index:02}": lamp for index, lamp in enumerate(self._lamps)}
        self._scene = mi.load_dict({"type": "scene"} | parts, parallel=False, optimize=False)

    def light(self, rotation: Floats) -> None:
        for lamp, (right_deg, above_deg, _) in zip(self._lamps, _LAMPS, strict=True):
            values = mi.traverse(lamp)
            values["to_world"] = _facing_centre(
                rotation.T @ turn(1, right_deg) @ turn(0, -above_deg)
            )
            values.update()

    def expose(
        self,
        integrator: Any,
        rotation: Floats,
        size_px: int,
        window: Window,
        samples: int,
        seed: int = 0,
    ) -> Floats:
        """The window's pixels, of a picture of that size."""
        rows, columns = window
        camera = {
            "type": "perspective",
            "fov": FIELD_OF_VIEW_DEG,
            "to_world": _facing_centre(rotation.T),
            "sampler": {"type": "multijitter", "sample_count": samples},
            "film": {
                "type": "hdrfilm",
                "width": size_px,
                "height": size_px,
                "crop_offset_x": columns.start,
                "crop_offset_y": rows.start,
                "crop_width": columns.stop - columns.start,
                "crop_height": rows.stop - rows.start,
                "pixel_format": "rgba",
                "rfilter": {"type": "box"},
            },
        }
        return np.array(integrator.render(self._scene, mi.load_dict(camera, parallel=False), seed))


def _mended(picture: Floats) -> Floats:
    """Mitsuba's Windows build leaves a rare pixel NaN, which would show as a black speck."""
    for row, column, channel in np.argwhere(np.isnan(picture)):
        around = picture[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2, channel]
        picture[row, column, channel] = np.nanmean(around)
    return picture


def _runs(values: NDArray[np.bool_], within: slice) -> Iterator[slice]:
    """Stretches of equal values, or of equal rows."""
    start = within.start
    for _, run in itertools.groupby(values[within], key=lambda value: value.tobytes()):
        stop = start + len(list(run))
        yield slice(start, stop)
        start = stop


def _facing_centre(frame: Floats) -> object:
    """The placing of something that sits out along the frame's z and looks back at the centre."""
    origin, up = (frame[:, 2] * _DISTANCE).tolist(), frame[:, 1].tolist()
    return mi.ScalarTransform4f().look_at(origin=origin, target=[0, 0, 0], up=up)
