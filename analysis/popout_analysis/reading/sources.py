"""From files, folders and DataFrames to one table of trials."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis import matrices
from popout_analysis.arguments import check_type
from popout_analysis.reading import spellings
from popout_analysis.reading.facts import facts_of
from popout_analysis.reading.files import SUFFIXES, read_table
from popout_analysis.reading.format import TrialFormat
from popout_analysis.reading.options import ReadOptions
from popout_analysis.reading.pooling import pooled, unified
from popout_analysis.reading.sheet import Sheet
from popout_analysis.reading.table import TrialTable
from popout_analysis.reading.tools import EXPORT_ADVICE, TOOLS
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.mentions import mention
from popout_stimuli.paths import in_order
from popout_stimuli.sets import is_hidden
from popout_stimuli.tables.sources import NamedBytes, NotATableError, Source, check_shape, load

Sources = pd.DataFrame | Source | Sequence[Source] | matrices.NamedArray | matrices.RDMs

MAX_FILES = 20_000
# What lies beside trials in exports: files that are never trials, and ones that seldom are.
_NEVER = re.compile(
    r"(items|readme|licen[cs]e|changes|dataset_description)\.\w+|.*_beh\.json", re.IGNORECASE
)
_SELDOM = ("dictionary", "settings", "participants", "observers", "metadata")


def read_trials(
    sources: Sources,
    trial_format: TrialFormat,
    options: ReadOptions | None = None,
    *,
    as_folder: bool = False,
    images: Collection[str] = (),
) -> TrialTable:
    """Read and check a paradigm's trials, or raise an `InputError` that says what to mend.

    A file that is named must hold trials. A folder is searched, and its other files passed over;
    `as_folder` treats the sources themselves so, as for the files of an upload. The names of the
    `images`, where they are known, keep apart items that are spelled nearly alike.
    """
    check_type("options", options, ReadOptions | None, "a ReadOptions")
    options = options or ReadOptions()
    if unknown := [name for name in options.mapping() if name not in trial_format.aliases]:
        raise InputError(
            f'{trial_format.name.capitalize()} trials have no column "{unknown[0]}". '
            f"In {mention('columns')}, write "
            f"Popout's name first, one of {', '.join(trial_format.aliases)}, and the file's after "
            "the = sign."
        )
    reader = _Reader(trial_format, options)
    if squares := matrices.squares(sources):
        sources = matrices.stacked(squares)
    if isinstance(sources, pd.DataFrame):
        parts = [reader.frame(sources)]
    elif not (named := _files(sources)):
        raise InputError("No file of trials was given.")
    elif as_folder:
        parts = reader.folder("The upload", named)
    else:
        parts = [part for source in named for part in reader.source(source)]
    table = pooled(parts, trial_format, options)
    if table.frame.empty:
        reasons = [f"{count:,} rows: {reason}." for reason, count in table.left_out.items()]
        raise InputError(" ".join([f"{table.files[0]} has no trials.", *reasons, *table.warnings]))
    table = trial_format.check(unified(table, trial_format, images), options)
    return table.warned(*spellings.near_names(table.frame, trial_format.person))


def _files(sources: Any) -> list[Source]:
    several = isinstance(sources, Iterable) and not isinstance(sources, Source | Mapping | bytes)
    files = list(sources) if several else [sources]
    if any(isinstance(file, pd.DataFrame) for file in files):
        raise InputError("trials takes one DataFrame. Join several with pandas.concat.")
    wanted = "a file or folder, a list of them, one DataFrame, (array, names) or RDMs"
    for file in files:
        check_type("trials", file, Source, wanted)
    return files


@dataclass(frozen=True)
class _Reader:
    """Reads each kind of source as one paradigm's trials."""

    format: TrialFormat
    options: ReadOptions

    def frame(self, frame: pd.DataFrame) -> TrialTable:
        indexed = any(frame.index.names) and not set(frame.index.names) & set(frame.columns)
        is_matrix = len(frame) > 0 and set(frame.index) == set(frame.columns)
        table = (frame.reset_index() if indexed or is_matrix else frame).rename(columns=str)
        if table.columns.has_duplicates:
            twice = table.columns[table.columns.duplicated()][0]
            raise InputError(f'The table has two columns called "{twice}".')
        return self._table("The table", table.set_axis(table.index.to_flat_index().rename("row")))

    def source(self, source: Source) -> list[TrialTable]:
        if isinstance(source, NamedBytes) or not Path(source).is_dir():
            return [self._file(source)]
        paths = in_order(path for path in Path(source).rglob("*") if path.is_file())
        visible = [path for path in paths if not is_hidden(path.relative_to(source).as_posix())]
        return self.folder(str(source), visible)

    def folder(self, folder: str, sources: Sequence[Source]) -> list[TrialTable]:
        """The files of trials that have the lowest rank."""
        suffixes = (*SUFFIXES, *self.format.other_files)
        files = [(_path(one), one) for one in sources if not _NEVER.fullmatch(_path(one).name)]
        tables = [(path, one) for path, one in files if path.suffix.lower() in suffixes]
        if len(tables) > MAX_FILES:
            raise LimitError(f"{folder} holds more than {MAX_FILES:,} tables, which is the limit.")
        found, rows = [], 0
        for _, source in tables:
            try:
                found.append(self._file(source, in_folder=True))
            except NotATableError:
                continue
            check_shape(folder, rows := rows + len(found[-1].frame), 1)
        if not found:
            # Reading one as if it had been named says what it lacks.
            if others := tables or [one for one in files if one[0].suffix.lower() in EXPORT_ADVICE]:
                self._file(max((source for _, source in others), key=_size))
            raise InputError(
                f"{folder} holds no file of {self.format.name} trials ({', '.join(suffixes)})."
            )
        rank = min(part.rank for part in found)
        parts = [part for part in found if part.rank == rank]
        read = {PurePath(part.files[0]) for part in parts}
        if unread := [
            path.name for path, _ in tables if path not in read and path.stem not in _SELDOM
        ]:
            more = f" and {len(unread) - 5} more" if len(unread) > 5 else ""
            parts[0] = parts[0].warned(
                f"{folder}: not read as trials: {', '.join(unread[:5])}{more}."
            )
        return parts

    def _file(self, source: Source, *, in_folder: bool = False) -> TrialTable:
        file, options = load(source), self.options
        if read := self.format.other_files.get(_path(source).suffix.lower()):
            return read(file)
        expect = [
            name for column, others in self.format.aliases.items() for name in (column, *others)
        ]
        expect += options.mapping().values()
        table = read_table(file, expect, sheet=options.sheet, encoding=options.encoding)
        if file.name.endswith("_beh.tsv"):  # BIDS has no empty cells
            table = table.replace("n/a", "")
        return self._table(file.name, table, in_folder=in_folder)

    def _table(self, name: str, table: pd.DataFrame, *, in_folder: bool = False) -> TrialTable:
        sheet = Sheet(name, table, self.format.aliases, self.format.tools + TOOLS, self.options)
        holds_trials = self.format.holds_trials or (
            lambda one: any(map(one.has, self.format.items))
        )
        if in_folder and not holds_trials(sheet):
            raise NotATableError(name)
        sheet.apply_filters()
        frame = pd.DataFrame(self.format.columns_of(sheet), copy=False)
        firsts: dict[str, int] = {}
        for column in self.format.items:
            codes, rows = np.unique(frame[column].cat.codes, return_index=True)
            for item, row in zip(frame[column].cat.categories[codes].tolist(), rows, strict=True):
                firsts[item] = min(row, firsts.get(item, row))
        index = sheet.table.index
        places = (f"{name}, {index.name} {row}" for row in index[list(firsts.values())].tolist())
        return TrialTable(
            frame=frame.assign(**facts_of(sheet, frame, self.format)),
            where=dict(zip(firsts, places, strict=True)),
            left_out=dict(sheet.left_out),
            warnings=tuple(sheet.warnings),
            files=(name,),
            **sheet.notes,
        )


def _path(source: Source) -> PurePath:
    return PurePath(source.name if isinstance(source, NamedBytes) else source)


def _size(source: Source) -> int:
    return len(source.data) if isinstance(source, NamedBytes) else Path(source).stat().st_size
