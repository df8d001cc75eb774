"""Item tables: one row for each image, with whatever is known about it."""

from contextlib import suppress

import pandas as pd
import pyarrow as pa

from popout_stimuli.errors import InputError
from popout_stimuli.tables import cells
from popout_stimuli.tables.numbers import CellError, plain_numbers

ITEM_COLUMNS = ("item", "image", "filename", "file_name", "file", "stimulus", "name")


def item_table(name: str, table: pd.DataFrame) -> pd.DataFrame:
    """A table of text, with `item` first and every column named as `column_key` gives it."""
    keys = pd.Index([cells.column_key(label) or label for label in table.columns])
    if keys.has_duplicates:
        twice = keys[keys.duplicated()][0]
        raise InputError(f'{name} has two columns called "{twice}". Rename or delete one.')
    item = next((key for key in ITEM_COLUMNS if key in keys), None)
    if item is None:
        raise InputError(
            f'{name} has no column "item", for the name of each image. '
            f"Its columns are: {', '.join(table.columns[:20])}."
        )
    table = table.set_axis(keys, axis="columns").rename(columns={item: "item"}).drop_duplicates()
    if table.empty:
        raise InputError(f"{name} has a header but no items.")
    _check_names(name, table["item"])
    facts = {key: _one_spelling(table[key]) for key in table.columns.drop("item")}
    return pd.DataFrame({"item": table["item"], **facts}).reset_index(drop=True)


def _one_spelling(values: pd.Series[str]) -> pd.Series[str]:
    """Numbers with a plain sign and point, and the names of groups in their commonest case.

    Other values keep their case, as do single letters and bigrams: it may be what is studied.
    """
    values = values.str.normalize("NFC").str.replace("[\xa0\u202f]", " ", regex=True)
    if values.str.fullmatch(r"([-−]?[\d.,'’ ]*\d|NA|NaN)?").all():
        with suppress(CellError):  # 1,234 stays, unless another value shows what the comma is
            plain = pd.Series(plain_numbers(pa.array(values)).to_pylist(), values.index, "str")
            return plain.where(plain != "", values)
    if values.name not in ("category", "group", "set"):
        return values
    usual = {word.casefold(): word for word in reversed(values.value_counts().index)}
    return values.map(lambda word: usual[word.casefold()] if len(word) > 2 else word)


def _check_names(name: str, items: pd.Series[str]) -> None:
    place = f"{name}, {items.index.name}"
    if (blank := items == "").any():
        raise InputError(f"{place} {blank.idxmax()}: item is empty. Name it, or delete the row.")
    if (again := items.duplicated()).any():
        item = items[again].iloc[0]
        raise InputError(
            f'{place} {again.idxmax()}: item "{item}" has other values in '
            f"{items.index.name} {(items == item).idxmax()}. Keep one of the two."
        )
