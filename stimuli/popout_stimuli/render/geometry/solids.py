"""A 3D object as the renderer takes it, whether it was read from a file or generated."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

__all__ = ["Faces", "Floats", "Material", "Solid", "Surface", "Wrap", "from_srgb", "to_srgb"]

Faces = NDArray[np.integer[Any]]
Floats = NDArray[np.floating[Any]]
Wrap = Literal["repeat", "clamp", "mirror"]


def from_srgb(values: ArrayLike) -> Floats:
    """Linear light from sRGB values, both from 0 to 1."""
    coded: Floats = np.clip(values, 0, 1)
    return np.where(coded <= 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)


def to_srgb(light: Floats) -> Floats:
    """sRGB values from linear light, both from 0 to 1."""
    light = np.clip(light, 0, 1)
    return np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


@dataclass(frozen=True, kw_only=True, eq=False)
class Material:
    """`colour` (linear RGBA), the texture (sRGB bytes, RGBA) and vertex colours all multiply.

    Alpha is ignored when `alpha` is "opaque", and compared with `cutoff` when it is "mask".
    """

    colour: tuple[float, ...] = (1, 1, 1, 1)
    roughness: float = 0.6
    specular: float = 1  # the strength of highlights, against the usual
    clearcoat: float = 0
    alpha: Literal["opaque", "mask", "blend"] = "blend"
    cutoff: float = 0.5
    texture: NDArray[np.uint8] | None = None
    wrap: tuple[Wrap, Wrap] = ("repeat", "repeat")  # across, and down
    pixelated: bool = False


@dataclass(frozen=True, kw_only=True, eq=False)
class Surface:
    """Triangles of one material. Without normals they are shaded flat.

    `uv` counts from the texture's top left corner, and `colours` is linear RGBA.
    """

    vertices: Floats
    faces: Faces
    material: Material
    normals: Floats | None = None
    uv: Floats | None = None
    colours: Floats | None = None


@dataclass(frozen=True, kw_only=True)
class Solid:
    """One object to render. `load` raises an `InputError` if its file is broken.

    `front` and `up` are axes of its own coordinates. At angle 0 the front faces the viewer, and
    is then turned by `start_yaw_deg` and `start_pitch_deg`.
    """

    name: str
    category: str
    load: Callable[[], list[Surface]]
    front: str = "+z"
    up: str = "+y"
    start_yaw_deg: float = 0
    start_pitch_deg: float = 0
