"""What the reader gives back."""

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

ITEM_COLUMNS = ("target", "distractor", "item")
PERSON_COLUMNS = ("participant", "observer")


@dataclass(frozen=True, kw_only=True)
class Notes:
    """What was learned in reading trials.

    `where` gives the place at which each item was first read. `left_out` counts rows by reason.
    `stimuli` holds the images of a file that carries its own.
    """

    where: Mapping[str, str] = field(default_factory=dict)
    left_out: Mapping[str, int] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    stimuli: StimulusSet | None = None
    files: tuple[str, ...] = ()
    named_after: str | None = None  # the file's name, where that stands in for a participant's
    datasets: frozenset[str] = frozenset()  # the model-vs-human experiments that the files name

    def notes(self) -> dict[str, Any]:
        """These fields alone, as keyword arguments."""
        return {one.name: getattr(self, one.name) for one in dataclasses.fields(Notes)}


@dataclass(frozen=True, kw_only=True)
class TrialTable(Notes):
    """Checked trials, one a row, with text columns as categories.

    Search has `participant, target, distractor, correct`, and `rt_s` (NaN for a time-out) or a
    ready-made `dissimilarity`. Recognition has `observer, kind, item, category, response` ("" for
    no answer), `condition` and `rt_s`.
    """

    frame: pd.DataFrame

    @property
    def digest(self) -> str:
        return digest_of([self.frame])


def join(tables: Sequence[TrialTable]) -> TrialTable:
    """Several files' trials as one table."""
    if len(tables) == 1:
        return tables[0]
    return TrialTable(frame=stack([table.frame for table in tables]), **merged(tables).notes())


def merged(notes: Sequence[Notes]) -> Notes:
    """The notes on several files as one."""
    return Notes(
        where={item: place for one in reversed(notes) for item, place in one.where.items()},
        left_out=dict(sum((Counter(one.left_out) for one in notes), Counter())),
        warnings=tuple(dict.fromkeys(line for one in notes for line in one.warnings)),
        stimuli=next((one.stimuli for one in notes if one.stimuli), None),
        files=tuple(name for one in notes for name in one.files),
        datasets=frozenset(name for one in notes for name in one.datasets),
    )


def stack(frames: Sequence[pd.DataFrame], kinds: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """Frames of trials one below another. A column that only some have is blank in the others."""
    kinds = kinds or {str(name): kind for one in frames for name, kind in one.dtypes.items()}
    if len(frames) == 1 and list(frames[0].columns) == list(kinds):
        return frames[0]
    columns = {name: _stacked(frames, name, kind) for name, kind in kinds.items()}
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


def digest_of(frames: Iterable[pd.DataFrame]) -> str:
    """A hash of trials that does not depend on their order, or on how they are cut into frames."""
    sums = np.zeros(2, np.uint64)
    for hashes in map(row_hashes, frames):
        sums += np.array([pd.util.hash_array(one).sum() for one in (hashes, ~hashes)])
    return hashlib.sha256(sums.tobytes()).hexdigest()


def item_names(trials: pd.DataFrame) -> list[str]:
    """Every item that the trials show, in order of name."""
    return sorted(names_in(trials, ITEM_COLUMNS))


def names_in(trials: pd.DataFrame, columns: Iterable[str]) -> set[str]:
    """The values of those of these columns that the trials have."""
    found = (trials[column].dropna().unique() for column in columns if column in trials)
    return {name for values in found for name in np.asarray(values).tolist()}


def constant(value: str, count: int) -> pd.Categorical:
    """A text column that says the same in every row."""
    return pd.Categorical.from_codes(np.zeros(count, np.int8), pd.Index([value], dtype="str"))


def renamed(text: pd.Categorical, names: Iterable[str]) -> pd.Categorical:
    """A text column with a new name for each category. Categories of one name become one."""
    return recoded(text.codes, pa.array(list(names), pa.large_string()))


def recoded(codes: NDArray[Any], names: pa.Array) -> pd.Categorical:
    """The text column whose rows have the names at these places. Its categories are in order."""
    distinct = names.unique().sort()
    places = pc.index_in(names, distinct).to_numpy()
    categories = pd.Index(pd.array(distinct, dtype="str"), copy=False)
    return pd.Categorical.from_codes(places[codes], categories, validate=False)


def places_in(names: pd.Index, text: "pd.Series[str]") -> NDArray[np.intp]:
    """Where each row of a text column stands among `names`, or -1."""
    return names.get_indexer(text.cat.categories)[text.cat.codes]


def same_text(one: pd.Categorical, other: pd.Categorical) -> NDArray[np.bool_]:
    """The rows in which two text columns agree."""
    places = other.categories.get_indexer(one.categories)
    same: NDArray[np.bool_] = places[one.codes] == other.codes
    return same


def _stacked(frames: Sequence[pd.DataFrame], name: str, kind: object) -> object:
    if isinstance(kind, pd.CategoricalDtype):
        parts = [one[name].array if name in one else constant("", len(one)) for one in frames]
        return union_categoricals(parts, sort_categories=True)
    blank = False if kind == np.bool_ else np.nan
    return np.concatenate(
        [one[name] if name in one else np.full(len(one), blank) for one in frames]
    )
