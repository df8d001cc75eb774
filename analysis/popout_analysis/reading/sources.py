"""From files, folders and DataFrames to one table of trials."""

import dataclasses
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path, PurePath

import pandas as pd

from popout_analysis.reading import matlab, recognition, search, settling, spellings
from popout_analysis.reading.blocks import TrialBlocks
from popout_analysis.reading.format import TrialFormat
from popout_analysis.reading.header import Aliases
from popout_analysis.reading.options import ReadOptions
from popout_analysis.reading.pooling import pooled
from popout_analysis.reading.sheet import Sheet
from popout_analysis.reading.table import Notes, TrialTable
from popout_stimuli import tables
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.sets import is_hidden
from popout_stimuli.tables import NamedBytes, NamedFile, NotATableError, Source
from popout_stimuli.tables.sources import check_shape, name_of, size_of
from popout_stimuli.tables.spool import Spool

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
    read: Callable[[Sheet, Spool], TrialBlocks]


_FORMATS = {
    "search": _Format(search.COLUMNS, search.holds_trials, search.read),
    "recognition": _Format(recognition.COLUMNS, recognition.holds_trials, recognition.read),
}


def read_trials(
    sources: Sources,
    paradigm: TrialFormat | str,
    options: ReadOptions | None = None,
    *,
    as_folder: bool = False,
) -> TrialTable:
    """Read and check a paradigm's trials, or raise an `InputError` that says what to mend.

    A file that is named must hold trials. A folder is searched, and its other files passed over;
    `as_folder` treats the sources themselves so, as for the files of an upload.
    """
    name = paradigm if isinstance(paradigm, str) else paradigm.name
    return read_blocks(sources, name, Spool(in_memory=True), options, as_folder=as_folder).whole()


def reconciled(frames: Iterable[pd.DataFrame], trial_format: TrialFormat) -> TrialTable:
    """Frames that were read or collected apart, as if they had been files read together."""
    return combine(frames, Spool(in_memory=True)).whole()


def read_blocks(
    sources: Sources,
    paradigm: str,
    spool: Spool,
    options: ReadOptions | None = None,
    *,
    as_folder: bool = False,
) -> TrialBlocks:
    """What `read_trials` gives, with every row checked, but left in blocks in a spool."""
    reader = _Reader(paradigm, options or ReadOptions(), spool)
    if isinstance(sources, pd.DataFrame):
        parts = [reader.frame(sources)]
    else:
        named = [sources] if isinstance(sources, Path | str | NamedBytes | NamedFile) else sources
        if not named:
            raise InputError("No file of trials was given.")
        if as_folder:
            parts = reader.folder("The upload", named)
        else:
            parts = [part for source in named for part in reader.source(source)]
    trials = pooled(parts)
    if not trials.rows:
        reasons = [f"{count:,} rows: {reason}." for reason, count in trials.left_out.items()]
        raise InputError(
            " ".join([f"{trials.files[0]} has no trials.", *reasons, *trials.warnings])
        )
    trials = _settled(trials, reader.options.model_observers)
    if paradigm == "recognition":
        trials = settling.check_responses(trials)
    return trials.warned(*spellings.near_names(trials))


def combine(frames: Iterable[pd.DataFrame], spool: Spool) -> TrialBlocks:
    """Frames that were read at different times, as if their files had been read together."""
    return _settled(TrialBlocks.of(frames, spool, Notes(files=("The trials",))), ())


def _settled(trials: TrialBlocks, model_observers: Sequence[str]) -> TrialBlocks:
    trials = spellings.unify_items(trials)
    return settling.settle(trials, model_observers) if "observer" in trials.kinds else trials


class _Reader:
    """Reads each kind of source as one paradigm's trials."""

    def __init__(self, paradigm: str, options: ReadOptions, spool: Spool) -> None:
        if paradigm not in _FORMATS:
            known = " or ".join(_FORMATS)
            raise InputError(f'Trials of "{paradigm}" cannot be read, only of {known}.')
        self.options = options
        self._paradigm, self._format, self._spool = paradigm, _FORMATS[paradigm], spool
        self._suffixes = (*tables.SUFFIXES, ".mat") if paradigm == "search" else tables.SUFFIXES
        for column in options.mapping():
            if column not in self._format.columns:
                raise InputError(
                    f'--column "{column}": {paradigm} trials have no such column. Write Popout\'s '
                    f"name first, one of {', '.join(self._format.columns)}, and the file's after "
                    "the = sign."
                )

    def frame(self, frame: pd.DataFrame) -> TrialBlocks:
        indexed = any(frame.index.names) and not set(frame.index.names) & set(frame.columns)
        is_matrix = len(frame) > 0 and frame.index.equals(frame.columns)
        table = (frame.reset_index() if indexed or is_matrix else frame).rename(columns=str)
        if table.columns.has_duplicates:
            twice = table.columns[table.columns.duplicated()][0]
            raise InputError(f'The table has two columns called "{twice}".')
        table = table.set_axis(table.index.to_flat_index().rename("row"))
        sheet = Sheet("The table", lambda: iter([table]), self._format.columns, self.options)
        return self._read(sheet)

    def source(self, source: Source) -> list[TrialBlocks]:
        if isinstance(source, Path | str) and Path(source).is_dir():
            paths = sorted(path for path in Path(source).rglob("*") if path.is_file())
            visible = [path for path in paths if not is_hidden(path.relative_to(source).as_posix())]
            return self.folder(str(source), visible)
        if self._is_matlab(source):
            return [self._matlab(source)]
        with self._sheet(source) as sheet:
            return [self._read(sheet)]

    def folder(self, folder: str, files: Sequence[Source]) -> list[TrialBlocks]:
        """A folder's tables of trials; failing those its MATLAB files, or its ready-made values."""
        candidates = [
            file
            for file in files
            if _path(file).suffix.lower() in self._suffixes
            and not _NEVER.fullmatch(_path(file).name)
        ]
        if len(candidates) > MAX_FILES:
            raise LimitError(f"{folder} holds more than {MAX_FILES:,} tables, which is the limit.")
        found: dict[int, list[TrialBlocks]] = defaultdict(list)
        rows = 0
        for source in candidates:
            if trials := self._if_trials(source):
                rank = 2 if "dissimilarity" in trials.kinds else int(self._is_matlab(source))
                found[rank].append(trials)
                rows += trials.rows
                check_shape(folder, rows, 1)
        if not found:
            if candidates:  # Reading one as if it had been named says what it lacks.
                self.source(max(candidates, key=size_of))
            raise InputError(
                f"{folder} holds no file of {self._paradigm} trials ({', '.join(self._suffixes)})."
            )
        parts = found[min(found)]
        read = {PurePath(name) for part in parts for name in part.files}
        unread = [path for path in map(_path, candidates) if path not in read]
        if others := [path.name for path in unread if path.stem not in _SELDOM]:
            more = f" and {len(others) - 5} more" if len(others) > 5 else ""
            note = f"{folder}: not read as trials: {', '.join(others[:5])}{more}."
            parts[0] = parts[0].warned(note)
        return parts

    def _if_trials(self, source: Source) -> TrialBlocks | None:
        try:
            if self._is_matlab(source):
                return self._matlab(source)
            with self._sheet(source) as sheet:
                return self._read(sheet) if self._format.holds_trials(sheet) else None
        except NotATableError:
            return None

    @contextmanager
    def _sheet(self, source: Source) -> Iterator[Sheet]:
        name, columns = name_of(source), self._format.columns
        expect = [label for column, others in columns.items() for label in (column, *others)]
        expect += self.options.mapping().values()
        with tables.open_table(source, expect, sheet=self.options.sheet) as blocks:

            def bids_blocks() -> Iterator[pd.DataFrame]:
                return (block.replace("n/a", "") for block in blocks())  # BIDS has no empty cells

            own = bids_blocks if name.endswith("_beh.tsv") else blocks
            yield Sheet(name, own, columns, self.options)

    def _read(self, sheet: Sheet) -> TrialBlocks:
        sheet.apply_filters()
        return self._format.read(sheet, self._spool)

    def _is_matlab(self, source: Source) -> bool:
        return ".mat" in self._suffixes and _path(source).suffix.lower() == ".mat"

    def _matlab(self, source: Source) -> TrialBlocks:
        table = matlab.read_l2(tables.load(source))
        return TrialBlocks.of([table.frame], self._spool, table)


def _path(source: Source) -> PurePath:
    return PurePath(name_of(source))
