"""Dissimilarities as Python holds them: square DataFrames, arrays with names, rsatoolbox's RDMs."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from popout_analysis.stats.ordering import natural_order
from popout_stimuli.errors import InputError, PopoutError

NamedArray = tuple[ArrayLike, Sequence[Any]]
# The descriptors that name an `RDMs`' items and its matrices, best first.
_ITEM_KEYS = ("item", "name", "names", "conds", "stimulus", "image")
_MATRIX_KEYS = ("participant", "subject", "subj", "name")


@runtime_checkable
class RDMs(Protocol):
    """What is used of rsatoolbox's class, which need not be installed."""

    n_cond: int
    pattern_descriptors: dict[str, Any]
    rdm_descriptors: dict[str, Any]

    def get_matrices(self) -> Any: ...


def squares(given: object) -> list[tuple[str, pd.DataFrame]] | None:
    """Each matrix of an `RDMs` or of `(array, names)`, with its name. None for anything else.

    The array is square, a stack of squares, or the upper triangle that SciPy's `pdist` gives.
    """
    if isinstance(given, RDMs):
        return _of_rdms(given)
    if isinstance(given, np.ndarray) and given.dtype.kind in "biuf":
        raise InputError("An array does not say which item is which. Give (array, names).")
    if isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], np.ndarray | list):
        return [(str(n + 1), one) for n, one in enumerate(_of_array(*given))]
    return None


def _of_array(array: ArrayLike, names: Any) -> list[pd.DataFrame]:
    from scipy.spatial.distance import squareform

    try:
        values, items = np.asarray(array, float), pd.Index(names).map(str)
    except TypeError, ValueError:
        raise InputError("(array, names) takes an array of numbers and a list of names.") from None
    if items.has_duplicates:
        raise InputError(f'Two items of the matrix are called "{items[items.duplicated()][0]}".')
    count = len(items)
    if values.shape == (count * (count - 1) // 2,):
        values = squareform(values)
    if values.ndim not in (2, 3) or values.shape[-2:] != (count, count) or not values.size:
        raise InputError(
            f"There are {count} names, so the array must be {count} × {count}, a stack of such "
            f"matrices, or one's upper triangle. Its shape is {values.shape}."
        )
    return [pd.DataFrame(one, items, items) for one in values.reshape(-1, count, count)]


def _of_rdms(rdms: RDMs) -> list[tuple[str, pd.DataFrame]]:
    patterns = rdms.pattern_descriptors
    own = [key for key in patterns if key != "index"]
    distinct = [key for key in own if len(set(map(str, patterns[key]))) == rdms.n_cond]
    naming = [key for key in _ITEM_KEYS if key in distinct][:1] or distinct
    if own and len(naming) != 1:
        raise InputError(
            f"It is not clear which of the RDMs' pattern descriptors ({', '.join(own)}) names the "
            'items. Add one called "item", with a different name for each.'
        )
    matrices = _of_array(rdms.get_matrices(), list(patterns[naming[0] if own else "index"]))
    described = rdms.rdm_descriptors
    named = (described[key] for key in _MATRIX_KEYS if key in described)
    return list(zip(map(str, next(named, range(1, len(matrices) + 1))), matrices, strict=True))


def stacked(matrices: Sequence[tuple[str, pd.DataFrame]]) -> pd.DataFrame:
    """The matrices as a table of pairs, with each as a participant if there are several."""
    cells = [one.rename_axis(index="item_a", columns="item_b").stack() for _, one in matrices]
    table = pd.concat(cells, keys=[name for name, _ in matrices], names=["participant"])
    pairs = pd.Series(table, name="dissimilarity").reset_index()
    return pairs if len(matrices) > 1 else pairs.drop(columns="participant")


def square(pairs: pd.DataFrame, column: str) -> pd.DataFrame:
    """A column of a table of `item_a` and `item_b`. The diagonal is 0, and a missing pair NaN."""
    numeric = list(pairs.select_dtypes("number"))
    if not {"item_a", "item_b"} <= set(pairs):
        raise InputError("This table has no item_a and item_b, so it makes no matrix.")
    if column not in numeric:
        raise InputError(f'There is no column of numbers "{column}". Choose from {numeric}.')
    items = pd.Index(sorted({*pairs["item_a"], *pairs["item_b"]}, key=natural_order), name="item")
    ends = np.sort([items.get_indexer(pd.Index(pairs[end])) for end in ("item_a", "item_b")], 0)
    if np.unique(ends, axis=1).shape[1] < len(pairs):
        raise InputError("This table has several rows for one pair, so it makes no single matrix.")
    values = np.where(np.eye(len(items), dtype=bool), 0, np.nan)
    values[ends[0], ends[1]] = values[ends[1], ends[0]] = pairs[column].to_numpy(float)
    return pd.DataFrame(values, items, items)


def rdms(matrices: Mapping[str, pd.DataFrame], descriptors: Mapping[str, Any]) -> Any:
    """Square matrices of the same items as rsatoolbox's `RDMs`, described by `name` and `item`."""
    try:
        from rsatoolbox.rdm import RDMs
    except ImportError:
        raise PopoutError("RDMs need rsatoolbox. Install it: pip install rsatoolbox") from None
    items = next(iter(matrices.values())).index
    upper = np.triu_indices(len(items), 1)
    return RDMs(
        np.array([one.to_numpy()[upper] for one in matrices.values()]),
        descriptors=dict(descriptors),
        rdm_descriptors={"name": list(matrices)},
        pattern_descriptors={"item": list(items)},
    )
