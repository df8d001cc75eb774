"""Surfaces and their materials, in Mitsuba's terms."""

from typing import Any

import mitsuba as mi
import numpy as np

from popout_stimuli.render.geometry.solids import Faces, Floats, Material, Surface, from_srgb

Plugin = dict[str, Any]

_LINEAR = from_srgb(np.arange(256) / 255).astype(np.float32)
# Sharper highlights would show each of the studio's lamps as a spark.
_MIN_ROUGHNESS = 0.35
_MIN_SPECULAR = 0.001  # Mitsuba warns of less
_MIN_FACING = 0.05


class Shapes:
    """Builds one object's meshes. Surfaces that share a material share its texture's memory."""

    def __init__(self) -> None:
        self._bsdfs: dict[tuple[Material, bool, bool, bool], Any] = {}
        self._smooth: list[_SmoothMesh] = []

    def bend_normals(self, viewer: Floats) -> None:
        """Prepare the meshes to be seen from this point."""
        for mesh in self._smooth:
            mesh.bend_normals(viewer)

    def mesh(self, surface: Surface, vertices: Floats) -> Any:
        """The surface, with these vertices in place of its own."""
        material = surface.material
        textured = material.texture is not None and surface.uv is not None
        colours = None
        if surface.colours is not None and surface.colours.min() < 1:
            colours = np.clip(surface.colours * material.colour, 0, 1)
            colours[:, 3] = _opacity(colours[:, 3], material)
        vertex_alpha = colours is not None and bool(colours[:, 3].min() < 1)
        key = (material, textured, colours is not None, vertex_alpha)
        if key not in self._bsdfs:
            self._bsdfs[key] = mi.load_dict(self._bsdf(*key), parallel=False)

        normals = _unit_normals(surface)
        properties = mi.Properties()
        properties["bsdf"] = self._bsdfs[key]
        mesh = mi.Mesh(
            "surface",
            len(vertices),
            len(surface.faces),
            properties,
            has_vertex_normals=normals is not None,
            has_vertex_texcoords=textured,
        )
        values = mi.traverse(mesh)
        values["vertex_positions"] = _flat(vertices)
        values["faces"] = surface.faces.astype(np.uint32).ravel()
        if surface.uv is not None and textured:
            values["vertex_texcoords"] = _flat(surface.uv)
        if normals is not None:
            values["vertex_normals"] = _flat(normals)
            self._smooth.append(_SmoothMesh(values, vertices, surface.faces, normals))
        values.update()
        if colours is not None:
            mesh.add_attribute("vertex_rgb", 3, colours[:, :3].ravel().tolist())
            for index, channel in enumerate("rgba"):
                mesh.add_attribute(f"vertex_{channel}", 1, colours[:, index].tolist())
        return mesh

    def _bsdf(
        self, material: Material, textured: bool, vertex_colours: bool, vertex_alpha: bool
    ) -> Plugin:
        factor = np.clip((1, 1, 1, 1) if vertex_colours else material.colour, 0, 1).astype(
            np.float32
        )
        opacities: list[Plugin | float] = [_attribute("a")] if vertex_alpha else []
        if textured and material.texture is not None:
            texels = _LINEAR[material.texture[..., :3]] * factor[:3]
            bsdf = (
                _tinted(texels, material)
                if vertex_colours
                else _paint(_bitmap(texels, material), material)
            )
            alpha = _opacity(material.texture[..., 3:] * (factor[3] / 255), material)
            if alpha.min() < 1:
                opacities.append(_bitmap(alpha, material))
        else:
            plain = {"type": "rgb", "value": factor[:3].tolist()}
            bsdf = _paint(_attribute("rgb") if vertex_colours else plain, material)
            if (opacity := float(_opacity(factor[3:], material)[0])) < 1:
                opacities.append(opacity)
        # Users' meshes often have faces that point inwards.
        bsdf = {"type": "twosided", "bsdf": bsdf}
        for layer in opacities:
            bsdf = {"type": "mask", "opacity": layer, "bsdf": bsdf}
        return bsdf


class _SmoothMesh:
    """Near an outline, a smoothed normal can point away from a viewer who still sees its face.

    Mitsuba would take that for the back and draw it black, so such normals are bent forwards.
    """

    def __init__(self, values: Any, vertices: Floats, faces: Faces, normals: Floats) -> None:
        self._values, self._vertices, self._faces, self._normals = values, vertices, faces, normals
        a, b, c = vertices[faces.T]
        self._outwards = np.cross(b - a, c - a)
        self._outwards[np.vecdot(self._outwards, normals[faces.T].sum(axis=0)) < 0] *= -1
        self._offsets = np.vecdot(self._outwards, a)

    def bend_normals(self, viewer: Floats) -> None:
        seen = np.zeros(len(self._vertices), dtype=bool)
        seen[self._faces[self._outwards @ viewer > self._offsets]] = True
        towards = viewer - self._vertices
        towards /= np.linalg.norm(towards, axis=1, keepdims=True)
        shortfall = seen * np.maximum(_MIN_FACING - np.vecdot(self._normals, towards), 0)
        self._values["vertex_normals"] = _flat(self._normals + shortfall[:, None] * towards)
        self._values.update()


def _opacity(alpha: Floats, material: Material) -> Floats:
    if material.alpha == "opaque":
        return np.ones_like(alpha)
    if material.alpha == "mask":
        return (alpha >= material.cutoff).astype(np.float32)
    return np.where(alpha > 0.999, 1, alpha)


def _paint(colour: Plugin, material: Material) -> Plugin:
    roughness = min(max(material.roughness, _MIN_ROUGHNESS), 1)
    plugin = {"type": "principled", "base_color": colour, "roughness": roughness}
    plugin["specular"] = min(max(0.3 * material.specular, _MIN_SPECULAR), 1)
    if material.clearcoat > 0:
        plugin |= {"clearcoat": min(material.clearcoat, 1), "clearcoat_gloss": 0.0}
    return plugin


def _tinted(texels: Floats, material: Material) -> Plugin:
    """Texture times vertex colour. Mitsuba has no product, so channels are blended from black."""

    def blend(first: Plugin, second: Plugin, weight: Plugin | float) -> Plugin:
        return {"type": "blendbsdf", "weight": weight, "first": first, "second": second}

    red, green, blue = (
        blend(
            {"type": "diffuse", "reflectance": 0.0},
            {"type": "diffuse", "reflectance": _bitmap(3 * texels * only, material)},
            _attribute(channel),
        )
        for channel, only in zip("rgb", np.eye(3, dtype=np.float32), strict=True)
    )
    return blend(blend(red, green, 1 / 2), blue, 1 / 3)


def _attribute(name: str) -> Plugin:
    return {"type": "mesh_attribute", "name": f"vertex_{name}"}


def _bitmap(texels: Floats, material: Material) -> Plugin:
    return {
        "type": "bitmap",
        "bitmap": mi.Bitmap(np.ascontiguousarray(texels, dtype=np.float32)),
        "raw": True,
        "wrap_mode": material.wrap[0],
        "filter_type": "nearest" if material.pixelated else "bilinear",
    }


def _unit_normals(surface: Surface) -> Floats | None:
    """None, for flat shading, if any normal in use has no direction."""
    if surface.normals is None:
        return None
    lengths = np.linalg.norm(surface.normals, axis=1, keepdims=True)
    if not lengths[surface.faces].all():
        return None
    return np.asarray(surface.normals / np.where(lengths > 0, lengths, 1))


def _flat(values: Floats) -> Floats:
    return values.astype(np.float32).ravel()
