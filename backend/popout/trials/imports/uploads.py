"""From uploaded files, and zip archives of folders, to checked trials."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial
from typing import IO

from starlette.datastructures import UploadFile

from popout.stimulus_sets.uploads import UploadedFile, uploaded_files
from popout_analysis.reading import ReadOptions, TrialBlocks, read_blocks
from popout_stimuli.errors import InputError
from popout_stimuli.sets import is_image_name
from popout_stimuli.tables import MAX_BYTES, NamedFile
from popout_stimuli.tables.sources import check_bytes
from popout_stimuli.tables.spool import Scratch, Spool


def read_upload(uploads: Sequence[UploadFile], paradigm: str, options: ReadOptions) -> TrialBlocks:
    """The trials in an upload. Several files, or an archive, are read as a folder would be."""
    files = [
        NamedFile(file.name, file.size, partial(_unpacked, file))
        for file in uploaded_files(uploads, MAX_BYTES)
        if not is_image_name(file.name)
    ]
    if not files:
        raise InputError("Choose at least one file of trials.")
    check_bytes("The upload", sum(file.size for file in files))
    return read_blocks(files, paradigm, Spool(), options, as_folder=len(files) > 1)


@contextmanager
def _unpacked(file: UploadedFile) -> Iterator[IO[bytes]]:
    """A nameless copy, since going back in a zip means unpacking it again from the start."""
    with closing(Scratch()) as copy:
        for piece in file.pieces():
            copy.append(piece)
        yield copy.file
