"""Finding factors among the columns of the trials and of the item table."""

import re
from collections.abc import Collection, Iterator, Sequence

import numpy as np
import pandas as pd

from popout_analysis.analysis import Dataset
from popout_analysis.factors.options import MAX_FACTORS
from popout_analysis.reading import spellings
from popout_analysis.reading.table import renamed, respelled
from popout_analysis.stats.arrays import Floats, Ints
from popout_analysis.stats.ordering import natural_order
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.mentions import mention
from popout_stimuli.tables import as_text, column_key

OWN_FACTORS = "factors"
"""The column in which a study or a stimulus set names the factors of its design."""
MAX_COMBINATIONS = 2_000


def same_name(one: str, other: str) -> bool:
    """Whether two names mean one column, as `SetSize` and `set_size` do."""
    return column_key(one).replace("_", "") == column_key(other).replace("_", "")


def factor_names(dataset: Dataset, by: Sequence[str], reserved: Collection[str]) -> list[str]:
    """The factors that were asked for or, if none were, those of the study's own design.

    `reserved` are the other columns of the tables that the factors will stand in.
    """
    names: list[str] = []
    for name in by or _own_factors(dataset):
        if name in reserved:
            raise InputError(
                f'"{name}" cannot be a factor: the results have a column of that name. Rename it.'
            )
        if not any(same_name(name, known) for known in names):
            names.append(name)
    if len(names) > MAX_FACTORS:
        raise LimitError(
            f"The design has {len(names)} factors, and the limit is {MAX_FACTORS}. Choose among "
            f"{', '.join(names)} with {mention('by')}."
        )
    return names


def _own_factors(dataset: Dataset) -> Iterator[str]:
    for table in (dataset.trials, dataset.items):
        if table is not None and OWN_FACTORS in table:
            listed = " ".join(map(str, table[OWN_FACTORS].dropna().unique()))
            yield from (name for name in re.findall(r"[^\s|]+", listed) if has(dataset, name))


def has(dataset: Dataset, name: str) -> bool:
    """Whether the trials or the item table have this column."""
    return any(_label(table, name) for table in (dataset.trials, dataset.items))


def _label(table: pd.DataFrame | None, name: str) -> str | None:
    labels = [] if table is None else list(table.columns)
    return name if name in labels else next((one for one in labels if same_name(one, name)), None)


def values_of(
    name: str, trials: pd.DataFrame, items: pd.DataFrame | None, item_column: str
) -> pd.Categorical:
    """Each trial's level, as text: its own or, where it has none, that of its item."""
    own, listed = _label(trials, name), _label(items, name)
    if own is None and listed is None:
        known = dict.fromkeys([*trials.columns, *(() if items is None else items.columns)])
        raise InputError(
            f'There is no column "{name}" in the trials or the item table. They have '
            f"{', '.join(known)}. If an import left it behind, import again with it as a fact."
        )
    values = _text(trials[own]) if own else None
    if listed and items is not None:
        item = _text(trials[item_column])
        known_levels = as_text(items.set_index("item", drop=False)[listed]).str.strip()
        of_item = renamed(item, known_levels.reindex(item.categories).fillna("").tolist())
        if values is not None:
            of_item = _text(pd.Series(np.where(values == "", of_item, values), dtype=str))
        values = of_item
    column = pd.Series(values)
    return respelled(column, spellings.commonest(column, spellings.level))


def _text(column: pd.Series[str]) -> pd.Categorical:
    codes, found = pd.factorize(column, use_na_sentinel=False)
    return renamed(codes, as_text(pd.Series(np.asarray(found, object))).tolist())


def in_order(levels: Collection[str]) -> list[str]:
    """Numbers from the lowest up, and then words, such as "unlimited"."""
    numbers = dict(zip(levels, np.nan_to_num(as_numbers(levels), nan=np.inf), strict=True))
    return sorted(levels, key=lambda level: (numbers[level], natural_order(level)))


def as_numbers(levels: Collection[str]) -> Floats:
    """Each level as a number, with NaN for one that is a word. "40 ms" and "30%" are numbers."""
    found = [_QUANTITY.fullmatch(level) for level in levels]
    if len({one[2] for one in found if one and one[2]}) > 1:  # "500 ms" and "1 s"
        return np.full(len(found), np.nan)
    return np.array([float(spellings.level(one[1])) if one else np.nan for one in found])


_QUANTITY = re.compile(r"(-?(?:\d*\.?\d+(?:[eE]-?\d\d?)?|\d+,\d+)) ?(ms|s|%|°|deg|px)?")


def combinations(levels: pd.DataFrame) -> tuple[pd.DataFrame, Ints]:
    """The combinations of levels that occur, in order, and the number of each row's."""
    number = np.zeros(len(levels), np.intp)
    for _, column in levels.items():
        codes, names = pd.factorize(column)
        rank = pd.Index(in_order(names.tolist())).get_indexer(pd.Index(names.tolist()))
        number = pd.factorize(number * len(names) + rank[codes], sort=True)[0]
    first = np.unique(number, return_index=True)[1]
    if len(first) > MAX_COMBINATIONS:
        raise LimitError(
            f"The levels of {', '.join(levels.columns)} make {len(first):,} combinations; the "
            f"limit is {MAX_COMBINATIONS:,}."
        )
    return levels.iloc[first].astype("str").reset_index(drop=True), number


def labels(levels: pd.DataFrame) -> list[str]:
    """Each row's levels in words, such as "pose rotated, duration 40"."""
    return [
        ", ".join(f"{name} {level or '(blank)'}" for name, level in zip(levels, row, strict=True))
        for row in levels.to_numpy().tolist()
    ]


def follows(column: pd.Series[str], others: pd.DataFrame) -> bool:
    """Whether rows that agree in the other columns also agree in this one."""
    distinct = pd.concat([column.to_frame(), others], axis=1, ignore_index=True).drop_duplicates()
    return not distinct.iloc[:, 1:].duplicated().any()
