"""JSON and JSON Lines, and JATOS's results: one JSON value for each session, with notes between."""

import itertools
import json
import re
from collections.abc import Collection, Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.tables import cells
from popout_stimuli.tables.sources import NotATableError, check_shape

# The column that tells apart the lists of a file that has several, numbered from 1.
RESULT_COLUMN = "result_number"

_NEXT = re.compile(r"[^\s,]")
# JATOS appends results without a line break, so a list may follow a note on its line.
_NOTE = re.compile(r'[^\r\n]+?(?=\[\{"|[\r\n]|$)')
_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
_DECODER = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else word)


def read_records(name: str, text: str, expect: Collection[str], *, notes: bool) -> pd.DataFrame:
    """One row for each record. With `notes`, lines of plain text may stand between values."""
    columns = _flat_lines(name, text) or _any_values(name, text, expect, notes)
    return cells.assemble(name, [*columns], [*columns.values()], 1, expect).rename_axis("record")


def _flat_lines(name: str, text: str) -> dict[str, pa.Array] | None:
    """JSON Lines in which each key keeps one plain type, as a program writes a large table."""
    lines = text.count("\n{") + 1
    first = list(itertools.islice(_values(name, text, notes=True), 1000)) if lines > 1000 else []
    if not first or not all(isinstance(record, dict) for record in first):
        return None
    # Left to itself, Arrow would turn text into dates, and take any number of columns.
    kinds: dict[str, type] = dict.fromkeys(first[0], str)
    kinds |= {k: type(v) for one in first for k, v in one.items() if v is not None}
    check_shape(name, lines, len(kinds))
    try:
        schema = pa.schema({key: _TYPES[kind] for key, kind in kinds.items()})
        options = pyarrow.json.ParseOptions(schema, unexpected_field_behavior="error")
        table = pyarrow.json.read_json(pa.BufferReader(text.encode()), parse_options=options)
        table.validate(full=True)
    except KeyError, ValueError, pa.ArrowException:
        return None
    if any(pc.any(pc.is_nan(one)).as_py() for one in table if one.type == pa.float64()):
        return None
    return dict(zip(kinds, map(cells.text_array, table), strict=True))


def _any_values(name: str, text: str, expect: Collection[str], notes: bool) -> dict[str, pa.Array]:
    records: list[dict[str, Any]] = []
    keys: dict[str, Any] = {}
    results, lists = [], 0
    for value in _values(name, text, notes):
        found = _records(name, value, expect)
        lists += bool(found) and found[0] is not value
        for record in found:
            keys.update(record)
            records.append(record)
            results.append(lists)
    if not keys:
        raise NotATableError(f"{name} holds no records.")
    check_shape(name, len(records), len(keys))
    try:
        "".join(keys).encode()
        values = (pd.Series([one.get(key) for one in records], dtype=object) for key in keys)
        columns = dict(zip(keys, map(cells.text_array, values), strict=True))
    except UnicodeError, RecursionError:
        raise InputError(f"{name} has a name or value that is not valid text.") from None
    if lists > 1:
        columns.setdefault(RESULT_COLUMN, cells.text_array(pd.Series(results)))
    return columns


def _values(name: str, text: str, notes: bool) -> Iterator[Any]:
    end = 0
    while found := _NEXT.search(text, end):
        start = found.start()
        if text[start] not in "[{" and (notes or text.startswith("```", start)):
            end = next(_NOTE.finditer(text, start)).end()
            continue
        try:
            value, end = _DECODER.raw_decode(text, start)
        except RecursionError:
            raise LimitError(f"{name} nests its JSON too deeply.") from None
        except ValueError as error:
            raise InputError(f"{name} is not valid JSON: {error}.") from None
        yield value


def _records(name: str, value: Any, expect: Collection[str]) -> list[dict[str, Any]]:
    """The rows in one value: a record, a list of them, a wrapped list, or whole columns."""
    if isinstance(value, dict):
        if not cells.has_nested(value.values()):
            return [value]
        return _unwrap(name, value, expect)
    if isinstance(value, list) and all(isinstance(one, dict) for one in value):
        return value
    raise NotATableError(f'{name} is not a table: it must hold records like {{"column": value}}.')


def _unwrap(name: str, value: dict[str, Any], expect: Collection[str]) -> list[dict[str, Any]]:
    inner = list(value.values())
    tables = [one for one in inner if isinstance(one, list) and one and isinstance(one[0], dict)]
    if expect and len(tables) > 1:
        tables = [one for one in tables if any(cells.column_key(key) in expect for key in one[0])]
    plain = {key: one for key, one in value.items() if not isinstance(one, list | dict)}
    if len(tables) == 1 and sum(cells.column_key(key) in expect for key in plain) < 3:
        return [plain | record for record in _records(name, tables[0], expect)]
    if all(isinstance(one, list) and len(one) == len(inner[0]) for one in inner):
        return [dict(zip(value, row, strict=True)) for row in zip(*inner, strict=True)]
    if all(isinstance(one, dict) and one.keys() == inner[0].keys() for one in inner):
        return [{key: value[key][row] for key in value} for row in inner[0]]  # pandas' default
    return [value]
