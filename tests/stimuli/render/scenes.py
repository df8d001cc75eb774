"""Small mesh files and objects whose pictures can be worked out by hand."""

import base64
import json
import struct

import numpy as np
from PIL import Image

from popout_stimuli.images import encode_png
from popout_stimuli.render.geometry.solids import Solid
from popout_stimuli.render.meshes import read_mesh
from popout_stimuli.render.objects.kit import Kit
from popout_stimuli.render.studio import Studio

# A square facing +z, anticlockwise from its bottom left corner, with glTF's texture coordinates.
SQUARE = np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)], dtype=np.float32)
UV = np.array([(0, 1), (1, 1), (1, 0), (0, 0)], dtype=np.float32)
RED, GREEN, BLUE, WHITE = (1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1)
QUADRANTS = np.array([[RED, GREEN], [BLUE, WHITE]])


def texture_png(alpha=((1, 1), (1, 1))):
    texels = np.dstack([QUADRANTS, alpha]).repeat(8, axis=0).repeat(8, axis=1)
    return encode_png(Image.fromarray((255 * texels).astype(np.uint8)))


def data_uri(data):
    return "data:application/octet-stream;base64," + base64.b64encode(data).decode()


def write_gltf(path, material=None, attributes=None, **extra):
    """The square as glTF or GLB, by the suffix. `extra` replaces parts of the header."""
    attributes = {"POSITION": SQUARE, "TEXCOORD_0": UV, **(attributes or {})}
    arrays = [*attributes.values(), np.array([[0], [1], [2], [0], [2], [3]], dtype=np.uint16)]
    starts = np.cumsum([0] + [array.nbytes for array in arrays]).tolist()
    binary = b"".join(array.tobytes() for array in arrays)
    primitive = {"attributes": {k: i for i, k in enumerate(attributes)}, "indices": len(attributes)}
    header = {
        "asset": {"version": "2.0"},
        "scenes": [{"nodes": [0]}],
        "nodes": [{"mesh": 0}],
        "meshes": [{"primitives": [primitive | ({"material": 0} if material else {})]}],
        "materials": [material] if material else [],
        "textures": [{"source": 0}],
        "images": [{"uri": data_uri(texture_png())}],
        "buffers": [{} if path.suffix == ".glb" else {"uri": data_uri(binary)}],
        "bufferViews": [
            {"buffer": 0, "byteOffset": start, "byteLength": array.nbytes}
            for start, array in zip(starts, arrays, strict=False)
        ],
        "accessors": [
            {
                "bufferView": index,
                "count": len(array),
                "componentType": 5126 if array.dtype == np.float32 else 5123,
                "type": ["SCALAR", "VEC2", "VEC3", "VEC4"][array.shape[1] - 1],
            }
            for index, array in enumerate(arrays)
        ],
    } | extra
    text = json.dumps(header).encode()
    if path.suffix == ".glb":
        chunks = struct.pack("<I4s", len(text), b"JSON") + text
        chunks += struct.pack("<I4s", len(binary), b"BIN\0") + binary
        text = struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks
    path.write_bytes(text)
    return path


def write_obj(path, material):
    path.with_suffix(".mtl").write_text(f"newmtl my paint\n{material}\n")
    lines = [f"mtllib {path.stem}.mtl", *(f"v {x} {y} {z}" for x, y, z in SQUARE)]
    lines += [*(f"vt {u} {1 - v}" for u, v in UV), "usemtl my paint", "f 1/1 2/2 3/3 4/4"]
    path.write_text("\n".join(lines))
    return path


def quadrants_of(path):
    """Linear RGBA in the middle of each quarter of the square, seen from the front."""
    picture = Studio(read_mesh(path)).photograph(np.eye(3), 24, 3)
    return np.array(
        [[picture[y : y + 2, x : x + 2].mean((0, 1)) for x in (7, 15)] for y in (7, 15)]
    )


def marked_object(mark, **facing):
    """A red ball at `mark`, inside a frame of specks that fixes the centre and a radius of 1."""
    kit = Kit()
    for speck in np.vstack([np.eye(3), -np.eye(3)]):
        kit.ball("black", 0.999 * speck, 0.001)
    kit.ball("red", mark, 0.06)
    return Solid(name="mark", category="test", load=kit.surfaces, **facing)
