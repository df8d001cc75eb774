"""One mesh file to surfaces. OBJ, PLY and STL are here, and glTF has a folder of its own."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from trimesh.exchange.obj import load_obj
from trimesh.exchange.ply import load_ply
from trimesh.exchange.stl import load_stl
from trimesh.geometry import triangulate_quads

from popout_stimuli.errors import InputError
from popout_stimuli.render.geometry.solids import Floats, Material, Surface, from_srgb
from popout_stimuli.render.meshes import mtl
from popout_stimuli.render.meshes.assets import Assets, check_triangles
from popout_stimuli.render.meshes.gltf.scene import read_gltf
from popout_stimuli.render.meshes.polygons import check_convex, without_concave_faces

# Darker than white and lighter than the default ground, so that it stands out from both.
_UNPAINTED = Material(colour=(0.7, 0.7, 0.7, 1))


def read_surfaces(path: Path, folders: Sequence[Path]) -> list[Surface]:
    """The file's triangles and materials, read as its suffix says."""
    read = {".obj": _read_obj, ".ply": _read_ply, ".stl": _read_stl}.get(path.suffix.lower())
    surfaces = [
        surface for surface in (read or read_gltf)(Assets(path, folders)) if len(surface.faces)
    ]
    _check(surfaces)
    return surfaces


def _check(surfaces: list[Surface]) -> None:
    """The renderer is native code, which trusts the arrays that it is given."""
    if not surfaces:
        raise InputError("it has no triangles")
    check_triangles(sum(len(surface.faces) for surface in surfaces))
    for surface in surfaces:
        count = len(surface.vertices)
        if surface.faces.min() < 0 or surface.faces.max() >= count:
            raise InputError("a face refers to a vertex that does not exist")
        widths = (surface.vertices, 3), (surface.normals, 3), (surface.uv, 2), (surface.colours, 4)
        for values, width in widths:
            if values is not None and (
                values.shape != (count, width) or not np.isfinite(values).all()
            ):
                raise InputError("some vertices have missing or infinite values")
    corners = np.vstack([surface.vertices[surface.faces[:, :2].ravel()] for surface in surfaces])
    if not np.ptp(corners, axis=0).any():
        raise InputError("all its vertices are at one point")


def _read_obj(assets: Assets) -> list[Surface]:
    text = mtl.text_of(assets.mesh_bytes)
    check_triangles(text.count("\nf "))
    library, text = mtl.Library(text, assets), without_concave_faces(text)
    names = "".join(f"newmtl {name}\n" for name in library.specs)
    loaded = load_obj(io.StringIO(f"mtllib names\n{text}"), resolver={"names": names.encode()})
    surfaces = []
    for part in loaded.get("geometry", {}).values():
        name = part["visual"].material.name if part["visual"] else None
        paint = library.paint(name, part["visual"].uv) if name in library.specs else (None, None)
        surfaces.append(_surface(part, *paint))
    return surfaces


def _read_ply(assets: Assets) -> list[Surface]:
    header = assets.mesh_bytes.partition(b"end_header")[0].decode(errors="replace")
    for kind, count in re.findall(r"element\s+(\w+)\s+(\d+)", header):
        check_triangles(int(count) // (1 if kind == "face" else 3))
    try:
        part = load_ply(io.BytesIO(assets.mesh_bytes), skip_materials=True, fix_texture=False)
    except ValueError as error:
        if "unexpected length" not in str(error):
            raise
        raise InputError(
            "it is cut short, or is a binary PLY whose faces differ in their number of corners. "
            "Export it as triangles"
        ) from error
    if part.get("faces") is None:
        return []
    raw = part["metadata"]["_ply_raw"]["face"]["data"]  # text with faces of several sizes is cut up
    listed = (
        [raw[key] for key in raw if key.startswith("vertex_ind")] if isinstance(raw, dict) else []
    )
    if (faces := listed[0] if listed else part["faces"]).shape[1:] != (3,):
        check_convex(np.asarray(part["vertices"], dtype=float), faces)
    names = re.findall(r"(?i)comment TextureFile[ \t]+(.*\S)", header)
    if not names or "visual" not in part:
        return [_surface(part, None, None)]
    if len(names) > 1:
        raise InputError("it is a PLY with several textures. Export it as GLB or OBJ")
    # trimesh splits vertices along the texture's seams, but not their normals and colours.
    split = load_ply(io.BytesIO(assets.mesh_bytes), skip_materials=True, fix_texture=True)
    source = np.zeros(len(split["vertices"]), dtype=int)
    source[split["faces"]] = part["faces"]
    for key in ("vertex_normals", "vertex_colors"):
        split[key] = None if part.get(key) is None else part[key][source]
    texture = assets.texture(assets.read(names[0]), f'its texture "{names[0]}"', 1)
    return [_surface(split, Material(texture=texture), split["visual"].uv)]


def _read_stl(assets: Assets) -> list[Surface]:
    check_triangles(assets.mesh_bytes.count(b"endfacet") or len(assets.mesh_bytes) // 50 - 1)
    loaded = load_stl(io.BytesIO(assets.mesh_bytes))
    parts = loaded["geometry"].values() if "geometry" in loaded else [loaded]
    return [_surface(part, None, None) for part in parts]


def _surface(part: dict[str, Any], material: Material | None, uv: Floats | None) -> Surface:
    """A surface from trimesh's description of a mesh. These formats hold colours as sRGB."""
    vertices, faces = np.asarray(part["vertices"], dtype=float), triangulate_quads(part["faces"])
    normals, colours = part.get("vertex_normals"), part.get("vertex_colors")
    if colours is None and part.get("face_colors") is not None and uv is None:
        # Each face gets vertices of its own, so that neighbours' colours do not blend.
        corners = faces.ravel()
        vertices, normals = vertices[corners], None if normals is None else normals[corners]
        faces, colours = np.arange(faces.size).reshape(-1, 3), part["face_colors"].repeat(3, axis=0)
    if colours is not None:
        given = colours / (255 if colours.dtype.kind in "iu" or colours.max() > 1 else 1)
        alpha = given[:, 3] if given.shape[1] > 3 and given[:, 3].any() else np.ones(len(given))
        colours = np.column_stack([from_srgb(given[:, :3]), alpha])
        if material is None or material.texture is None:
            material = Material(colour=(1, 1, 1, material.colour[3] if material else 1))
    return Surface(
        vertices=vertices,
        faces=faces,
        material=material or _UNPAINTED,
        normals=normals,
        uv=None if uv is None else uv[:, :2] * (1, -1) + (0, 1),
        colours=colours,
    )
