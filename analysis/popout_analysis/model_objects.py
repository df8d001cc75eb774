"""Models as a notebook gives them: names, DataFrames, arrays with names, and `RDMs`."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis.matrices import squares
from popout_analysis.model_tables import table_model
from popout_analysis.models.lookup import GROUPS
from popout_analysis.models.tables import COLUMN, DISTANCES, FEATURES, TableModel, table_kind
from popout_analysis.search.format import FORMAT
from popout_analysis.search.predictions import COMB1, COMB2, ENSEMBLE
from popout_stimuli.errors import InputError
from popout_stimuli.options import Options, Use
from popout_stimuli.tables import column_key
from popout_stimuli.tables.items import ITEM_COLUMNS

_TAKEN = (*GROUPS, ENSEMBLE, COMB1, COMB2, "people")


def with_names(
    record: type[Options], given: Mapping[str, Any]
) -> tuple[dict[str, Any], dict[str, TableModel]]:
    """The options with a name in place of each table that is a model, and those models.

    Several come in a list, or in a dict that names them. A name that begins `features:` or
    `distances:` settles the kind.
    """
    options, frames = dict(given), dict[str, pd.DataFrame]()
    for field, models in given.items():
        if field in record.model_fields and Use.of(record.model_fields[field]).names_model:
            options[field] = tuple(
                one if isinstance(one, str) else _added(frames, name, one)
                for name, one in _each(() if models is None else models, "")
            )
    return options, {
        name: table_model(name, table_kind(name) or _kind_of(frame), frame.copy)
        for name, frame in frames.items()
    }


def _added(frames: dict[str, pd.DataFrame], name: str, frame: pd.DataFrame) -> str:
    """The table's name. One that is given twice, as a model and as a control, is one model."""
    if not name:
        kind = _kind_of(frame)
        unused = f"{kind} {len(frames) + 1}" if kind in frames else kind
        name = next((known for known, one in frames.items() if one.equals(frame)), unused)
    if (
        name in _TAKEN
        or table_kind(name) == COLUMN
        or not frames.setdefault(name, frame).equals(frame)
    ):
        raise InputError(f'A table cannot be called "{name}": that name is taken.')
    return name


def _each(models: Any, name: str) -> Iterator[tuple[str, str | pd.DataFrame]]:
    if isinstance(models, pd.DataFrame) or (isinstance(models, str) and name in ("", models)):
        yield name, models
    elif (features := _features(models, name)) is not None:
        yield name, features
    elif matrices := squares(models):
        for own, frame in matrices:
            if len(matrices) > 1:
                yield f"{name or DISTANCES} {own}" if name or own.isdecimal() else own, frame
            else:
                yield name or ("" if own.isdecimal() else own), frame
    elif isinstance(models, Mapping) and not name:
        for key, one in models.items():
            yield from _each(one, str(key))
    elif isinstance(models, list | tuple | set | np.ndarray | pd.Series | pd.Index) and not name:
        for one in models:
            yield from _each(one, "")
    elif isinstance(models, str):
        raise InputError(f'Only a table can be given a name. Give "{models}" without "{name}".')
    elif isinstance(models, Path):
        raise InputError(f'Say what the file holds: "distances:{models}" or "features:{models}".')
    else:
        raise InputError(
            f"{name or 'models'}: {type(models).__name__} is no kind of model. Give a name, a "
            'DataFrame, (array, names) or RDMs, as in ["vgg16", {"IT": table}].'
        )


def _features(given: Any, name: str) -> pd.DataFrame | None:
    """`(array, names)` with a row for each name, unless it has a matrix's constant diagonal."""
    if not (isinstance(given, tuple) and len(given) == 2 and isinstance(given[0], np.ndarray)):
        return None
    array, names = given
    if (
        array.ndim not in (1, 2)
        or array.dtype.kind not in "biuf"
        or (len(array),) != np.shape(names)
    ):
        return None
    if table_kind(name) != FEATURES:
        if array.shape == (3,):  # which is also the triangle of three items
            return None
        if array.shape == (len(array),) * 2 and np.ptp(np.nan_to_num(np.diag(1.0 * array))) < 1e-5:
            return None
    return pd.DataFrame(array.astype(float), pd.Index(names, name="item")).add_prefix("feature ")


def _kind_of(table: pd.DataFrame) -> str:
    """Whether a DataFrame holds distances, as a matrix or a list of pairs, or else features."""
    keys = {column_key(str(label)) for label in [*table.columns, *table.index.names]}
    listed = all(keys & {one, *FORMAT.aliases[one]} for one in FORMAT.items)
    if any(column_key(str(label)) in ITEM_COLUMNS for label in table.columns[:1]):
        table = table.set_index(table.columns[0])
    matrix = set(map(str, table.index)) == set(map(str, table.columns))
    return DISTANCES if listed or matrix else FEATURES
