"""Faces of more than three corners. trimesh cuts each into a fan, which fills in a concave one."""

import re
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.render.geometry.solids import Floats

MAX_CONCAVE_CORNERS = 2_000
_POLYGON = re.compile(r"^f(?: +\S+){4}", re.MULTILINE)


def without_concave_faces(obj: str) -> str:
    """An OBJ's text, with triangles in place of each concave face."""
    if not _POLYGON.search(obj):
        return obj
    lines, vertices = obj.split("\n"), []
    faces: dict[int, dict[int, list[int]]] = defaultdict(dict)  # by size, and then by line
    for number, line in enumerate(lines):
        if line.startswith("v "):
            vertices.append(line.split()[1:4])
        elif line.startswith("f ") and len(corners := line.split()[1:]) > 3:
            named = (int(corner.partition("/")[0]) for corner in corners)
            faces[len(corners)][number] = [n - 1 if n > 0 else len(vertices) + n for n in named]
    points = np.array(vertices, dtype=float)
    for alike in faces.values():
        indices, numbers = np.array(list(alike.values())), list(alike)
        if indices.min() < 0 or indices.max() >= len(points):
            raise InputError("a face refers to a vertex that does not exist")
        for face in np.flatnonzero(_are_concave(points[indices])):
            corners = lines[numbers[face]].split()[1:]
            lines[numbers[face]] = "\n".join(
                f"f {corners[a]} {corners[b]} {corners[c]}"
                for a, b, c in _ears(points[indices[face]])
            )
    return "\n".join(lines)


def check_convex(vertices: Floats, faces: Iterable[NDArray[np.integer]]) -> None:
    """Refuse concave faces, in a format whose faces cannot be rewritten."""
    by_size = defaultdict(list)
    for face in faces:
        by_size[len(face)].append(face)
    if any(_are_concave(vertices[np.array(by_size[n])]).any() for n in by_size if n > 3):
        raise InputError("it has a concave face. Export it as triangles")


def _are_concave(polygons: Floats) -> NDArray[np.bool_]:
    """For [polygon, corner, xyz]: whether a fan from the first corner would fold over itself."""
    fans = _fans(polygons)
    normals = fans.sum(axis=1, keepdims=True)
    return np.asarray(((fans * normals).sum(axis=2) < -1e-6 * (normals**2).sum(axis=2)).any(axis=1))


def _fans(polygons: Floats) -> Floats:
    """Each triangle's normal, with twice its area as its length."""
    spokes = polygons[..., 1:, :] - polygons[..., :1, :]
    return np.cross(spokes[..., :-1, :], spokes[..., 1:, :])


def _ears(points: Floats) -> list[tuple[int, int, int]]:
    """Cut off, one at a time, corners that point outwards and hold no other (Meisters 1975)."""
    if len(points) > MAX_CONCAVE_CORNERS:
        raise LimitError(
            f"a concave face has over {MAX_CONCAVE_CORNERS:,} corners. Export it as triangles"
        )
    normal = _fans(points).sum(axis=0)
    axis = int(np.abs(normal).argmax())
    # Seen along that axis, as complex numbers that run anticlockwise.
    flat = points[:, (axis + 1) % 3] + 1j * np.sign(normal[axis]) * points[:, (axis + 2) % 3]
    left, triangles, at, tried = list(range(len(points))), [], 0, 0
    while len(left) > 3 and tried < len(left):
        ear = left[at - 2], left[at - 1], left[at]
        a, b, c = flat[list(ear)]
        others = flat[left]
        others = others[(others != a) & (others != b) & (others != c)]
        sides = [
            ((q - p).conjugate() * (others - p)).imag >= 0 for p, q in ((a, b), (b, c), (c, a))
        ]
        turn = ((b - a).conjugate() * (c - b)).imag
        if turn == 0 or (turn > 0 and not np.all(sides, axis=0).any()):
            triangles.append(ear)
            del left[at - 1]
            tried = 0
        else:
            tried += 1
        at = (at + 1) % len(left)
    # What is left is one triangle, unless the outline crosses itself and has no right answer.
    return triangles + [(left[0], left[n], left[n + 1]) for n in range(1, len(left) - 1)]
