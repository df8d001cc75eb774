"""Finding Popout's columns among a file's own."""

import difflib
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NoReturn

import pandas as pd

from popout_analysis.reading.tools import Tool
from popout_stimuli.errors import InputError
from popout_stimuli.mentions import mention
from popout_stimuli.tables import as_text, column_key

# Each of Popout's columns, and the other names that it goes by, best first.
Aliases = Mapping[str, tuple[str, ...]]


class Header:
    """A table, the program that wrote it, and its labels: the file's own names for its columns."""

    def __init__(
        self,
        name: str,
        table: pd.DataFrame,
        aliases: Aliases,
        mapping: Mapping[str, str],
        tools: Sequence[Tool],
    ) -> None:
        self.name, self.table, self.aliases = name, table, aliases
        self.mapping = dict(mapping)  # the label for each column that is not found by its name
        self.keys = {label: column_key(label) for label in table.columns}
        self.tool = next((tool for tool in tools if all(map(self.matching, tool.marks))), Tool())
        self._by_keys, self._by_plain_keys = defaultdict(list), defaultdict(list)
        for label, key in self.keys.items():
            self._by_keys[key].append(label)
            for plain in self.plain_keys(label):
                self._by_plain_keys[plain].append(label)

    def plain_keys(self, label: str) -> set[str]:
        """A label's key without the tool's decoration, also with `isCorrect` as two words."""
        spellings = label, re.sub(r"(?<=[a-z])(?=[A-Z])", "_", label)
        return {re.sub(self.tool.decoration, "", column_key(one)) for one in spellings}

    def matching(self, pattern: str) -> list[str]:
        """The labels that match, or whose keys do."""
        fits = re.compile(pattern).fullmatch
        return [label for label, key in self.keys.items() if key and (fits(key) or fits(label))]

    def partner(self, label: str, rule: tuple[str, str]) -> str | None:
        """The other column whose key is this one's, with a pattern replaced."""
        key = re.sub(*rule, self.keys[label])
        return None if key == self.keys[label] else self._by_key(key)

    def label(self, column: str) -> str | None:
        """The label of one of Popout's columns, or None."""
        if column in self.mapping:
            return self.find(self.mapping[column])
        taken = {self.find(theirs) for theirs in self.mapping.values()}
        others = (one for one in self.aliases.get(column, ()) if one not in self.tool.misleading)
        labels = map(self._by_key, (column, *others))
        return next((label for label in labels if label is not None and label not in taken), None)

    def has(self, *columns: str) -> bool:
        return all(self.label(column) is not None for column in columns)

    def require(self, column: str) -> str:
        """The label of a column that must be there."""
        if column in self.mapping:
            return self.own(self.mapping[column])
        advice = f" If it has another name, use {mention('columns', f'{column}=NAME')}."
        return self.label(column) or self._no_column(column, advice)

    def find(self, name: str) -> str | None:
        """The label of a column as the user named it, or None."""
        return name if name in self.keys else self._by_key(column_key(name))

    def own(self, name: str) -> str:
        """The same for one that must be there."""
        return self.find(name) or self._no_column(name, "")

    def has_values(self, label: str) -> bool:
        return not as_text(self.table[label]).isin(["", self.tool.blank]).all()

    def _by_key(self, key: str) -> str | None:
        """Of columns such as "rt" and "RT", the one that has values."""
        labels = self._by_keys.get(key) or self._by_plain_keys.get(key, [])
        if len(labels) > 1:
            labels = list(filter(self.has_values, labels)) or labels[:1]
        if len(labels) > 1:
            raise InputError(
                f'{self.name} has both "{labels[0]}" and "{labels[1]}". Delete one, or choose one '
                f"with {mention('columns', f'{key}={labels[1]}')}."
            )
        return labels[0] if labels else None

    def _no_column(self, name: str, advice: str) -> NoReturn:
        labels = [label[:60] for label in self.keys if not label.startswith("(column ")]
        if len(labels) > 20:
            nearest = difflib.get_close_matches(name, labels, n=10, cutoff=0)
            known = f"The nearest of its {len(labels)} columns are: {', '.join(nearest)}."
        else:
            known = f"Its columns are: {', '.join(labels)}."
        raise InputError(f'{self.name} has no column "{name}". {known}{advice}')
