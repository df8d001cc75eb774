"""An OBJ file's materials."""

import io
import posixpath
import re
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from trimesh.exchange.obj import parse_mtl

from popout_stimuli.errors import InputError
from popout_stimuli.render.geometry.solids import Floats, Material, from_srgb
from popout_stimuli.render.meshes.assets import Assets

Spec = dict[str, Any]

_MAP_KEYS = ("texture", "map_d")
# What exporters put between `map_Kd` and the file's name: "-s 2 2 1", "-clamp on", "-imfchan m".
_MAP_OPTION = re.compile(r"-([a-z]+)((?: (?:-?[\d.]+|on|off|[rgbmlz])(?= ))+) ")
# After numbers any # starts a comment, but a name may hold one, as "Material #25" does.
_COMMENT = re.compile(r"(?im)^((?:v[tn]?|f|k[ads]|d|tr) [^#\n]*)#.*|^(\w.*?) # .*")
_NO_MATERIAL = ("(null)", "none", "default")  # what exporters write for a face that has none
_CHANNELS = {"r": 0, "g": 1, "b": 2, "m": 3}


def text_of(content: bytes) -> str:
    """Plain lines: trimesh misreads indents, tabs, and comments at the ends of lines."""
    # Escapes keep materials apart whose names are in some other encoding.
    text = io.TextIOWrapper(io.BytesIO(content), "utf-8-sig", errors="backslashreplace").read()
    text = re.sub(r"\n +", "\n", text.replace("\t", " ")).lstrip()
    if re.search(r"[^\n#]#", text):
        text = _COMMENT.sub(r"\1\2", text)
    return re.sub(r"(?<=[\d ])\\\n(?=[-\d.])", " ", text) if "\\\n" in text else text


@dataclass(frozen=True)
class _Map:
    """A texture line."""

    file: str
    options: dict[str, list[str]]

    @classmethod
    def parse(cls, words: list[str]) -> _Map:
        line, options = " ".join(words), {}
        while match := _MAP_OPTION.match(line):
            options[match[1]] = match[2].split()
            line = line[match.end() :]
        found = cls(line, options)
        if found.pair("mm", (0, 1)) != (0, 1) or found.pair("t", (0, 0)) != (0, 0):
            raise InputError(
                f'its texture "{line}" has -mm or -t, which are not drawn. Remove them'
            )
        return found

    def pair(self, option: str, default: tuple[float, float]) -> tuple[float, ...]:
        given = tuple(map(float, self.options.get(option, [])))
        return (given + default[len(given) :])[:2]

    @property
    def placing(self) -> tuple[tuple[float, ...], tuple[float, ...], bool]:
        """The scale, the offset, and whether the edges are clamped."""
        return self.pair("s", (1, 1)), self.pair("o", (0, 0)), self.options.get("clamp") == ["on"]


class Library:
    """The materials of the MTL files that an OBJ names. Only textures that are drawn are read."""

    def __init__(self, obj: str, assets: Assets) -> None:
        self._assets, self._pixels = assets, cache(self._decode)
        self.specs: dict[str, Spec] = {}
        for name in dict.fromkeys(re.findall(r"^mtllib +(.*\S)", obj, re.MULTILINE)):
            text = text_of(assets.read(name))
            # Renamed, so that trimesh keeps the line: it would hide a missing texture.
            specs = parse_mtl(re.sub(r"(?im)^map_kd\b", "texture", text))
            if not text and re.search(r"^usemtl ", obj, re.MULTILINE):
                raise InputError(f'its material file "{name[:200]}" is empty')
            folder = posixpath.dirname(name.strip('"').replace("\\", "/"))
            for spec, opacity in zip(specs.values(), _opacities(specs, text), strict=True):
                spec |= {"folder": folder, "opacity": opacity}
            self.specs |= specs
        for name in re.findall(r"^usemtl +(.*\S)", obj, re.MULTILINE) if self.specs else ():
            if " ".join(name.split()) not in self.specs and name.lower() not in _NO_MATERIAL:
                raise InputError(f'it uses the material "{name[:200]}", which its MTL file lacks')
        self._maps = sum(key in spec for spec in self.specs.values() for key in _MAP_KEYS)

    def _decode(self, file: str, folder: str) -> NDArray[np.uint8]:
        data = self._assets.read(file, folder)
        return self._assets.texture(data, f'its texture "{file}"', among=self._maps)

    def paint(self, name: str, uv: Floats | None) -> tuple[Material, Floats | None]:
        """The material, and where on its texture these coordinates lie.

        As in Blender, a texture replaces `Kd`, which is often black or grey beside one.
        """
        spec = self.specs[name]
        colour = from_srgb(np.resize(spec.get("kd", 0.85), 3)).tolist()
        maps = {key: _Map.parse(spec[key]) for key in _MAP_KEYS if key in spec}
        if uv is None or not maps:
            return Material(colour=(*colour, spec["opacity"])), None
        (scale, offset, clamped), *others = {line.placing for line in maps.values()}
        if others:
            raise InputError(
                f'in its material "{name}", map_Kd and map_d differ in -s, -o or -clamp'
            )
        texture = None
        if "texture" in maps:
            colour, texture = [1, 1, 1], self._pixels(maps["texture"].file, spec["folder"])
        if cutout := maps.get("map_d"):
            texture = _cut(texture, self._pixels(cutout.file, spec["folder"]), cutout)
        material = Material(
            colour=(*colour, spec["opacity"]),
            texture=texture,
            wrap=("clamp", "clamp") if clamped else ("repeat", "repeat"),
        )
        return material, uv[:, :2] * scale + offset


def _cut(
    texture: NDArray[np.uint8] | None, cutout: NDArray[np.uint8], line: _Map
) -> NDArray[np.uint8]:
    """The texture with its alpha from the cutout's alpha or, where that has none, its red."""
    texture = np.full_like(cutout, 255) if texture is None else texture.copy()
    channel = _CHANNELS.get(line.options.get("imfchan", ["m"])[0], 0)
    if channel == 3 and cutout[..., 3].min() == 255:
        channel = 0
    alpha = Image.fromarray(cutout[..., channel])
    texture[..., 3] = np.asarray(alpha.resize((texture.shape[1], texture.shape[0])))
    return texture


def _opacities(specs: dict[str, Spec], text: str) -> list[float]:
    """`d` is opacity. `Tr` is transparency to most programs, but opacity to MeshLab and its kin.

    No one paints with nothing, so a `Tr` of 0 or 1 is opaque, and shows which the file means.
    """
    stated = {name: float(s["tr"][-1]) for name, s in specs.items() if "tr" in s and "d" not in s}
    is_opacity = 0 not in stated.values() and (
        1 in stated.values() or re.search(r"(?im)^#.*meshlab", text)
    )
    opacities = []
    for name, spec in specs.items():
        tr = stated.get(name, 0)
        from_tr = 1 if tr in (0, 1) else tr if is_opacity else 1 - tr
        opacities.append(float(spec["d"][-1]) if "d" in spec else from_tr)
    return opacities
