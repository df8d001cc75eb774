"""A texture that wraps one way across and another way down. Mitsuba has one rule for both."""

import dataclasses

import numpy as np

from popout_stimuli.render.geometry.solids import Floats, Material, Surface


def wrapped_alike(surfaces: list[Surface]) -> list[Surface]:
    """Surfaces that look the same as these, and whose textures wrap alike in both directions."""
    materials = {material: _material(material) for material in {s.material for s in surfaces}}
    return [_surface(surface, materials[surface.material]) for surface in surfaces]


def _material(material: Material) -> Material:
    """A mirrored texture is the texture and its mirror image, repeated."""
    across, down = material.wrap
    if across == down or material.texture is None:
        return material
    if "clamp" in material.wrap:
        other = down if across == "clamp" else across
        return dataclasses.replace(material, wrap=(other, other))
    axis = 1 if across == "mirror" else 0
    doubled = np.concatenate([material.texture, np.flip(material.texture, axis)], axis)
    return dataclasses.replace(material, texture=doubled, wrap=("repeat", "repeat"))


def _surface(surface: Surface, material: Material) -> Surface:
    wrap, uv = surface.material.wrap, surface.uv
    if material is surface.material or uv is None or material.texture is None:
        return surface
    if "clamp" not in wrap:
        halved = uv * [0.5 if way == "mirror" else 1 for way in wrap]
        return dataclasses.replace(surface, material=material, uv=halved)
    # Coordinates can be clamped at the vertices, once no triangle crosses the last texels' centres.
    column = wrap.index("clamp")
    edge = 0.5 / material.texture.shape[1 - column]
    given = {
        "uv": uv,
        "vertices": surface.vertices,
        "normals": surface.normals,
        "colours": surface.colours,
    }
    arrays = {name: values for name, values in given.items() if values is not None}
    corners = np.hstack(list(arrays.values()))[surface.faces]
    rows = _split(_split(corners, column, edge), column, 1 - edge).reshape(-1, corners.shape[2])
    rows[:, column] = rows[:, column].clip(edge, 1 - edge)
    ends = np.cumsum([values.shape[1] for values in arrays.values()])
    parts = dict(zip(arrays, np.hsplit(rows, ends[:-1]), strict=True))
    return Surface(
        vertices=parts["vertices"],
        faces=np.arange(len(rows)).reshape(-1, 3),
        material=material,
        normals=parts.get("normals"),
        uv=parts["uv"],
        colours=parts.get("colours"),
    )


def _split(corners: Floats, column: int, level: float) -> Floats:
    """Triangles x 3 x values, with each that crosses a level of one value cut along it in three."""
    above = corners[..., column] > level
    crosses = above.any(axis=1) & ~above.all(axis=1)
    alone = (above != (above.sum(axis=1, keepdims=True) == 2))[crosses].argmax(axis=1)
    a, b, c = (corners[crosses][np.arange(len(alone)), (alone + step) % 3] for step in range(3))
    on_ab, on_ac = (
        a + (end - a) * ((level - a[:, column]) / (end - a)[:, column])[:, None] for end in (b, c)
    )
    pieces = (a, on_ab, on_ac), (on_ab, b, c), (on_ab, c, on_ac)
    return np.concatenate([corners[~crosses], *(np.stack(piece, axis=1) for piece in pieces)])
