"""A glTF material, and where its texture lies."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from popout_stimuli.render.geometry.solids import Floats, Material, Wrap
from popout_stimuli.render.meshes.gltf import extensions
from popout_stimuli.render.meshes.gltf.document import Document, Json

_WRAP: dict[int, Wrap] = {33071: "clamp", 33648: "mirror"}
_NEAREST = 9728
_USUAL_IOR = 1.5


@dataclass(frozen=True)
class Paint:
    """A material, with its texture's `texCoord`, `offset`, `rotation` and `scale` where given."""

    material: Material
    mapping: Json

    @property
    def coordinates(self) -> str:
        """The name of the attribute that `place` takes."""
        return f"TEXCOORD_{self.mapping.get('texCoord', 0)}"

    def place(self, uv: Floats) -> Floats:
        angle = self.mapping.get("rotation", 0)
        cos, sin = math.cos(angle), math.sin(angle)
        turned: Floats = (uv * self.mapping.get("scale", 1)) @ [[cos, -sin], [sin, cos]]
        return np.asarray(turned + self.mapping.get("offset", 0))


class Paints:
    """Only materials that are drawn are read, and each image once."""

    def __init__(self, document: Document) -> None:
        self._document, self._specs = document, document.header.get("materials", [])
        self.get, self._pixels = cache(self._read), cache(self._decode)
        self._textured = sum("baseColorTexture" in _base(spec) for spec in self._specs)

    def _decode(self, index: int) -> NDArray[np.uint8]:
        data = self._document.image(index)
        return self._document.assets.texture(data, f"its texture {index}", self._textured)

    def _read(self, index: int | None) -> Paint:
        header, spec = self._document.header, {} if index is None else self._specs[index]
        base, extra = _base(spec), extensions.of(spec)
        extensions.of(base)
        use, texture, sampler = base.get("baseColorTexture", {}), None, Json()
        if use:
            entry = header["textures"][use["index"]]
            texture = self._pixels(extensions.of(entry).get("EXT_texture_webp", entry)["source"])
            sampler = header["samplers"][entry["sampler"]] if "sampler" in entry else {}
        red, green, blue, alpha = map(float, base.get("baseColorFactor", (1, 1, 1, 1)))
        across, down = (_WRAP.get(sampler.get(key, 0), "repeat") for key in ("wrapS", "wrapT"))
        coat = extra.get("KHR_materials_clearcoat", {})
        material = Material(
            colour=(red, green, blue, alpha),
            roughness=float(base.get("roughnessFactor", 1)),
            specular=_specular(extra),
            clearcoat=float(coat.get("clearcoatFactor", 0)),
            alpha=spec.get("alphaMode", "OPAQUE").lower(),
            cutoff=float(spec.get("alphaCutoff", 0.5)),
            texture=texture,
            wrap=(across, down),
            pixelated=sampler.get("magFilter") == _NEAREST,
        )
        return Paint(material, use | extensions.of(use).get("KHR_texture_transform", {}))


def _base(spec: Json) -> Json:
    """A material's base colour, from either of glTF's two shading models."""
    older = spec.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness")
    if older is None:
        return dict(spec.get("pbrMetallicRoughness", {}))
    renamed = {key.replace("diffuse", "baseColor"): value for key, value in older.items()}
    return renamed | {"roughnessFactor": 1 - older.get("glossinessFactor", 1)}


def _specular(extra: Json) -> float:
    """How strong highlights are, against those of a material without these two extensions."""

    def reflectance(ior: float) -> float:
        return ((ior - 1) / (ior + 1)) ** 2

    given = extra.get("KHR_materials_specular", {})
    ior = extra.get("KHR_materials_ior", {}).get("ior", _USUAL_IOR)
    strength = given.get("specularFactor", 1) * np.mean(given.get("specularColorFactor", 1))
    return float(strength * reflectance(ior) / reflectance(_USUAL_IOR))
