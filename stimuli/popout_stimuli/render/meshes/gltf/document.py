"""A glTF file's JSON header, and the arrays and images that it points to."""

import base64
import json
import struct
from typing import Any
from urllib.parse import unquote

import numpy as np
from numpy.typing import NDArray

from popout_stimuli.errors import LimitError
from popout_stimuli.render.meshes.assets import MAX_TRIANGLES, Assets

Json = dict[str, Any]

_MAX_VALUES = 40 * MAX_TRIANGLES
_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}


class Document:
    """Nothing but the header is read until it is asked for."""

    def __init__(self, assets: Assets) -> None:
        self.assets, self._values = assets, 0
        text, self._packed = assets.mesh_bytes, b""
        if text[:4] == b"glTF":
            (length,) = struct.unpack_from("<I", text, 12)
            text, self._packed = text[20 : 20 + length], text[28 + length :]
        self.header: Json = json.loads(text)
        self._buffers: dict[int, bytes] = {}

    def count(self, accessor: int) -> int:
        return abs(int(self.header["accessors"][accessor]["count"]))

    def array(self, accessor: int, *, fractions: bool = False) -> NDArray[Any]:
        """A row for each element. Integers are shares of their type's range if they say so.

        `fractions` is for colours and weights, which can be nothing else.
        """
        spec, count = self.header["accessors"][accessor], self.count(accessor)
        kind, width = np.dtype(_TYPES[spec["componentType"]]), _WIDTHS[spec["type"]]
        self._spend(count * width)
        values = self._rows(spec, (count, width), kind)
        if sparse := spec.get("sparse"):
            changed, where = sparse["count"], sparse["indices"]
            self._spend(abs(changed) * width)
            rows = self._rows(where, (changed, 1), np.dtype(_TYPES[where["componentType"]]))
            values[rows.ravel()] = self._rows(sparse["values"], (changed, width), kind)
        if kind.kind != "f" and (fractions or spec.get("normalized")):
            values = np.maximum(values / np.iinfo(kind).max, -1)
        return values

    def image(self, index: int) -> bytes:
        spec = self.header["images"][index]
        return self._fetch(spec["uri"]) if "uri" in spec else bytes(self._view(spec["bufferView"]))

    def _spend(self, values: int) -> None:
        self._values += values
        if self._values > _MAX_VALUES:
            raise LimitError(f"it passes the limit of {_MAX_VALUES:,} stored numbers")

    def _rows(self, spec: Json, shape: tuple[int, int], kind: np.dtype[Any]) -> NDArray[Any]:
        """numpy refuses rows that would run past the end of their view."""
        if "bufferView" not in spec:
            return np.zeros(shape, kind)
        view = spec["bufferView"]
        stride = self.header["bufferViews"][view].get("byteStride") or shape[1] * kind.itemsize
        start = spec.get("byteOffset", 0)
        return np.ndarray(shape, kind, self._view(view), start, (stride, kind.itemsize)).copy()

    def _view(self, index: int) -> memoryview:
        view = self.header["bufferViews"][index]
        number, start = view["buffer"], view.get("byteOffset", 0)
        if number not in self._buffers:
            uri = self.header["buffers"][number].get("uri")
            self._buffers[number] = self._packed if uri is None else self._fetch(uri)
        content = memoryview(self._buffers[number])[start : start + view["byteLength"]]
        if not 0 < len(content) == view["byteLength"]:
            raise ValueError("a buffer is cut short")
        return content

    def _fetch(self, uri: str) -> bytes:
        if uri.startswith("data:"):
            return base64.b64decode(uri.partition(",")[2])
        return self.assets.read(unquote(uri))
