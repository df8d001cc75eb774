"""Finding the meshes in a folder, and reading which way each one faces."""

import dataclasses
import math
from collections.abc import Sequence
from functools import partial
from pathlib import Path, PurePosixPath

from popout_stimuli import tables
from popout_stimuli.errors import InputError
from popout_stimuli.names import NameIndex
from popout_stimuli.paths import in_order
from popout_stimuli.render.geometry.pose import upright
from popout_stimuli.render.geometry.solids import Solid, Surface
from popout_stimuli.sets import is_hidden

MANIFEST = "manifest.csv"
_COLUMNS = ("object", "front", "up", "yaw", "pitch")
SUFFIXES = (".glb", ".gltf", ".obj", ".ply", ".stl")
_OTHER_FORMATS = (".3ds", ".blend", ".dae", ".fbx", ".off", ".usdz")


def mesh_objects(folder: Path, manifest: Path | None = None) -> list[Solid]:
    """An object for each mesh under `<folder>/<category>/`. No mesh is read yet.

    The manifest is `<folder>/manifest.csv` unless another is given, and may be absent.
    """
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    solids = {}
    # The first level is listed apart, since `**` does not enter a category that is a link.
    for path in in_order([*folder.glob("*"), *folder.glob("*/**/*")]):
        file = PurePosixPath(path.relative_to(folder).as_posix())
        if is_hidden(str(file)) or not _is_mesh(path):
            continue
        if len(file.parts) == 1:
            raise InputError(f"{path} has no category. Move it to {folder}/<category>/{file}.")
        category = file.parts[0]
        load = partial(read_mesh, path, (folder, folder / category))  # which may be a link
        solids[str(file)] = Solid(name=str(file.with_suffix("")), category=category, load=load)
    if not solids:
        raise InputError(f"{folder} holds no GLB, glTF, OBJ, PLY or STL file.")
    if manifest is None and (folder / MANIFEST).is_file():
        manifest = folder / MANIFEST
    if manifest is not None:
        solids |= _turned_by_manifest(solids, manifest, f"{folder}/")
    return list(solids.values())


def read_mesh(path: Path, folders: Sequence[Path] = ()) -> list[Surface]:
    """The file's triangles and materials, or an `InputError` that names it and the cause.

    The files that it refers to must lie under its own folder or one of `folders`.
    """
    from popout_stimuli.render.meshes.reading import read_surfaces  # trimesh is slow to import

    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: this format is not read. Export it as GLB, OBJ, PLY or STL.")
    try:
        return read_surfaces(path, folders)
    except InputError as error:
        raise type(error)(f"{path}: {str(error).rstrip('.')}.") from error
    except Exception as error:  # The parsers raise whatever a damaged file happens to cause.
        cause = f"{type(error).__name__}: {error}"[:200]
        raise InputError(f"{path}: it is damaged or is not a mesh ({cause}).") from error


def _is_mesh(path: Path) -> bool:
    """A model in another format counts, so as to be reported, unless its export is beside it."""
    if path.suffix.lower() in _OTHER_FORMATS:
        return not any(path.with_suffix(suffix).exists() for suffix in SUFFIXES)
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def _turned_by_manifest(solids: dict[str, Solid], manifest: Path, place: str) -> dict[str, Solid]:
    """The objects that the manifest lists, by file, facing as it says."""
    table = tables.read_csv(manifest, _COLUMNS).rename(columns=tables.column_key)
    if "object" not in table or table.columns.has_duplicates or not set(_COLUMNS[1:]) & set(table):
        raise InputError(
            f'{manifest} needs the column "object" and any of front, up, yaw and pitch, once '
            f"each. Its columns are: {', '.join(table.columns[:20])}."
        )
    files = {solid.name: file for file, solid in solids.items()} | {file: file for file in solids}
    index, faced = NameIndex(files, place), {}
    for row, cells in table.reindex(columns=_COLUMNS, fill_value="").iterrows():
        try:
            file = files[index.require(cells["object"])]
            if file in faced:
                raise InputError(f'"{cells["object"]}" is listed twice.')
            front, up = (cells[key].lower().replace("−", "-") for key in ("front", "up"))
            front, up = front or "+z", up or "+y"
            upright(front, up)
            faced[file] = dataclasses.replace(
                solids[file],
                front=front,
                up=up,
                start_yaw_deg=_degrees(cells["yaw"], "yaw"),
                start_pitch_deg=_degrees(cells["pitch"], "pitch"),
            )
        except InputError as error:
            raise InputError(f"{manifest}, {table.index.name} {row}: {error}") from None
    return faced


def _degrees(text: str, column: str) -> float:
    """No angle is in the thousands, so a comma can only be a decimal point."""
    try:
        angle = float(text.removesuffix("°").replace(",", ".").replace("−", "-") or 0)
    except ValueError:
        angle = math.inf
    if not abs(angle) <= 360:
        raise InputError(f'{column} is "{text}"; it must be a number of degrees, -360 to 360.')
    return angle
