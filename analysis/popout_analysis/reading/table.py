"""What the reader gives back."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from pandas.api.types import union_categoricals

from popout_stimuli.sets import StimulusSet

ITEM_COLUMNS = ("target", "distractor", "item")


@dataclass(frozen=True, kw_only=True)
class TrialTable:
    """Checked trials, one a row, with text columns as categories.

    Search has `participant, target, distractor, correct`, and `rt_s` (NaN for a time-out) or a
    ready-made `dissimilarity`. Recognition has `observer, kind, item, category, response` ("" for
    no answer), `condition` and `rt_s`. `where` gives the place at which each item was first read.
    `left_out` counts rows by reason. `stimuli` holds the images of a file that carries its own.
    """

    frame: pd.DataFrame
    where: Mapping[str, str] = field(default_factory=dict)
    left_out: Mapping[str, int] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    stimuli: StimulusSet | None = None
    files: tuple[str, ...] = ()
    named_after: str | None = None  # the file's name, where that stands in for a participant's
    datasets: frozenset[str] = (
        frozenset()
    )  # the model-vs-human experiments that people's files name

    @cached_property
    def digest(self) -> str:
        """A hash of the trials that does not depend on their order, or on the file's format."""
        columns = self.frame[sorted(self.frame.columns)].round(9)
        rows = np.sort(pd.util.hash_pandas_object(columns, index=False).to_numpy())
        return hashlib.sha256(rows.tobytes()).hexdigest()


def join(tables: Sequence[TrialTable]) -> TrialTable:
    """Several files' trials as one table. A column that only some have is blank in the others."""
    if len(tables) == 1:
        return tables[0]
    kinds = {name: table.frame[name].dtype for table in tables for name in table.frame.columns}
    frame = pd.DataFrame({name: _joined(tables, name, kind) for name, kind in kinds.items()})
    return TrialTable(
        frame=frame,
        where={item: place for table in reversed(tables) for item, place in table.where.items()},
        left_out=dict(sum((Counter(table.left_out) for table in tables), Counter())),
        warnings=tuple(dict.fromkeys(line for table in tables for line in table.warnings)),
        stimuli=next((table.stimuli for table in tables if table.stimuli), None),
        files=tuple(name for table in tables for name in table.files),
        datasets=frozenset(name for table in tables for name in table.datasets),
    )


def item_names(trials: pd.DataFrame) -> list[str]:
    """Every item that the trials show, in order of name."""
    columns = trials.columns.intersection(list(ITEM_COLUMNS))
    return sorted({name for column in columns for name in trials[column].dropna().unique()})


def constant(value: str, count: int) -> pd.Categorical:
    """A text column that says the same in every row."""
    return pd.Categorical.from_codes(np.zeros(count, np.int8), pd.Index([value], dtype="str"))


def _joined(tables: Sequence[TrialTable], name: str, kind: object) -> object:
    frames = [table.frame for table in tables]
    if isinstance(kind, pd.CategoricalDtype):
        parts = [one[name].array if name in one else constant("", len(one)) for one in frames]
        return union_categoricals(parts, sort_categories=True)
    blank = False if kind == np.bool_ else np.nan
    return np.concatenate(
        [one[name] if name in one else np.full(len(one), blank) for one in frames]
    )
