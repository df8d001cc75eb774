"""From files, folders and DataFrames to one table of trials."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path, PurePath

import pandas as pd

from popout_analysis.reading import matlab, ready_made, recognition, search, spellings
from popout_analysis.reading.options import ReadOptions
from popout_analysis.reading.sheet import Aliases, Sheet
from popout_analysis.reading.table import TrialTable, constant, join
from popout_stimuli import tables
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.sets import is_hidden
from popout_stimuli.tables import NamedBytes, NotATableError, Source
from popout_stimuli.tables.sources import check_shape

Sources = pd.DataFrame | Source | Sequence[Source]

MAX_FILES = 20_000
# What lies beside trials in exports: files that are never trials, and ones that seldom are.
_NEVER = re.compile(
    r"(items|readme|licen[cs]e|changes|dataset_description)\.\w+|.*_beh\.json", re.IGNORECASE
)
_SELDOM = ("dictionary", "settings", "participants", "observers", "metadata")


@dataclasses.dataclass(frozen=True)
class _Format:
    columns: Aliases
    holds_trials: Callable[[Sheet], bool]
    read: Callable[[Sheet], TrialTable]


_FORMATS = {
    "search": _Format(search.COLUMNS, search.holds_trials, search.read),
    "recognition": _Format(recognition.COLUMNS, recognition.holds_trials, recognition.read),
}


def read_trials(
    sources: Sources, paradigm: str, options: ReadOptions | None = None, *, as_folder: bool = False
) -> TrialTable:
    """Read and check a paradigm's trials, or raise an `InputError` that says what to mend.

    A file that is named must hold trials. A folder is searched, and its other files passed over;
    `as_folder` treats the sources themselves so, as for the files of an upload.
    """
    options = options or ReadOptions()
    _check_mapping(paradigm, options)
    if isinstance(sources, pd.DataFrame):
        parts = [_read_sheet(_frame_sheet(sources, paradigm, options), paradigm)]
    else:
        named = [sources] if isinstance(sources, Path | str | NamedBytes) else list(sources)
        if not named:
            raise InputError("No file of trials was given.")
        if as_folder:
            parts = _read_folder("The upload", named, paradigm, options)
        else:
            parts = [part for source in named for part in _read_source(source, paradigm, options)]
    table = join(_joinable(parts))
    if table.frame.empty:
        reasons = [f"{count:,} rows: {reason}." for reason, count in table.left_out.items()]
        raise InputError(" ".join([f"{table.files[0]} has no trials.", *reasons, *table.warnings]))
    table = spellings.unify_items(table)
    if paradigm == "recognition":
        table = recognition.check_responses(recognition.settle(table, options.model_observers))
    near = spellings.near_names(table.frame)
    return dataclasses.replace(table, warnings=(*table.warnings, *near))


def combine(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Frames that were read at different times, as if their files had been read together."""
    table = join([TrialTable(frame=frame, files=("The trials",)) for frame in frames])
    if "observer" in table.frame and len(frames) > 1:
        table = recognition.settle(table, ())
    return table.frame


def columns_of(paradigm: str) -> Aliases:
    """The columns that a paradigm reads, each with the other names that it goes by."""
    if paradigm not in _FORMATS:
        raise InputError(f'Trials of "{paradigm}" cannot be read, only of {" or ".join(_FORMATS)}.')
    return _FORMATS[paradigm].columns


def open_sheet(file: NamedBytes, paradigm: str, options: ReadOptions) -> Sheet:
    """A file's table, not yet read as trials."""
    columns = columns_of(paradigm)
    expect = [name for column, others in columns.items() for name in (column, *others)]
    table = tables.read_table(file, [*expect, *options.mapping().values()], sheet=options.sheet)
    if file.name.endswith("_beh.tsv"):
        table = table.replace("n/a", "")  # BIDS has no empty cells
    return Sheet(file.name, table, columns, options)


def _check_mapping(paradigm: str, options: ReadOptions) -> None:
    columns = columns_of(paradigm)
    for column in options.mapping():
        if column not in columns:
            raise InputError(
                f'--column "{column}": {paradigm} trials have no such column. Write Popout\'s name '
                f"first, one of {', '.join(columns)}, and the file's after the = sign."
            )


def _frame_sheet(frame: pd.DataFrame, paradigm: str, options: ReadOptions) -> Sheet:
    indexed = any(frame.index.names) and not set(frame.index.names) & set(frame.columns)
    is_matrix = len(frame) > 0 and frame.index.equals(frame.columns)
    table = (frame.reset_index() if indexed or is_matrix else frame).rename(columns=str)
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f'The table has two columns called "{twice}".')
    table = table.set_axis(table.index.to_flat_index().rename("row"))
    return Sheet("The table", table, columns_of(paradigm), options)


def _read_sheet(sheet: Sheet, paradigm: str) -> TrialTable:
    sheet.apply_filters()
    return _FORMATS[paradigm].read(sheet)


def _is_matlab(file: NamedBytes, paradigm: str) -> bool:
    return paradigm == "search" and file.name.lower().endswith(".mat")


def _read_source(source: Source, paradigm: str, options: ReadOptions) -> list[TrialTable]:
    if not isinstance(source, NamedBytes) and Path(source).is_dir():
        paths = sorted(path for path in Path(source).rglob("*") if path.is_file())
        visible = [path for path in paths if not is_hidden(path.relative_to(source).as_posix())]
        return _read_folder(str(source), visible, paradigm, options)
    file = tables.load(source)
    if _is_matlab(file, paradigm):
        return [matlab.read_l2(file)]
    return [_read_sheet(open_sheet(file, paradigm, options), paradigm)]


def _name(source: Source) -> PurePath:
    return PurePath(source.name if isinstance(source, NamedBytes) else source)


def _read_folder(
    folder: str, files: Sequence[Source], paradigm: str, options: ReadOptions
) -> list[TrialTable]:
    """A folder's tables of trials; failing those its MATLAB files, or its ready-made values."""
    suffixes = (*tables.SUFFIXES, ".mat") if paradigm == "search" else tables.SUFFIXES
    candidates = [
        file
        for file in files
        if _name(file).suffix.lower() in suffixes and not _NEVER.fullmatch(_name(file).name)
    ]
    if len(candidates) > MAX_FILES:
        raise LimitError(f"{folder} holds more than {MAX_FILES:,} tables, which is the limit.")
    found: dict[int, list[TrialTable]] = defaultdict(list)
    rows = 0
    for source in candidates:
        if table := _read_if_trials(tables.load(source), paradigm, options):
            rank = 2 if "dissimilarity" in table.frame else int(_name(source).suffix == ".mat")
            found[rank].append(table)
            rows += len(table.frame)
            check_shape(folder, rows, 1)
    if not found:
        if candidates:  # Reading one as if it had been named says what it lacks.
            _read_source(max(candidates, key=_size), paradigm, options)
        raise InputError(f"{folder} holds no file of {paradigm} trials ({', '.join(suffixes)}).")
    parts = found[min(found)]
    read = {name for part in parts for name in part.files}
    unread = [path for path in map(_name, candidates) if str(path) not in read]
    others = [path.name for path in unread if path.stem not in _SELDOM]
    if others:
        more = f" and {len(others) - 5} more" if len(others) > 5 else ""
        note = f"{folder}: not read as trials: {', '.join(others[:5])}{more}."
        parts[0] = dataclasses.replace(parts[0], warnings=(*parts[0].warnings, note))
    return parts


def _size(source: Source) -> int:
    return len(source.data) if isinstance(source, NamedBytes) else Path(source).stat().st_size


def _read_if_trials(file: NamedBytes, paradigm: str, options: ReadOptions) -> TrialTable | None:
    try:
        if _is_matlab(file, paradigm):
            return matlab.read_l2(file)
        sheet = open_sheet(file, paradigm, options)
    except NotATableError:
        return None
    return _read_sheet(sheet, paradigm) if _FORMATS[paradigm].holds_trials(sheet) else None


def _joinable(parts: list[TrialTable]) -> list[TrialTable]:
    """The files' tables, with a copy of one counted once, if they can stand in one table."""
    if len(parts) == 1:
        return parts
    check_shape("The set of files", sum(len(part.frame) for part in parts), 1)
    ready = [part for part in parts if "dissimilarity" in part.frame]
    if ready and (timed := [part for part in parts if "dissimilarity" not in part.frame]):
        raise InputError(
            f"{timed[0].files[0]} holds response times and {ready[0].files[0]} ready-made "
            "dissimilarities. They are on different scales, so give one kind or the other."
        )
    kept: dict[str, TrialTable] = {}
    for part in parts:
        first = kept.setdefault(part.digest if len(part.frame) else part.files[0], part)
        if first is not part:
            note = f"{part.files[0]} has the same trials as {first.files[0]}; they count once."
            kept[part.digest] = dataclasses.replace(first, warnings=(*first.warnings, note))
    if len(own := [part.files[0] for part in kept.values() if part.stimuli]) > 1:
        raise InputError(f"{own[0]} and {own[1]} each number their own images. Give one at a time.")
    parts = list(kept.values())
    if sum(map(_is_group, parts)) > 1:
        parts = [_as_participant(part) if _is_group(part) else part for part in parts]
    _check_file_names(parts)
    return parts


def _check_file_names(parts: list[TrialTable]) -> None:
    seen: dict[str, TrialTable] = {}
    for part in parts:
        if part.named_after and (first := seen.setdefault(part.named_after, part)) is not part:
            raise InputError(
                f"{first.files[0]} and {part.files[0]} would both be participant "
                f'"{part.named_after}". Give the files different names, or a participant column.'
            )


def _is_group(part: TrialTable) -> bool:
    return "dissimilarity" in part.frame and set(part.frame["participant"]) == {ready_made.GROUP}


def _as_participant(part: TrialTable) -> TrialTable:
    stem = PurePath(part.files[0]).stem
    frame = part.frame.assign(participant=constant(stem, len(part.frame)))
    note = "Each file of dissimilarities is taken for one participant, named after it."
    return dataclasses.replace(part, frame=frame, named_after=stem, warnings=(*part.warnings, note))
