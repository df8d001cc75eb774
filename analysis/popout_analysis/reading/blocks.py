"""Checked trials in blocks, so that any number of them can be gone through in little memory."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout_analysis.reading.table import (
    PERSON_COLUMNS,
    Notes,
    TrialTable,
    digest_of,
    names_in,
    places_in,
    stack,
)
from popout_stimuli.tables.spool import Spool, Spooled

BLOCK_ROWS = 50_000  # smaller blocks are joined, since each has a fixed cost
PILE_ROWS = 500_000  # how many are put in another order at once


@dataclass(frozen=True, kw_only=True)
class TrialBlocks(Notes):
    """The trials of a `TrialTable`, as frames of the same columns. Iterate as often as you like."""

    rows: int
    kinds: Mapping[str, Any]
    """Each column's type."""
    spool: Spool
    spooled: tuple[Spooled, ...]

    @staticmethod
    def of(frames: Iterable[pd.DataFrame], spool: Spool, notes: Notes) -> "TrialBlocks":
        """Spool frames as they come. A column that only some have is blank in the others."""
        rows, kinds, spooled = 0, dict[str, Any](), []
        for block in _joined(frames):
            rows += len(block)
            kinds |= {str(name): kind for name, kind in block.dtypes.items()}
            spooled.append(spool.put(block.reset_index(drop=True)))
        return TrialBlocks(
            rows=rows, kinds=kinds, spool=spool, spooled=tuple(spooled), **notes.notes()
        )

    def __iter__(self) -> Iterator[pd.DataFrame]:
        return (stack([take()], self.kinds) for take in self.spooled)

    def whole(self) -> TrialTable:
        return TrialTable(frame=stack(list(self)), **self.notes())

    def changed(self, change: Callable[[pd.DataFrame], pd.DataFrame]) -> "TrialBlocks":
        return TrialBlocks.of(map(change, self), self.spool, self)

    def warned(self, *warnings: str) -> "TrialBlocks":
        return dataclasses.replace(self, warnings=(*self.warnings, *warnings))

    @property
    def person_column(self) -> str:
        return next(column for column in PERSON_COLUMNS if column in self.kinds)

    @cached_property
    def digest(self) -> str:
        return digest_of(self)

    def names(self, *columns: str) -> list[str]:
        """The values of those of these columns that the trials have, in order of name."""
        found: set[str] = set()
        for block in self if self.kinds.keys() & columns else ():
            found |= names_in(block, columns)
        return sorted(found)

    def counts(self, *columns: str) -> Counter[tuple[str, ...]]:
        """How many rows have each set of values, in the order in which these first come."""
        counts: Counter[tuple[str, ...]] = Counter()
        for block in self:
            sizes = block.groupby(list(columns), observed=True, sort=False).size()
            values = (sizes.index.get_level_values(column).tolist() for column in columns)
            counts.update(dict(zip(zip(*values, strict=True), sizes.tolist(), strict=True)))
        return counts

    def times(self) -> Iterator[NDArray[np.float64]]:
        """The response times that there are."""
        if "rt_s" in self.kinds:
            yield from (block["rt_s"].dropna().to_numpy() for block in self)

    def median_rt_s(self) -> float | None:
        """Exact, in two passes: one counts times in narrow bands, and one looks in the middle."""
        bands, sizes = _tally(map(_band, self.times()))
        if not len(bands):
            return None
        ends = np.cumsum(sizes)
        ranks = np.array([(ends[-1] - 1) // 2, ends[-1] // 2])
        middle = np.searchsorted(ends, ranks, side="right")
        values, counts = _tally(one[np.isin(_band(one), bands[middle])] for one in self.times())
        ranks -= (ends - sizes)[middle[0]]
        return float(values[np.searchsorted(np.cumsum(counts), ranks, side="right")].mean())

    def by_person(self) -> Iterator[pd.DataFrame]:
        """The trials again, with each person's together and in their order."""
        counts = self.counts(self.person_column)
        people, sizes = pd.Index([name for (name,) in counts]), np.array(list(counts.values()))
        # A person with very many trials has a pile alone, which is then in order already.
        large = sizes > PILE_ROWS
        pile = (np.cumsum(sizes) - sizes) // PILE_ROWS + 2 * np.cumsum(large) - large

        def places(block: pd.DataFrame) -> NDArray[np.intp]:
            return places_in(people, block[self.person_column])

        piles = self.spool.deal((block, pile[places(block)]) for block in self)
        alone = set(pile[large])
        for number in sorted(piles):
            if number in alone:
                yield from (take() for take in piles[number])
            else:
                block = stack([take() for take in piles[number]])
                yield block.take(np.argsort(places(block), kind="stable"))


def _joined(frames: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    waiting, rows = [], 0
    for frame in frames:
        waiting.append(frame)
        rows += len(frame)
        if rows >= BLOCK_ROWS:
            yield stack(waiting)
            waiting, rows = [], 0
    if waiting:
        yield stack(waiting)


def _band(times: NDArray[np.float64]) -> NDArray[np.int64]:
    """The leading bits of a float that is not negative rise with it, in steps of under 0.4%."""
    return np.abs(times).view(np.int64) >> 44


def _tally(arrays: Iterable[NDArray[Any]]) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """The distinct values in order, and how often each comes."""
    counts: Counter[Any] = Counter()
    for array in arrays:
        values, sizes = np.unique(array, return_counts=True)
        counts.update(dict(zip(values.tolist(), sizes.tolist(), strict=True)))
    distinct = sorted(counts)
    return np.array(distinct), np.array([counts[value] for value in distinct], np.int64)
