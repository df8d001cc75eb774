"""From uploaded files, and zip archives of folders, to a table of trials."""

from collections.abc import Sequence

from starlette.datastructures import UploadFile

from popout.stimulus_sets.uploads import unpack
from popout_analysis.reading import ReadOptions, TrialTable, read_trials
from popout_stimuli.errors import InputError
from popout_stimuli.sets import is_image_name
from popout_stimuli.tables import MAX_BYTES, NamedBytes
from popout_stimuli.tables.sources import check_bytes


def read_upload(uploads: Sequence[UploadFile], paradigm: str, options: ReadOptions) -> TrialTable:
    """The trials in an upload. Several files, or an archive, are read as a folder would be."""
    files, size = [], 0
    for name, read in unpack(uploads, max_file_bytes=MAX_BYTES).items():
        if not is_image_name(name):
            files.append(NamedBytes(name, read()))
            size += len(files[-1].data)
            check_bytes("The upload", size)
    if not files:
        raise InputError("Choose at least one file of trials.")
    return read_trials(files, paradigm, options, as_folder=len(files) > 1)
