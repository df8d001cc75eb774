"""What the reader gives back, and work on its columns of categories."""

import dataclasses
import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from pandas.api.types import union_categoricals

from popout_stimuli.sets import StimulusSet


@dataclass(frozen=True, kw_only=True)
class TrialTable:
    """Checked trials, one a row, in a `TrialFormat`'s columns. Text is categorical; none is ""."""

    frame: pd.DataFrame
    where: Mapping[str, str] = field(default_factory=dict)  # the place of each item's first row
    left_out: Mapping[str, int] = field(default_factory=dict)  # rows, by reason
    warnings: tuple[str, ...] = ()
    stimuli: StimulusSet | None = None  # the images of a file that carries its own
    files: tuple[str, ...] = ()
    named_after: str | None = None  # the file's name, where that stands in for a person's
    unnamed: bool = False  # whether the values are nobody's, until other such files are beside it
    datasets: frozenset[str] = frozenset()  # the published experiments that the files name
    rank: int = 0  # in a folder, only the files of the lowest rank are read

    @property
    def digest(self) -> str:
        """A hash of the trials that does not depend on their order."""
        hashes = row_hashes(self.frame)
        sums = np.array([pd.util.hash_array(one).sum() for one in (hashes, ~hashes)])
        return hashlib.sha256(sums.tobytes()).hexdigest()

    def warned(self, *warnings: str) -> TrialTable:
        return dataclasses.replace(self, warnings=(*self.warnings, *warnings))

    def assigned(self, **columns: Any) -> TrialTable:
        return dataclasses.replace(self, frame=self.frame.assign(**columns))


def join(tables: Sequence[TrialTable]) -> TrialTable:
    """Several files' trials as one table."""
    if len(tables) == 1:
        return tables[0]
    return TrialTable(
        frame=stack([table.frame for table in tables]),
        where={item: place for one in reversed(tables) for item, place in one.where.items()},
        left_out=dict(sum((Counter(one.left_out) for one in tables), Counter())),
        warnings=tuple(dict.fromkeys(line for one in tables for line in one.warnings)),
        stimuli=next((one.stimuli for one in tables if one.stimuli), None),
        files=tuple(name for one in tables for name in one.files),
        datasets=frozenset(name for one in tables for name in one.datasets),
    )


def stack(frames: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Frames of trials one below another. A column that only some have is blank in the others."""
    columns: dict[str, Any] = {}
    for name, kind in {str(n): kind for one in frames for n, kind in one.dtypes.items()}.items():
        if isinstance(kind, pd.CategoricalDtype):
            texts = [one[name].array if name in one else constant("", len(one)) for one in frames]
            columns[name] = union_categoricals(texts, sort_categories=True)
        else:
            blank = False if kind == np.bool_ else np.nan
            columns[name] = np.concatenate(
                [one.get(name, np.full(len(one), blank)) for one in frames]
            )
    return pd.DataFrame(columns, copy=False)


def kept_rows(frame: pd.DataFrame, rows: NDArray[np.bool_]) -> pd.DataFrame:
    """These rows, with only the categories that they use."""
    kept = frame[rows]
    texts = kept.select_dtypes("category").items()
    return kept.assign(**{str(name): text.cat.remove_unused_categories() for name, text in texts})


def row_hashes(frame: pd.DataFrame) -> NDArray[np.uint64]:
    """A hash of each row that does not depend on the order of the columns, or the file's format."""
    columns = frame[sorted(frame.columns)].round(9)
    return np.asarray(pd.util.hash_pandas_object(columns, index=False), dtype=np.uint64)


def constant(value: str, count: int) -> pd.Categorical:
    """A text column that says the same in every row."""
    return renamed(np.zeros(count, np.int8), [value])


def renamed(text: Any, names: Iterable[str] | pa.Array) -> pd.Categorical:
    """A text column, or its codes, with a name for each category. Those of one name become one."""
    names = names if isinstance(names, pa.Array) else pa.array(list(names), pa.large_string())
    distinct = names.unique().sort()
    places = pc.index_in(names, distinct).to_numpy()[getattr(text, "codes", text)]
    categories = pd.Index(pd.array(distinct, dtype="str"), copy=False)
    return pd.Categorical.from_codes(places, categories, validate=False)


def respelled(column: pd.Series[Any], spelling: Mapping[str, str]) -> pd.Categorical:
    """A text column in which these names are replaced."""
    text = pd.Categorical(column)
    return renamed(text, (spelling.get(name, name) for name in text.categories.tolist()))


def same_text(one: pd.Categorical, other: pd.Categorical) -> NDArray[np.bool_]:
    """The rows in which two text columns agree."""
    places = other.categories.get_indexer(one.categories)
    same: NDArray[np.bool_] = places[one.codes] == other.codes
    return same
