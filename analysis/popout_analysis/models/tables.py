"""Models that are a user's own tables. They know items by name, and need no images."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout_analysis.models.interface import Distances, Features, Metric, ModelError, Pairs
from popout_analysis.models.metrics import comparable, every_metric, undefined_items
from popout_stimuli.names import NameIndex

DISTANCES, FEATURES, COLUMN = KINDS = ("distances", "features", "column")


def table_kind(name: str) -> str | None:
    """The kind of table that a name such as `features:v4.csv` stands for, if it is one."""
    kind, colon, _ = name.partition(":")
    return kind if colon and kind in KINDS else None


@dataclass(frozen=True)
class Values:
    """A table as it was read: a row of `numbers` for each of `items`, or for each of `pairs`."""

    items: Sequence[str]
    numbers: NDArray[np.float64]
    pairs: Pairs | None = None
    warnings: tuple[str, ...] = ()
    are_labels: bool = False  # whether the numbers only stand for words


class TableModel(ABC):
    """Like any model, it is free to make: `read` is called when it is first used."""

    def __init__(self, name: str, read: Callable[[], Values]) -> None:
        self.name, self._read = name, read

    @cached_property
    def values(self) -> Values:
        return self._read()

    @property
    def provenance(self) -> Mapping[str, str]:
        digest = hashlib.sha256("\n".join(self.values.items).encode())
        for array in (self.values.numbers, self.values.pairs):
            digest.update(b"" if array is None else array.tobytes())
        return {"source": "the user's table", "table_sha256": digest.hexdigest()}

    @abstractmethod
    def distances(self, items: Sequence[str], pairs: Pairs, metric: Metric) -> Distances:
        """The distance for each pair of places in `items`."""

    def features(self, items: Sequence[str]) -> Features | None:
        """A row for each item, or None if the table gives only distances."""
        return None

    def rows_of(self, items: Sequence[str]) -> NDArray[np.intp]:
        """Where each item stands in the table, or -1. Names match as those of images do."""
        own = self.values.items
        index, wanted = NameIndex(own, self.name), NameIndex(items, "the trials")
        found = {item: row for item in items if (row := index.find(item)) is not None}
        if len(found) < len(items):  # the table may be the one whose 007 became 7
            spare = sorted(set(own) - set(found.values()))
            found = {item: row for row in spare if (item := wanted.find(row))} | found
        first: dict[str, str] = {}
        for item, row in found.items():
            if first.setdefault(row, item) != item:
                raise ModelError(
                    f'"{row}" in {self.name} could be "{first[row]}" or "{item}". '
                    "Name the items there as the trials do."
                )
        # Rows that are merely numbered may match some names by chance.
        numbered = any(set(own) == {str(n + start) for n in range(len(own))} for start in (0, 1))
        if (lost := [item for item in items if item not in found]) and (numbered or not found):
            raise ModelError(
                f'{self.name} has no item "{lost[0]}": its own are named like "{own[0]}". '
                "Name them as the trials or the images do."
            )
        return np.asarray(pd.Index(own).get_indexer(pd.Index([found.get(one) for one in items])))

    def _numbers_of(self, items: Sequence[str]) -> NDArray[np.float64]:
        rows = self.rows_of(items)
        return np.where((rows < 0)[:, None], np.nan, self.values.numbers[rows])


def _absent(items: Sequence[str], absent: NDArray[np.bool_]) -> dict[str, str]:
    return dict.fromkeys(compress(items, absent), "the table has no value for it")


class DistanceTable(TableModel):
    """A distance for each pair, as from a brain area or another study."""

    def distances(self, items: Sequence[str], pairs: Pairs, metric: Metric) -> Distances:
        rows, known = self.rows_of(items), self.values
        assert known.pairs is not None
        own, asked = (
            pd.MultiIndex.from_arrays([*np.sort(p).T]) for p in (known.pairs, rows[pairs])
        )
        values = np.asarray(pd.Series(known.numbers, own).reindex(asked), np.float64)
        return Distances(
            layers={DISTANCES: values},
            headline=DISTANCES,
            missing=_absent(items, rows < 0),
            own_metric=True,
        )


class FeatureTable(TableModel):
    """A row of numbers for each item, compared by any metric."""

    def distances(self, items: Sequence[str], pairs: Pairs, metric: Metric) -> Distances:
        rows = self._numbers_of(items)
        by_metric = every_metric(rows, pairs, metric)
        flat = undefined_items(comparable(rows, metric), items, metric, "own")
        return Distances(
            layers={FEATURES: by_metric[metric]},
            headline=FEATURES,
            missing=flat | _absent(items, np.isnan(rows[:, 0])),
            by_metric=by_metric,
        )

    def features(self, items: Sequence[str]) -> Features:
        return self._numbers_of(items).astype(np.float32)


class ItemColumn(TableModel):
    """One fact of each item: the difference between numbers, or whether words differ."""

    def distances(self, items: Sequence[str], pairs: Pairs, metric: Metric) -> Distances:
        values = self._numbers_of(items)[:, 0]
        gaps = np.abs(values[pairs[:, 0]] - values[pairs[:, 1]])
        layer = "same or different" if self.values.are_labels else "difference"
        return Distances(
            layers={layer: np.sign(gaps) if self.values.are_labels else gaps},
            headline=layer,
            missing=_absent(items, np.isnan(values)),
            own_metric=True,
        )
