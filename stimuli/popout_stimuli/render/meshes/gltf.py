"""glTF 2 and GLB. trimesh decodes the geometry and the node tree; materials are read here.

trimesh rounds colours to 8 bits and drops texture transforms, samplers and unreadable textures
without a word, and each of those would be a wrong picture.
"""

import base64
import io
import json
import math
import struct
from collections import Counter
from typing import Any
from urllib.parse import unquote

import numpy as np
import trimesh
from numpy.typing import NDArray

from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.render.geometry.solids import Floats, Material, Surface
from popout_stimuli.render.meshes.assets import MAX_TRIANGLES, Assets, check_triangles

Json = dict[str, Any]

MAX_NODES = 20_000
_MAX_ACCESSOR_VALUES = 40 * MAX_TRIANGLES
_VALUES_PER_ELEMENT = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4}
_UNDERSTOOD = ("KHR_materials_", "KHR_texture_transform", "KHR_lights_", "EXT_texture_webp")
_WRAP: dict[int, Any] = {33071: "clamp", 33648: "mirror"}
_NEAREST, _TRIANGLES, _STRIP, _FAN = 9728, 4, 5, 6


def read_gltf(assets: Assets) -> list[Surface]:
    """The default scene's triangles, with node transforms applied."""
    header, packed = _split(assets.mesh_bytes)
    _check(header)
    buffers = [
        _fetch(entry["uri"], assets) if "uri" in entry else packed
        for entry in header.get("buffers", [])
    ]
    # The last entry stands for primitives that name no material.
    specs: list[Json] = [*header.get("materials", []), {}]
    materials = _materials(specs, header, buffers, assets)
    scene = _geometry(header, specs, buffers)
    surfaces = []
    for node in scene.graph.nodes_geometry:
        matrix, name = scene.graph[node]
        mesh = scene.geometry[name]
        if isinstance(mesh, trimesh.Trimesh):
            index = int(mesh.visual.material.name)  # type: ignore[union-attr]
            surfaces.append(_surface(mesh, matrix, materials[index], specs[index]))
    return surfaces


def _split(data: bytes) -> tuple[Json, bytes]:
    """The JSON header and, in a GLB, the binary chunk."""
    if data[:4] != b"glTF":
        return json.loads(data), b""
    (length,) = struct.unpack_from("<I", data, 12)
    return json.loads(data[20 : 20 + length]), data[28 + length :]


def _fetch(uri: str, assets: Assets) -> bytes:
    if uri.startswith("data:"):
        return base64.b64decode(uri.partition(",")[2])
    return assets.read(unquote(uri))


def _check(header: Json) -> None:
    """Refuse, from the header alone, what is too large or would be drawn wrongly."""
    for extension in header.get("extensionsRequired", []):
        if not extension.startswith(_UNDERSTOOD):
            raise InputError(f"it needs the extension {extension}. Export it without that")
    nodes, accessors = header.get("nodes", []), header.get("accessors", [])
    placed = Counter(node.get("mesh") for node in nodes)
    triangles, parts = 0, len(nodes)
    for index, mesh in enumerate(header.get("meshes", [])):
        for primitive in mesh["primitives"]:
            attributes, mode = primitive["attributes"], primitive.get("mode", _TRIANGLES)
            if mode == _FAN or any("sparse" in accessors[i] for i in attributes.values()):
                raise InputError("it has triangle fans or sparse attributes. Export it without")
            vertices = accessors[attributes["POSITION"]]["count"]
            corners = accessors[primitive.get("indices", attributes["POSITION"])]["count"]
            count = max(corners // (1 if mode == _STRIP else 3), vertices // 3)
            triangles += count * max(placed[index], 1)
            parts += max(placed[index], 1)
    check_triangles(triangles)
    values = sum(abs(a["count"]) * _VALUES_PER_ELEMENT.get(a["type"], 16) for a in accessors)
    if values > _MAX_ACCESSOR_VALUES or parts > MAX_NODES:
        raise LimitError(
            f"it passes the limit of {MAX_NODES:,} nodes and parts, "
            f"or of {_MAX_ACCESSOR_VALUES:,} stored numbers"
        )


def _base(spec: Json) -> Json:
    """A material's base colour, from either of glTF's two shading models."""
    older = spec.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness")
    if older is None:
        return dict(spec.get("pbrMetallicRoughness", {}))
    renamed = {key.replace("diffuse", "baseColor"): value for key, value in older.items()}
    return renamed | {"roughnessFactor": 1 - older.get("glossinessFactor", 1)}


def _mapping(spec: Json) -> Json:
    """The base texture's `texCoord`, `offset`, `rotation` and `scale`, where they are given."""
    use = _base(spec).get("baseColorTexture", {})
    return dict(use | use.get("extensions", {}).get("KHR_texture_transform", {}))


def _materials(
    specs: list[Json], header: Json, buffers: list[bytes], assets: Assets
) -> list[Material]:
    decoded: dict[int, NDArray[np.uint8]] = {}
    textured = sum("baseColorTexture" in _base(spec) for spec in specs)

    def pixels(index: int) -> NDArray[np.uint8]:
        if index not in decoded:
            image = header["images"][index]
            if "uri" in image:
                data = _fetch(image["uri"], assets)
            else:
                view = header["bufferViews"][image["bufferView"]]
                start = view.get("byteOffset", 0)
                data = buffers[view["buffer"]][start : start + view["byteLength"]]
            decoded[index] = assets.texture(data, f"its texture {index}", textured)
        return decoded[index]

    materials = []
    for spec in specs:
        base, texture = _base(spec), None
        sampler: Json = {}
        if "baseColorTexture" in base:
            entry = header["textures"][base["baseColorTexture"]["index"]]
            texture = pixels(entry.get("extensions", {}).get("EXT_texture_webp", entry)["source"])
            sampler = header["samplers"][entry["sampler"]] if "sampler" in entry else {}
        red, green, blue, alpha = map(float, base.get("baseColorFactor", (1, 1, 1, 1)))
        materials.append(
            Material(
                colour=(red, green, blue, alpha),
                roughness=float(base.get("roughnessFactor", 1)),
                alpha=spec.get("alphaMode", "OPAQUE").lower(),
                cutoff=float(spec.get("alphaCutoff", 0.5)),
                texture=texture,
                wrap=_WRAP.get(sampler.get("wrapS", 0), "repeat"),
                pixelated=sampler.get("magFilter") == _NEAREST,
            )
        )
    return materials


def _geometry(header: Json, specs: list[Json], buffers: list[bytes]) -> trimesh.Scene:
    """Show trimesh the geometry alone. It passes on attributes named `_...` untouched."""
    for mesh in header.get("meshes", []):
        for primitive in mesh["primitives"]:
            given = primitive["attributes"]
            spec = specs[primitive.setdefault("material", len(specs) - 1)]
            uv = f"TEXCOORD_{_mapping(spec).get('texCoord', 0)}"
            names = {"POSITION": "POSITION", "NORMAL": "_normal", "COLOR_0": "_colour", uv: "_uv"}
            primitive["attributes"] = {
                new: given[old] for old, new in names.items() if old in given
            }
    bare = header | {
        "images": [],
        "materials": [{"name": str(index)} for index in range(len(specs))],
        "buffers": [{"uri": str(index)} for index in range(len(buffers))],
    }
    return trimesh.load_scene(
        io.BytesIO(json.dumps(bare).encode()),
        file_type="gltf",
        resolver={str(index): data for index, data in enumerate(buffers)},
        process=False,
    )


def _surface(mesh: trimesh.Trimesh, matrix: Floats, material: Material, spec: Json) -> Surface:
    normals, uv, colours = (
        _fractions(mesh.vertex_attributes.get(name)) for name in ("_normal", "_uv", "_colour")
    )
    linear = matrix[:3, :3]
    if uv is not None:
        mapping = _mapping(spec)
        cos, sin = math.cos(mapping.get("rotation", 0)), math.sin(mapping.get("rotation", 0))
        uv = (uv * mapping.get("scale", 1)) @ [[cos, -sin], [sin, cos]] + mapping.get("offset", 0)
    if colours is not None and colours.shape[1] == 3:
        colours = np.pad(colours, ((0, 0), (0, 1)), constant_values=1)
    return Surface(
        vertices=np.asarray(mesh.vertices) @ linear.T + matrix[:3, 3],
        faces=np.asarray(mesh.faces),
        material=material,
        normals=None if normals is None else normals @ np.linalg.pinv(linear),
        uv=uv,
        colours=colours,
    )


def _fractions(values: Any) -> Floats | None:
    """glTF may store a fraction as an integer over its type's largest value."""
    if values is None:
        return None
    return np.asarray(values / (np.iinfo(values.dtype).max if values.dtype.kind in "iu" else 1))
