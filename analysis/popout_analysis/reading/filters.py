"""The user's rules for which rows to read."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout_analysis.reading.header import Header
from popout_analysis.reading.options import ReadOptions
from popout_stimuli.tables import as_text

_EXAMPLES = 10


@dataclass
class _Rule:
    column: str
    label: str
    wanted: bool
    values: list[str]
    matched: bool = False
    seen: dict[str, None] = field(default_factory=dict)


class RowFilter:
    """The rules for one table. It remembers, from block to block, those that have met no row."""

    def __init__(self, options: ReadOptions, header: Header) -> None:
        self._name = header.name
        self._rules = [
            _Rule(column, header.own(column), wanted, values)
            for (column, wanted), values in options.filters().items()
        ]

    def unwanted(self, block: pd.DataFrame) -> NDArray[np.bool_]:
        kept = np.ones(len(block), dtype=bool)
        for rule in self._rules:
            cells = as_text(block[rule.label])
            matches = cells.str.lower().isin([value.lower() for value in rule.values]).to_numpy()
            rule.matched |= bool((matches & kept).any())
            if not rule.matched and len(rule.seen) < _EXAMPLES:
                rule.seen |= dict.fromkeys(cells[kept].unique()[:_EXAMPLES])
            kept &= matches == rule.wanted
        return ~kept

    def warnings(self) -> Iterator[str]:
        for rule in self._rules:
            if rule.wanted and rule.seen and not rule.matched:
                seen = ", ".join(f'"{value[:40]}"' for value in list(rule.seen)[:_EXAMPLES])
                yield f'{self._name}: {rule.column} is never "{rule.values[0]}", only {seen}.'
