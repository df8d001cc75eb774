"""From uploaded files, zip archives and folders to checked trials, with any images among them."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from starlette.datastructures import UploadFile

from popout.stimulus_sets.uploads import MAX_FILE_BYTES, uploaded_files
from popout.trials.imports.images import with_images
from popout.trials.items import StudyItems
from popout_analysis.reading import NamedBytes, ReadOptions, TrialTable, read_trials
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.paths import in_order
from popout_stimuli.sets import ITEM_TABLE, is_image_name
from popout_stimuli.tables import MAX_BYTES
from popout_stimuli.tables.sources import check_bytes


def read_upload(
    uploads: Sequence[UploadFile], items: StudyItems, options: ReadOptions
) -> TrialTable:
    """The trials in an upload. Several files, or an archive, are read as a folder would be."""
    files = uploaded_files(uploads, MAX_BYTES)
    others = [file for file in files if not is_image_name(file.name)]
    if not others:
        raise InputError("Choose at least one file of trials.")
    check_bytes("The upload", sum(file.size for file in files))
    pictures = [file for file in files if is_image_name(file.name)]
    if large := [file.name for file in pictures if file.size > MAX_FILE_BYTES]:
        raise LimitError(f"{large[0]} is over the limit of {MAX_FILE_BYTES // 2**20} MB an image.")
    tables = [NamedBytes(file.name, file.read()) for file in others]
    images = items.names or [file.name for file in pictures]
    table = read_trials(tables, items.format, options, as_folder=len(tables) > 1, images=images)
    item_tables = [one for one in tables if PurePosixPath(one.name).name.lower() == ITEM_TABLE]
    return with_images(
        table, items.format, {file.name: file.read for file in pictures}, item_tables
    )


def read_paths(paths: Sequence[Path], items: StudyItems, options: ReadOptions) -> TrialTable:
    """The trials in files and folders, as an upload of the same would give them."""
    folders = [path for path in paths if path.is_dir()]
    files = {
        path.relative_to(folder if len(folders) == 1 else folder.parent).as_posix(): path
        for folder in folders
        for path in in_order(folder.rglob("*"))
    }
    pictures = {name: path for name, path in files.items() if is_image_name(name)}
    table = read_trials(paths, items.format, options, images=items.names or pictures)
    item_tables = [
        NamedBytes(n, p.read_bytes()) for n, p in files.items() if p.name.lower() == ITEM_TABLE
    ]
    return with_images(table, items.format, pictures, item_tables)
