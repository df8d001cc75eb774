"""Reading the tables that stand as models: `distances:FILE`, `features:FILE` and `column:NAME`."""

import re
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import NoReturn

import numpy as np
import pandas as pd

from popout_analysis.models.interface import ModelError
from popout_analysis.models.remote_names import check_name_if_serving
from popout_analysis.models.tables import (
    COLUMN,
    DISTANCES,
    DistanceTable,
    FeatureTable,
    ItemColumn,
    TableModel,
    Values,
    table_kind,
)
from popout_analysis.reading import read_table, read_trials
from popout_analysis.search.format import FORMAT
from popout_analysis.search.ready_made import ESTIMATED
from popout_analysis.stats.arrays import Floats
from popout_stimuli.errors import InputError
from popout_stimuli.options import Options
from popout_stimuli.tables import Source, as_text, column_key, load
from popout_stimuli.tables.cells import NUMBER
from popout_stimuli.tables.items import ITEM_COLUMNS, item_table
from popout_stimuli.tables.numbers import CellError, parse_numbers

# How pandas, R and Parquet head a column of row names or row numbers.
_ROW_NAMES = re.compile(r"\(column 1\)|Unnamed: 0|index|__index_level_0__|[Rr]ow\.?names|")
_ID = re.compile(r"(\w+_)?(id|idx|index|no|nr|num|number)|row|(item|image|stim|stimulus)id")
# The reader's advice on options, which are for trials and do not reach a model.
_ADVICE = re.compile(r"(?<=\.) [A-Z][^.]* `[a-z_]+=[^`]*`.*")
_REMEDIES = {
    "look like similarities": "Subtract each from the largest, to make distances of them.",
    "known encoding": "Save it as a CSV file in UTF-8.",
}
_BARE_FILE = re.compile(r"([a-z]:)?[^:]+\.(csv|tsv|txt|xlsx|parquet|json|npy|mat)", re.IGNORECASE)
_LAYOUTS = "a square matrix with names, nor a table of item_a, item_b and distance"
_MOSTLY = 0.75  # A column with more numbers than this among its values is one of numbers.


def named_tables(
    options: Options, items: pd.DataFrame | None, given: Mapping[str, TableModel]
) -> dict[str, TableModel]:
    """A model for each table that the options name. Any that was not `given` is a file."""
    found = dict(given)
    for name in (name for names in options.model_names().values() for name in names):
        kind = table_kind(name)
        if kind == COLUMN:
            found[name] = ItemColumn(name, partial(_column, name, items))
        elif kind and name not in found:
            found[name] = table_model(name, kind, partial(_file, name))
        elif _BARE_FILE.fullmatch(name):
            found[name] = table_model(name, DISTANCES, partial(_kind_missing, name))
    return found


def _kind_missing(file: str) -> NoReturn:
    raise InputError(f"Say what the file holds: distances:{file} or features:{file}.")


def table_model(name: str, kind: str, source: Callable[[], Source | pd.DataFrame]) -> TableModel:
    """Distances or features, from a source that is fetched and read on first use."""

    def read() -> Values:
        try:
            return (_distances if kind == DISTANCES else _features)(source())
        except InputError as error:
            remedies = (remedy for fault, remedy in _REMEDIES.items() if fault in str(error))
            cause = " ".join([_ADVICE.sub("", str(error)), *remedies])
            if kind == DISTANCES and "has no column" in cause:
                cause = f"It is neither {_LAYOUTS}."
            raise ModelError(f'The model "{name}" cannot be read. {cause}') from error

    return (DistanceTable if kind == DISTANCES else FeatureTable)(name, read)


def _file(name: str) -> Path:
    check_name_if_serving(name)
    if not (path := Path(name.partition(":")[2]).expanduser()).is_file():
        raise InputError(f"{path} is not a file.")
    return path


def _distances(source: Source | pd.DataFrame) -> Values:
    """The mean over a pair's two directions, and then over any participants."""
    table = read_trials(source, FORMAT)
    frame = table.frame
    if "dissimilarity" not in frame:
        raise InputError(f"{table.files[0]} holds search times, and is neither {_LAYOUTS}.")
    ends, items = pd.factorize(frame[list(FORMAT.items)].to_numpy().ravel(), sort=True)
    first, second = np.sort(ends.reshape(-1, 2)).T
    keys = [first, second, frame["participant"].cat.codes.to_numpy()]
    means = frame["dissimilarity"].groupby(keys).mean().groupby(level=[0, 1]).mean()
    pairs = means.index.to_frame().to_numpy(np.intp)
    warnings = table.warnings
    if ESTIMATED in frame and frame[ESTIMATED].any():
        warnings += (
            f"{table.files[0]} holds estimates. If they came from these trials, they share their "
            "noise, and the fit means nothing.",
        )
    return Values(items.tolist(), means.to_numpy(float), pairs, warnings)


def _features(source: Source | pd.DataFrame) -> Values:
    if isinstance(source, pd.DataFrame):
        name, table = "The table", source.rename(columns=str)
        if not set(map(column_key, table.columns)) & set(ITEM_COLUMNS):
            table = table.rename_axis("item").reset_index()
        table = table.set_axis(pd.RangeIndex(1, len(table) + 1, name="row"))
    else:
        file = load(source)
        name, table = file.name, read_table(file, ITEM_COLUMNS)
    keys = {column_key(label): label for label in table.columns}
    unnamed = [label for label in table.columns if _ROW_NAMES.fullmatch(label)]
    if not (naming := [keys[key] for key in ITEM_COLUMNS if key in keys][:1] or unnamed[:1]):
        raise InputError(f'{name} needs a header, with a column "item" for the name of each row.')
    items, cells = as_text(table[naming[0]]), table.drop(columns=[*naming, *unnamed])
    if cells.empty:
        raise InputError(f"{name} has no features: it needs a row of numbers for each item.")
    numbers = _numbers(name, cells)
    if _is_matrix(pd.DataFrame(numbers, items, cells.columns)):
        raise InputError(
            f"{name} is a matrix of its items against themselves, so give it as {DISTANCES}. "
            "If its rows really are features, rename its columns."
        )
    numbers, warnings = _without_ids(name, cells.columns, numbers)
    # The item table's own checks: a name on every row, and a row twice only if it is the same.
    rows = np.unique(np.nan_to_num(numbers), axis=0, return_inverse=True)[1].astype(str)
    item_table(name, pd.DataFrame({"item": items, "row": rows}))
    once = ~items.duplicated().to_numpy()
    return Values(items[once].tolist(), numbers[once], warnings=warnings)


def _is_matrix(table: pd.DataFrame) -> bool:
    names = sorted(table.columns)
    if len(names) < 3 or names != sorted(table.index):
        return False
    square = table.loc[names, names].to_numpy()
    return bool(np.allclose(square, square.T, atol=1e-5))


def _without_ids(name: str, labels: pd.Index, numbers: Floats) -> tuple[Floats, tuple[str, ...]]:
    """Leave out columns such as `id` that number the items, which would swamp the features."""
    count = len(numbers)
    if len(labels) == 1 or count < 5:
        return numbers, ()
    kept, warnings = np.ones(len(labels), bool), []
    for place in np.flatnonzero((numbers % 1 == 0).all(axis=0)).tolist():
        column, where = numbers[:, place], f'{name}: the column "{labels[place]}"'
        if _ID.fullmatch(column_key(labels[place])) and len(np.unique(column)) == count:
            kept[place] = False
            warnings.append(f"{where} numbers the items, and is left out. Rename it to keep it.")
        elif (np.diff(column) == 1).all():
            warnings.append(f"{where} counts the rows. Delete it if it is no feature.")
    return (numbers[:, kept], tuple(warnings)) if kept.any() else (numbers, ())


def _numbers(name: str, cells: pd.DataFrame) -> Floats:
    """Every cell as a number. A row may be wholly empty, but have no gaps."""

    def fault(position: int, reason: str) -> InputError:
        column, row = divmod(position, len(cells))
        place = f'{name}, {cells.index.name} {cells.index[row]}, column "{cells.columns[column]}"'
        return InputError(f'{place}: "{cells.iat[row, column]!s}" {reason}')

    if all(map(pd.api.types.is_numeric_dtype, cells.dtypes)):
        numbers = cells.to_numpy(float, na_value=np.nan)
    else:
        text = as_text(pd.concat([column for _, column in cells.items()]))
        try:
            numbers = parse_numbers(text, None).reshape(-1, len(cells)).T
        except CellError as error:
            reason = str(error).replace(
                "leave the cell empty", "delete the column if it is no feature"
            )
            raise fault(error.position, reason) from None
    gaps = ~np.isfinite(numbers) & ~np.isnan(numbers).all(axis=1, keepdims=True)
    if gaps.any():
        raise fault(int(gaps.T.argmax()), "is no value. Every feature of an item needs one.")
    return np.ascontiguousarray(numbers)


def _column(name: str, items: pd.DataFrame | None) -> Values:
    if items is None:
        raise ModelError(f'The model "{name}" needs an item table, which has that column.')
    if (key := column_key(name.partition(":")[2])) not in items.columns[1:]:
        others = ", ".join(items.columns[1:21]) or "no other than item"
        raise ModelError(f'The item table has no column for the model "{name}". It has {others}.')
    names, cells = items["item"].tolist(), items[key]
    try:
        return Values(names, parse_numbers(cells, None)[:, None])
    except CellError as error:
        words = cells.mask(cells.isin(["", "NA", "NaN"]))
        if words.dropna().drop_duplicates().str.fullmatch(rf"{NUMBER}|[\d.,]+").mean() > _MOSTLY:
            raise ModelError(
                f'The column of the model "{name}" holds numbers, but "{names[error.position]}" '
                f'has "{cells.iloc[error.position]}". Write a plain number, or leave it empty.'
            ) from None
    codes = pd.factorize(words)[0]
    return Values(names, np.where(codes < 0, np.nan, codes)[:, None], are_labels=True)
