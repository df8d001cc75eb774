"""The camera and the lamps, which stay with the viewer while the object turns."""

import math

import mitsuba as mi
import numpy as np

from popout_stimuli.render.geometry.pose import turn
from popout_stimuli.render.geometry.solids import Floats, Surface
from popout_stimuli.render.shapes import Shapes
from popout_stimuli.render.wrapping import wrapped_alike

FIELD_OF_VIEW_DEG = 20
# The share of the picture's width taken by the sphere that holds the object at every angle.
FILL = 0.96

_FOCAL_LENGTH = 1 / math.tan(math.radians(FIELD_OF_VIEW_DEG / 2))
_DISTANCE = math.hypot(1, _FOCAL_LENGTH / FILL)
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
    the stratified sampler gives every lamp exactly the same number of each pixel's samples.
    """

    def __init__(self, surfaces: list[Surface]) -> None:
        mi.set_variant("scalar_rgb")
        points = np.vstack([s.vertices[np.bincount(s.faces.ravel()).nonzero()] for s in surfaces])
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        radius = np.linalg.norm(points - centre, axis=1).max()
        self._points = (points - centre) / radius

        self._shapes = Shapes()
        scene: dict[str, object] = {"type": "scene"}
        self._see_through = np.empty((0, 3))
        for index, surface in enumerate(wrapped_alike(surfaces)):
            vertices = (surface.vertices - centre) / radius
            scene[f"surface_{index}"] = mesh = self._shapes.mesh(surface, vertices)
            if mi.has_flag(mesh.bsdf().flags(), mi.BSDFFlags.Null):
                self._see_through = np.vstack([self._see_through, vertices[surface.faces.ravel()]])
        self._lamps = [
            mi.load_dict({"type": "directional", "irradiance": {"type": "rgb", "value": power}})
            for _, _, power in _LAMPS
        ]
        scene |= {f"lamp_{index:02}": lamp for index, lamp in enumerate(self._lamps)}
        self._scene = mi.load_dict(scene, parallel=False, optimize=False)
        # Only volpath carries light through see-through surfaces. The block size is fixed
        # because it decides the random seeds, and by default it follows the number of cores.
        method = (
            {"type": "volpath", "max_depth": 2}
            if len(self._see_through)
            else {"type": "direct", "emitter_samples": 1, "bsdf_samples": 0}
        )
        self._integrator = mi.load_dict(method | {"block_size": 16})

    def photograph(self, rotation: Floats, size_px: int, samples_per_lamp: int) -> Floats:
        """The rotated object in linear RGBA, with colours multiplied by alpha."""
        # The viewer goes round the object instead, which spares rebuilding the scene.
        for lamp, (right_deg, above_deg, _) in zip(self._lamps, _LAMPS, strict=True):
            values = mi.traverse(lamp)
            values["to_world"] = _facing_centre(
                rotation.T @ turn(1, right_deg) @ turn(0, -above_deg)
            )
            values.update()
        self._shapes.face(rotation[2] * _DISTANCE)
        picture = np.zeros((size_px, size_px, 4), dtype=np.float32)
        samples = len(_LAMPS) * samples_per_lamp
        self._expose(picture, rotation, self._points, samples)
        if len(self._see_through):  # whether a ray passes is a matter of chance, so it takes more
            self._expose(picture, rotation, self._see_through, 4 * samples)
        return picture

    def _expose(self, picture: Floats, rotation: Floats, points: Floats, samples: int) -> None:
        """Fill the rectangle of pixels that holds the points; no ray is spent elsewhere."""
        size_px = len(picture)
        x, y, z = rotation @ points.T
        pixels = (1 + np.array([x, -y]) * _FOCAL_LENGTH / (_DISTANCE - z)) * size_px / 2
        left, top = pixels.min(axis=1).astype(int).tolist()
        right, bottom = (pixels.max(axis=1).astype(int) + 1).tolist()
        camera = {
            "type": "perspective",
            "fov": FIELD_OF_VIEW_DEG,
            "to_world": _facing_centre(rotation.T),
            "sampler": {"type": "multijitter", "sample_count": samples},
            "film": {
                "type": "hdrfilm",
                "width": size_px,
                "height": size_px,
                "crop_offset_x": left,
                "crop_offset_y": top,
                "crop_width": right - left,
                "crop_height": bottom - top,
                "pixel_format": "rgba",
                "rfilter": {"type": "box"},
            },
        }
        sensor = mi.load_dict(camera, parallel=False)
        picture[top:bottom, left:right] = self._integrator.render(self._scene, sensor)


def _facing_centre(frame: Floats) -> object:
    """The placing of something that sits out along the frame's z and looks back at the centre."""
    origin, up = (frame[:, 2] * _DISTANCE).tolist(), frame[:, 1].tolist()
    return mi.ScalarTransform4f().look_at(origin=origin, target=[0, 0, 0], up=up)
