"""What a paradigm declares about its trials. The reader knows nothing else of any paradigm."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True)
class Column:
    """One of a paradigm's columns: what it means, and other names that it goes by, best first."""

    meaning: str
    aliases: tuple[str, ...] = ()


# What any paradigm's trials may have.
COMMON = {
    "rt_s": Column("The response time; empty if there was no response."),
    "practice": Column("Whether this was a practice or baseline trial. These are not analysed."),
    "spoiled": Column(
        "Whether the display was disturbed, or the attempt doubled. These are not analysed."
    ),
    "simulated": Column("Whether the participant was simulated, and not a person."),
}


@dataclass(frozen=True, kw_only=True)
class TrialFormat:
    """A paradigm's trials, as a table. Columns beyond `columns` and `COMMON` are facts."""

    name: str
    columns: Mapping[str, Column]
    person: str  # the column that says who answered
    items: tuple[str, ...]  # the columns that name items
    identity: tuple[str, ...]  # rows that agree in those of these that they have are one trial
    help: str  # what a file must hold, in plain text
    models_answer_alone: bool = False  # whether images with no trials can be analysed

    @property
    def meanings(self) -> dict[str, str]:
        """Each column's meaning, for a data dictionary."""
        return {name: column.meaning for name, column in {**COMMON, **self.columns}.items()}

    def facts(self, frame: pd.DataFrame) -> list[str]:
        """The frame's further columns: factors, further items, choices."""
        return [name for name in frame.columns if name not in self.meanings]

    def people(self, frame: pd.DataFrame) -> list[str]:
        """The names of those who answered, without the models, in order."""
        humans = frame[frame["kind"] != "model"] if "kind" in frame else frame
        return sorted(humans[self.person].unique())

    def item_names(self, frame: pd.DataFrame) -> list[str]:
        """Every item that the trials show, in order of name."""
        found = (frame[column].dropna().unique() for column in self.items if column in frame)
        return sorted({name for names in found for name in names} - {""})
