"""Finding Popout's columns among a file's own."""

import difflib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import NoReturn

from popout_stimuli.errors import InputError
from popout_stimuli.tables import column_key

# Each of Popout's columns, and the other names that it goes by, best first.
Aliases = Mapping[str, tuple[str, ...]]

PERSON = (
    *("participant", "observer", "participant_id", "subject", "subject_id", "subj"),
    *("subj_id", "observer_id"),
)
FLAGS = ("practice", "spoiled", "simulated")


class Header(ABC):
    """A table's column names."""

    def __init__(
        self, name: str, labels: Iterable[str], aliases: Aliases, mapping: Mapping[str, str]
    ) -> None:
        self.name = name
        self.labels = list(labels)
        self.mapping = dict(mapping)
        """The file's column for each of Popout's that is not found by its name."""
        self._aliases = aliases
        self._by_keys: dict[str, list[str]] = {}
        for label in self.labels:
            self._by_keys.setdefault(column_key(label), []).append(label)

    @abstractmethod
    def has_values(self, label: str) -> bool:
        """Whether any row of the whole table has something in this column."""

    @property
    def tool(self) -> str | None:
        """The program that wrote the table, where its own columns give it away."""
        keys = self._by_keys.keys()
        if {"trial_type", "time_elapsed"} <= keys:
            return "jsPsych"
        if "psychopyversion" in keys or {"expname", "framerate"} <= keys:
            return "PsychoPy"
        return "model-vs-human" if {"subj", "object_response", "imagename"} <= keys else None

    def label(self, column: str) -> str | None:
        """The file's own name for one of Popout's columns, or None."""
        if column in self.mapping:
            return self._own(self.mapping[column])
        taken = {self._own(theirs) for theirs in self.mapping.values()}
        labels = (self._by_key(key) for key in (column, *self._aliases.get(column, ())))
        return next((label for label in labels if label is not None and label not in taken), None)

    def has(self, *columns: str) -> bool:
        return all(self.label(column) is not None for column in columns)

    def require(self, column: str) -> str:
        """The file's name for a column that must be there."""
        label = self.label(column)
        if label is None and column in self.mapping:
            self._no_column(self.mapping[column], "")
        if label is None:
            self._no_column(column, f" If it has another name, give --column {column}=NAME.")
        return label

    def own(self, name: str) -> str:
        """The file's spelling of a column that the user named, which must be there."""
        return self._own(name) or self._no_column(name, "")

    def _own(self, name: str) -> str | None:
        return name if name in self.labels else self._by_key(column_key(name))

    def _by_key(self, key: str) -> str | None:
        """Of columns such as "rt" and "RT", the one that has values."""
        labels = self._by_keys.get(key, [])
        if len(labels) > 1:
            labels = list(filter(self.has_values, labels)) or labels[:1]
        if len(labels) > 1:
            raise InputError(
                f'{self.name} has both "{labels[0]}" and "{labels[1]}". Delete one, or choose one '
                f"with --column {key}={labels[1]}."
            )
        return labels[0] if labels else None

    def _no_column(self, name: str, advice: str) -> NoReturn:
        labels = [label[:60] for label in self.labels if not label.startswith("(column ")]
        if len(labels) > 20:
            nearest = difflib.get_close_matches(name, labels, n=10, cutoff=0)
            known = f"The nearest of its {len(labels)} columns are: {', '.join(nearest)}."
        else:
            known = f"Its columns are: {', '.join(labels)}."
        raise InputError(f'{self.name} has no column "{name}". {known}{advice}')
