"""From uploaded files and zip archives to a stimulus set. Nothing is unpacked onto the disk."""

import re
import threading
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from pathlib import PurePosixPath
from typing import NamedTuple

from starlette.datastructures import UploadFile

from popout_analysis.reading import SUFFIXES, read_items
from popout_stimuli import tables
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.images import parse_colour
from popout_stimuli.sets import StimulusSet, is_hidden, is_image_name

MB = 2**20
MAX_FILE_BYTES = 128 * MB
MAX_UNPACKED_BYTES = 4096 * MB
MAX_ENTRIES = 120_000
_UNUSABLE_PICTURES = frozenset({".svg", ".svgz", ".eps", ".psd", ".heic", ".heif", ".avif"})
_ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)


class UploadedFile(NamedTuple):
    name: str
    size: int
    pieces: Callable[[], Iterator[bytes]]
    """Its bytes from the start, a megabyte at a time."""

    def read(self) -> bytes:
        return b"".join(self.pieces())


def uploaded_files(
    uploads: Sequence[UploadFile], max_file_bytes: int, in_folders: tuple[str, ...] = ()
) -> list[UploadedFile]:
    """Each uploaded file, and each file in a zip, in order of its relative path.

    Hidden files are left out, and so is any folder that holds everything else in its archive. The
    last of those stays if a file with a suffix among `in_folders` would have none, or if it tells
    the archives apart, as when each holds one category's folder.
    """
    files: dict[str, UploadedFile] = {}
    total = 0
    for file in _files_in(uploads, in_folders):
        total += file.size
        if file.size > max_file_bytes:
            raise LimitError(f"{file.name} is over the limit of {max_file_bytes // MB} MB a file.")
        if total > MAX_UNPACKED_BYTES:
            raise LimitError(
                f"The files unpack to over the limit of {MAX_UNPACKED_BYTES // MB} MB."
            )
        if file.name in files:
            raise InputError(f'Two files are called "{file.name}". Put them in folders, in a zip.')
        files[file.name] = file
    return [files[name] for name in sorted(files)]


def read_upload(
    uploads: Sequence[UploadFile], item_table: UploadFile | None, background: str | None
) -> tuple[StimulusSet, str]:
    """The set, and a line that says how it was made and what was left out."""
    files = {file.name: file.read for file in uploaded_files(uploads, MAX_FILE_BYTES)}
    for name in files:
        if PurePosixPath(name).suffix.lower() in _UNUSABLE_PICTURES:
            raise InputError(f"{name} is in a format that Popout does not accept. Save it as PNG.")
    images = {name: read for name, read in files.items() if is_image_name(name)}
    found = [name for name in files if _is_item_table(name)]
    table = None
    if item_table is not None:
        table = named_bytes(item_table)
    elif len(found) > 1:
        raise InputError(f"Both {found[0]} and {found[1]} look like the item table. Keep one.")
    elif found:
        name = found[0]
        table = tables.NamedBytes(name, files.pop(name)())
    stimuli = StimulusSet.from_files(
        images,
        items=read_items(table) if table else None,
        background=parse_colour(background) if background else None,
        place="the upload",
    )
    source = "Uploaded."
    if (unlisted := len(images) - len(stimuli)) > 0:
        source += f" Images left out, since the item table does not list them: {unlisted}."
    if others := [name for name in files if name not in images]:
        source += (
            f" Files left out, since they are not images: {len(others)}, such as {others[0]!r}."
        )
    return stimuli, source


def named_bytes(upload: UploadFile) -> tables.NamedBytes:
    """An uploaded table or settings file."""
    if (upload.size or 0) > MAX_FILE_BYTES:
        raise LimitError(
            f"{upload.filename} is over the limit of {MAX_FILE_BYTES // MB} MB a file."
        )
    return tables.NamedBytes(upload.filename or "the file", upload.file.read())


def _is_item_table(name: str) -> bool:
    path = PurePosixPath(name.lower())
    return path.stem == "items" and path.suffix in SUFFIXES


def _files_in(uploads: Sequence[UploadFile], in_folders: tuple[str, ...]) -> Iterator[UploadedFile]:
    archives: list[list[UploadedFile]] = []
    for upload in uploads:
        name = upload.filename or ""
        if name.lower().endswith(".zip"):
            archives.append(list(_archived(upload, name)))
            if sum(map(len, archives)) > MAX_ENTRIES:
                raise LimitError(f"The zips list too many files; the limit is {MAX_ENTRIES:,}.")
        elif parts := _visible_parts(name):
            pieces = partial(_upload_pieces, upload, threading.Lock())
            yield UploadedFile("/".join(parts), upload.size or 0, pieces)
    archives = [files for files in archives if files]
    wrappers = [_wrapping_folders(files, in_folders) for files in archives]
    differ = len({folders[-1:] for folders in wrappers}) > 1
    for files, folders in zip(archives, wrappers, strict=True):
        is_flat = all(file.name.count("/") == len(folders) for file in files)
        dropped = len(folders[:-1] if differ and is_flat else folders)
        yield from (file._replace(name=file.name.split("/", dropped)[-1]) for file in files)


def _wrapping_folders(files: list[UploadedFile], in_folders: tuple[str, ...]) -> tuple[str, ...]:
    spare = (
        file.name.split("/")[: -2 if file.name.lower().endswith(in_folders) else -1]
        for file in files
    )
    shared = takewhile(lambda folders: len(set(folders)) == 1, zip(*spare, strict=False))
    return tuple(folders[0] for folders in shared)


def _upload_pieces(upload: UploadFile, turn: threading.Lock) -> Iterator[bytes]:
    for start in range(0, upload.size or 0, MB):
        with turn:
            upload.file.seek(start)
            piece = upload.file.read(MB)
        yield piece


def _archived(upload: UploadFile, name: str) -> Iterator[UploadedFile]:
    archive = _open_archive(upload, name)
    for entry in archive.filelist:
        if entry.is_dir() or not (parts := _visible_parts(_spelling(entry))):
            continue
        # Python cannot bound what the other methods expand to.
        if entry.flag_bits & 1 or entry.compress_type not in (
            zipfile.ZIP_STORED,
            zipfile.ZIP_DEFLATED,
        ):
            raise InputError(f"{name} is encrypted or unusually compressed. Make an ordinary zip.")
        pieces = partial(_entry_pieces, archive, entry)
        yield UploadedFile("/".join(parts), entry.file_size, pieces)


def _open_archive(upload: UploadFile, name: str) -> zipfile.ZipFile:
    """Opening takes ten times the size of the archive's directory, so that is checked first."""
    try:
        end = zipfile._EndRecData(upload.file)  # type: ignore[attr-defined]
        directory_bytes = end[zipfile._ECD_SIZE] if end else 0  # type: ignore[attr-defined]
        archive = zipfile.ZipFile(upload.file) if directory_bytes <= 200 * MAX_ENTRIES else None
    except _ZIP_FAULTS as error:
        raise InputError(f"{name} is corrupt, or is not a zip archive.") from error
    if archive is None or len(archive.filelist) > MAX_ENTRIES:
        raise LimitError(f"{name} lists too many files; the limit is {MAX_ENTRIES:,}.")
    return archive


def _spelling(entry: zipfile.ZipInfo) -> str:
    """macOS writes names in UTF-8 without saying so."""
    try:
        return (
            entry.filename if entry.flag_bits & 0x800 else entry.filename.encode("cp437").decode()
        )
    except UnicodeError:
        return entry.filename


def _entry_pieces(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Iterator[bytes]:
    try:
        with archive.open(entry) as file:
            yield from iter(partial(file.read, MB), b"")  # it stops at the size that was checked
    except _ZIP_FAULTS as error:
        raise InputError(f"{entry.filename} is corrupt in the zip archive: {error}.") from error


def _visible_parts(name: str) -> tuple[str, ...]:
    """The folders and name of a file, or nothing if it is a hidden one."""
    path = PurePosixPath(name.replace("\\", "/"))
    if path.is_absolute() or ".." in path.parts or re.match(r"[A-Za-z]:/", str(path)):
        raise InputError(f"The path {name!r} points outside the upload.")
    return () if is_hidden(str(path)) else path.parts
