"""From a glTF scene's tree of nodes to triangles in one frame."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial.transform import Rotation

from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.render.geometry.solids import Faces, Floats, Surface
from popout_stimuli.render.meshes.assets import Assets, check_triangles
from popout_stimuli.render.meshes.gltf import extensions
from popout_stimuli.render.meshes.gltf.document import Document, Json
from popout_stimuli.render.meshes.gltf.materials import Paints

MAX_NODES = 20_000
_TRIANGLES, _STRIP, _FAN = 4, 5, 6


def read_gltf(assets: Assets) -> list[Surface]:
    """The default scene as it stands before any animation."""
    scene = _Scene(Document(assets))
    return [scene.surface(*part) for part in scene.parts]


class _Scene:
    def __init__(self, document: Document) -> None:
        self._document, self._header, self._paints = document, document.header, Paints(document)
        extensions.check_required(self._header)
        self._matrices: dict[int, Floats] = {}
        self._pieces = self._triangles = 0
        self._count(len(self._header.get("nodes", [])), 0)
        self.parts = list(self._walk())

    def _walk(self) -> Iterator[tuple[Json, Floats, Json]]:
        """Each primitive with its node and the node's matrix, counted before any array is read."""
        scene = (self._header.get("scenes") or [{}])[self._header.get("scene", 0)]
        waiting = [(index, np.eye(4), True) for index in scene.get("nodes", [])]
        while waiting:
            index, parent, visible = waiting.pop()
            node = self._header["nodes"][index]
            if index in self._matrices:
                raise InputError(f"its node {index} has more than one parent")
            self._matrices[index] = matrix = parent @ _own_matrix(node)
            visible &= extensions.of(node).get("KHR_node_visibility", {}).get("visible", True)
            waiting += [(child, matrix, visible) for child in node.get("children", [])]
            if not visible or "mesh" not in node:
                continue
            mesh = self._header["meshes"][node["mesh"]]
            copies = max(map(self._document.count, _instancing(node).values()), default=1)
            for primitive in mesh["primitives"]:
                self._count(1, copies * self._size(primitive))
                for drawn in (mesh, primitive):
                    extensions.of(drawn)
                if primitive.get("mode", _TRIANGLES) >= _TRIANGLES:  # not points or lines
                    yield {"weights": mesh.get("weights", [])} | node, matrix, primitive

    def _size(self, primitive: Json) -> int:
        """In triangles. Vertices that no triangle uses cost as much as those that one does."""
        positions = primitive["attributes"]["POSITION"]
        corners = self._document.count(primitive.get("indices", positions))
        shared = primitive.get("mode") in (_STRIP, _FAN)
        return max(corners // (1 if shared else 3), self._document.count(positions) // 3, 1)

    def _count(self, pieces: int, triangles: int) -> None:
        self._pieces, self._triangles = self._pieces + pieces, self._triangles + triangles
        check_triangles(self._triangles)
        if self._pieces > MAX_NODES:
            raise LimitError(f"it passes the limit of {MAX_NODES:,} nodes and parts")

    def surface(self, node: Json, matrix: Floats, primitive: Json) -> Surface:
        """One primitive, with all its instances."""
        paint = self._paints.get(primitive.get("material"))
        vertices, normals, uv, colours = (
            self._attribute(name, primitive, node["weights"])
            for name in ("POSITION", "NORMAL", paint.coordinates, "COLOR_0")
        )
        assert vertices is not None
        instances = {
            name: self._document.array(accessor, fractions=name in ("ROTATION", "_COLOR_0"))
            for name, accessor in _instancing(node).items()
        }
        # Instances x vertices x 4 x 4, where one matrix may stand for all the vertices.
        if "skin" in node and "JOINTS_0" in primitive["attributes"]:
            matrices = self._skinned(node, primitive["attributes"])[None]
        else:
            matrices = (matrix @ _matrices(instances))[:, None]
        linear, copies = matrices[..., :3, :3], len(matrices)
        if normals is not None:
            normals = np.vecmat(normals, np.linalg.pinv(linear)).reshape(-1, 3)
        if colours is not None or "_COLOR_0" in instances:
            tints = _rgba(instances.get("_COLOR_0"), copies)
            colours = (tints[:, None] * _rgba(colours, len(vertices))).reshape(-1, 4)
        faces = self._faces(primitive, len(vertices))
        return Surface(
            vertices=(np.matvec(linear, vertices) + matrices[..., :3, 3]).reshape(-1, 3),
            faces=(faces + len(vertices) * np.arange(copies)[:, None, None]).reshape(-1, 3),
            material=paint.material,
            normals=normals,
            uv=None if uv is None else np.tile(paint.place(uv), (copies, 1)),
            colours=colours,
        )

    def _attribute(self, name: str, primitive: Json, weights: list[float]) -> Floats | None:
        """With the morph targets added in, by their weights."""
        if name not in primitive["attributes"]:
            return None
        read = self._document.array
        values = read(primitive["attributes"][name], fractions=name == "COLOR_0").astype(float)
        for weight, target in zip(weights, primitive.get("targets", []), strict=False):
            if weight and name in target:
                values += weight * read(target[name])
        return values

    def _skinned(self, node: Json, attributes: Json) -> Floats:
        """Each vertex's matrix. Its joints place it, and its own node does not."""
        skin, read = self._header["skins"][node["skin"]], self._document.array
        joints = np.array([self._matrices[joint] for joint in skin["joints"]])
        if "inverseBindMatrices" in skin:
            joints = joints @ read(skin["inverseBindMatrices"]).reshape(-1, 4, 4)[: len(joints)].mT
        matrices = np.zeros((self._document.count(attributes["POSITION"]), 4, 4))
        for name in attributes:
            if name.startswith("JOINTS_"):
                weights = read(attributes[name.replace("JOINTS", "WEIGHTS")], fractions=True)
                for joint, weight in zip(read(attributes[name]).T, weights.T, strict=True):
                    matrices += weight[:, None, None] * joints[joint]
        return np.asarray(matrices / matrices[:, 3:, 3:].clip(1e-9))

    def _faces(self, primitive: Json, vertices: int) -> Faces:
        corners: Faces = np.arange(vertices)
        if "indices" in primitive:
            corners = self._document.array(primitive["indices"]).ravel().astype(int)
        if primitive.get("mode", _TRIANGLES) == _TRIANGLES:
            return corners.reshape(-1, 3)
        # Both sides of a face are drawn alike, so a strip's alternate windings need no turning.
        faces = np.column_stack([corners[:-2], corners[1:-1], corners[2:]])
        if primitive["mode"] == _FAN:
            faces[:, 0] = corners[0]
        return faces


def _instancing(node: Json) -> Json:
    return dict(extensions.of(node).get("EXT_mesh_gpu_instancing", {}).get("attributes", {}))


def _own_matrix(node: Json) -> Floats:
    steps = {
        key.upper(): np.array([node[key]])
        for key in ("translation", "rotation", "scale")
        if key in node
    }
    return np.asarray(np.reshape(node.get("matrix", np.eye(4)), (4, 4)).T @ _matrices(steps)[0])


def _matrices(steps: dict[str, Floats]) -> Floats:
    """A matrix for each row of `SCALE`, `ROTATION` and `TRANSLATION`, which act in that order."""
    matrices = np.tile(np.eye(4), (max(map(len, steps.values()), default=1), 1, 1))
    if "ROTATION" in steps:
        matrices[:, :3, :3] = Rotation.from_quat(steps["ROTATION"]).as_matrix()
    if "SCALE" in steps:
        matrices[:, :3, :3] *= steps["SCALE"][:, None]
    matrices[:, :3, 3] = steps.get("TRANSLATION", 0)
    return matrices


def _rgba(colours: Floats | None, count: int) -> Floats:
    if colours is None:
        return np.ones((count, 4))
    return np.pad(colours, ((0, 0), (0, 4 - colours.shape[1])), constant_values=1)
