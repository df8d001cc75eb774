"""Arrays with names, and rsatoolbox's `RDMs`, as the DataFrames that the reader takes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform

from popout_stimuli.errors import InputError
from popout_stimuli.tables import column_key
from popout_stimuli.tables.cells import cell_text
from popout_stimuli.tables.items import ITEM_COLUMNS


def is_rdms(value: object) -> bool:
    """Known by its shape, since Popout does not need rsatoolbox."""
    return hasattr(value, "pattern_descriptors") and hasattr(value, "get_matrices")


def is_named_array(value: object) -> bool:
    """Whether it is `(array, names)`."""
    return isinstance(value, tuple) and len(value) == 2 and isinstance(value[0], np.ndarray)


def rdm_frames(rdms: Any) -> dict[str, pd.DataFrame]:
    """Each of the matrices with its items' names, by its own name or else its number from 1."""
    items = _distinct(rdms.pattern_descriptors, (*ITEM_COLUMNS, "conds", "condition", "stim"))
    if items is None:
        raise InputError(
            "The RDMs do not name their items. Give each a name of its own in "
            'pattern_descriptors["item"].'
        )
    matrices = rdms.get_matrices()
    names = _distinct(rdms.rdm_descriptors, ("name", "participant", "subject", "subj"))
    return {
        name: pd.DataFrame(matrix, items, items)
        for name, matrix in zip(
            names or map(str, range(1, len(matrices) + 1)), matrices, strict=True
        )
    }


def array_frame(array: Any, names: Sequence[object]) -> pd.DataFrame:
    """A row for each name. A square matrix, or SciPy's condensed one, has them as columns too."""
    items, count = [cell_text(name) for name in names], len(names)
    if array.shape == (count * (count - 1) // 2,) and count > 3:
        array = squareform(array, checks=False)
    if array.shape[:1] != (count,):
        raise InputError(f"There are {count:,} names for an array of shape {array.shape}.")
    rows = array.reshape(count, -1)
    if rows.dtype.kind not in "biuf":
        raise InputError(f"The array holds {array.dtype}, and not numbers.")
    # Features that happen to be as many as the items have no constant diagonal.
    diagonal = np.nan_to_num(np.diagonal(rows).astype(float))
    is_matrix = rows.shape[1] == count and np.allclose(diagonal, diagonal[0], atol=1e-5)
    return pd.DataFrame(rows, items, items if is_matrix else None)


def _distinct(descriptors: Any, preferred: Sequence[str]) -> list[str] | None:
    """The descriptor that gives each its own name. rsatoolbox's `index` only counts."""
    texts = {
        column_key(key): [cell_text(one) for one in values] for key, values in descriptors.items()
    }
    keys = [key for key in (*preferred, *texts) if key in texts and key != "index"]
    return next((texts[key] for key in keys if len(set(texts[key])) == len(texts[key])), None)
