"""What a paradigm declares about its trials. The reader knows nothing else of any paradigm."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from popout_analysis.reading import times
from popout_analysis.reading.header import Aliases
from popout_analysis.reading.options import ReadOptions
from popout_analysis.reading.sheet import Sheet
from popout_analysis.reading.table import TrialTable
from popout_analysis.reading.tools import Tool
from popout_stimuli.tables import NamedBytes


@dataclass(frozen=True)
class Column:
    """One of a paradigm's columns: what it means, and other names that it goes by, best first."""

    meaning: str
    aliases: tuple[str, ...] = ()


FLAGS = {
    "practice": Column(
        "Whether this was a practice or baseline trial. These are not analysed.", ("is_practice",)
    ),
    "spoiled": Column(
        "Whether the display was disturbed, or the attempt doubled. These are not analysed."
    ),
    "simulated": Column("Whether the participant was simulated, and not a person."),
}
# What any paradigm's trials may have.
COMMON = {
    "rt_s": Column("The response time; empty if there was no response."),
    "experiment": Column("The experiment that the trial belongs to."),
    "min_rt_ms": Column("The study's limit: a sooner response is too fast."),
    **FLAGS,
}
_PERSON = (
    *("participant", "observer", "participant_id", "subject", "subject_id", "subj"),
    *("subj_id", "observer_id", "subject_nr"),
)


@dataclass(frozen=True, kw_only=True)
class TrialFormat:
    """A paradigm's trials, as a table. Columns beyond `columns` and `COMMON` are facts.

    Without a `read`, every column is text, and only the person and the items are required.
    """

    name: str
    columns: Mapping[str, Column]
    person: str  # the column that says who answered
    items: tuple[str, ...]  # the columns that name items
    identity: tuple[str, ...]  # rows that agree in those of these that they have are one trial
    help: str  # what a file must hold, in plain text

    # A value in each column for each row that it leaves in the sheet.
    read: Callable[[Sheet], Mapping[str, Any]] | None = None
    # Whether a table met in a folder is meant as such trials, even if a column is missing.
    holds_trials: Callable[[Sheet], bool] | None = None
    other_columns: Aliases = field(default_factory=dict)  # read, but not kept under their names
    other_files: Mapping[str, Callable[[NamedBytes], TrialTable]] = field(default_factory=dict)
    tools: tuple[Tool, ...] = ()  # programs that write only this paradigm's trials
    # What needs all the trials at once: whenever they are pooled, and when they are first read.
    reconcile: Callable[[TrialTable], TrialTable] = lambda table: table
    check: Callable[[TrialTable, ReadOptions], TrialTable] = lambda table, options: table
    item_of_image: Callable[[str], str] = lambda name: name  # where a file's name holds more
    model_rows: tuple[str, str] | None = None  # the column and value that mark a model's trials
    models_answer_alone: bool = False  # whether images with no trials can be analysed

    @property
    def meanings(self) -> dict[str, str]:
        """Each column's meaning, for a data dictionary."""
        return {name: column.meaning for name, column in {**COMMON, **self.columns}.items()}

    @property
    def aliases(self) -> Aliases:
        """Every column that a file may have, with its other names."""
        own = {name: column.aliases for name, column in {**self.columns, **COMMON}.items()}
        person = {self.person: (*own.get(self.person, ()), *_PERSON), "excluded": ()}
        return {**own, **person, **times.TIME_COLUMNS, **self.other_columns}

    def facts(self, frame: pd.DataFrame) -> list[str]:
        """The frame's further columns: factors, further items, choices."""
        return [name for name in frame.columns if name not in self.meanings]

    def item_names(self, frame: pd.DataFrame) -> list[str]:
        """Every item that the trials show, in order of name."""
        found = (frame[column].dropna().unique() for column in self.items if column in frame)
        return sorted({name for names in found for name in names.tolist()} - {""})

    def by_people(self, frame: pd.DataFrame) -> pd.Series[bool]:
        """Which trials are not a model's."""
        if self.model_rows and self.model_rows[0] in frame:
            return frame[self.model_rows[0]] != self.model_rows[1]
        return pd.Series(True, frame.index)

    def people(self, frame: pd.DataFrame) -> list[str]:
        """Everyone who answered, but for models, in order of name."""
        return sorted(frame[self.person][self.by_people(frame)].unique().tolist())

    def columns_of(self, sheet: Sheet) -> dict[str, Any]:
        """A sheet's trials, by column."""
        columns = dict(self.read(sheet) if self.read else self._as_text(sheet))
        if sheet.has("experiment") or sheet.mapping.get("experiment", "file") != "file":
            columns["experiment"] = sheet.text("experiment", blank=True)
        if sheet.has("min_rt_ms"):
            columns["min_rt_ms"] = sheet.numbers("min_rt_ms")
        return columns | {flag: sheet.truth(flag) == 1 for flag in sheet.optional(*FLAGS)}

    def _as_text(self, sheet: Sheet) -> dict[str, Any]:
        sheet.leave_out_screens(*self.items)
        columns = {self.person: sheet.people(self.person)}
        columns |= {column: sheet.text(column) for column in self.items}
        columns |= sheet.optional(*(one for one in self.columns if one not in columns | COMMON))
        return {**columns, "rt_s": times.optional_seconds(sheet)}
