"""The files that a mesh refers to, kept inside the given folder and inside the limits on size."""

import itertools
import math
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from popout_stimuli import images
from popout_stimuli.errors import InputError, LimitError

MAX_BYTES = 256 * 2**20
MAX_TRIANGLES = 5_000_000
MAX_TEXTURE_PIXELS = 1_000_000_000
_KEPT_TEXTURE_SIDE_PX = 2048
_KEPT_TEXTURE_PIXELS = 8 * _KEPT_TEXTURE_SIDE_PX**2


def check_triangles(count: int) -> None:
    """Refuse a mesh past the limit, counting a part once for each time that it is placed."""
    if count > MAX_TRIANGLES:
        raise LimitError(f"it has {count:,} triangles; the limit is {MAX_TRIANGLES:,}")


def _local(name: str) -> PurePosixPath:
    """Two slashes would begin another machine's name, and Windows calls it to resolve a path."""
    return PurePosixPath(re.sub(r"[/\\]+", "/", name))


class Assets:
    """Reads a mesh and its materials, buffers and textures, against one budget."""

    def __init__(self, mesh: Path, folders: Sequence[Path]) -> None:
        self._folder = mesh.parent
        self._allowed = [folder.resolve() for folder in (mesh.parent, *folders)]
        self._bytes = 0
        self._texture_pixels = 0
        self.mesh_bytes = self._read(mesh)

    def read(self, name: str, start: str = "") -> bytes:
        """A file under the allowed folders. No other file is opened, and nothing is fetched.

        The name counts from `start`, or else from the mesh's folder. Exporters often write a path
        on the author's machine, so its last part is tried as well.
        """
        given = _local(name.strip().strip('"'))
        for tail, head in itertools.product((str(given), given.name), (str(_local(start)), "")):
            path = (self._folder / head / tail).resolve()
            if any(map(path.is_relative_to, self._allowed)) and path.is_file():
                return self._read(path)
        raise InputError(f'it needs "{name[:200]}", which is not inside the folder of meshes')

    def _read(self, path: Path) -> bytes:
        self._bytes += path.stat().st_size
        if self._bytes > MAX_BYTES:
            raise LimitError(f"its files are larger than the limit of {MAX_BYTES // 2**20} MiB")
        return path.read_bytes()

    def texture(self, data: bytes, name: str, among: int) -> NDArray[np.uint8]:
        """One of `among` textures as RGBA, shrunk so that together they take bounded memory."""
        self._texture_pixels += math.prod(images.open_header(data, name).size)
        if self._texture_pixels > MAX_TEXTURE_PIXELS:
            raise LimitError(f"its textures pass the limit of {MAX_TEXTURE_PIXELS:,} pixels")
        side = min(_KEPT_TEXTURE_SIDE_PX, math.isqrt(_KEPT_TEXTURE_PIXELS // among))
        # glTF demands that a texture's profile be ignored, and 3D programs do so for any format.
        image = images.decode(data, name, apply_profile=False).convert("RGBA")
        size = (min(max(image.width, 2), side), min(max(image.height, 2), side))
        # Band by band: Pillow would blacken the colours under zero alpha, which may be ignored.
        return np.dstack([np.asarray(b.resize(size, Image.Resampling.BOX)) for b in image.split()])
