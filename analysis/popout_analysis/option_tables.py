"""Options whose value is a table. A record holds the rows themselves, and never a file's name.

pairs: Annotated[tuple[tuple[str, str], ...], RowsOf("item_a", "item_b")] = option((), "...")
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from popout_analysis.reading import NamedBytes, read_table
from popout_stimuli.errors import InputError
from popout_stimuli.options import Options
from popout_stimuli.tables import as_text, column_key

Table = pd.DataFrame | str | Path | NamedBytes


class RowsOf:
    """Marks a field as these columns of a table. Cells are text, for the record to convert."""

    def __init__(self, *columns: str) -> None:
        self.columns = columns

    def read(self, source: Table, encoding: str | None = None) -> list[tuple[str, ...]]:
        if isinstance(source, pd.DataFrame):
            name, table = "The table", source.rename_axis(index="row")
        else:
            name = source.name if isinstance(source, NamedBytes) else str(source)
            table = read_table(source, self.columns, encoding=encoding)
        keys = [column_key(str(label)) for label in table.columns]
        if any(keys.count(column) != 1 for column in self.columns):
            raise InputError(
                f"{name} needs one column each called {' and '.join(self.columns)}. "
                f"Its columns are: {', '.join(map(str, table.columns[:20]))}."
            )
        if table.empty:
            raise InputError(f"{name} has a header but no rows.")
        cells = [as_text(table.iloc[:, keys.index(column)]) for column in self.columns]
        for column, own in zip(self.columns, cells, strict=True):
            if (blank := (own == "").to_numpy()).any():
                place = f"{name}, {table.index.name} {table.index[int(blank.argmax())]}"
                raise InputError(f"{place}: {column} is empty. Fill it in, or delete the row.")
        return list(zip(*(own.tolist() for own in cells), strict=True))


def tables_of(record: type[Options]) -> dict[str, RowsOf]:
    """The record's fields that hold a table."""
    marks = ((name, one) for name, field in record.model_fields.items() for one in field.metadata)
    return {name: one for name, one in marks if isinstance(one, RowsOf)}


def with_rows(
    record: type[Options], values: Mapping[str, Any], encoding: str | None = None
) -> dict[str, Any]:
    """The values, with any table read. It opens files, so never give it what came over HTTP."""
    return dict(values) | {
        name: rows.read(values[name], encoding)
        for name, rows in tables_of(record).items()
        if isinstance(values.get(name), Table)
    }
