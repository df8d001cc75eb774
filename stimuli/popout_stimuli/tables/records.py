"""JSON and JSON Lines, and JATOS's results: one JSON value for each session, with notes between."""

import json
import re
from collections.abc import Collection, Iterator
from typing import Any

import pandas as pd
import pyarrow as pa

from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.tables import cells
from popout_stimuli.tables.sources import NotATableError, check_shape

# The column that tells apart the lists of a file that has several, numbered from 1.
RESULT_COLUMN = "result_number"

_BATCH = 10_000
_NEXT = re.compile(r"[^\s,]")
_NOTE = re.compile(r"[^\r\n]*")


def looks_like_json(text: str) -> bool:
    """Whether one of the first lines opens a JSON record, or a list of them."""
    return re.search(r'^\s*(\[\s*)?\{\s*"', text[:10_000], re.MULTILINE) is not None


def read_records(name: str, text: str, expect: Collection[str], *, notes: bool) -> pd.DataFrame:
    """One row for each record. With `notes`, lines of plain text may stand between values."""
    columns = _Columns(name)
    results: list[int] = []
    lists = 0
    for value in _values(name, text, notes):
        records = _records(name, value, expect)
        lists += bool(records) and records[0] is not value
        results += [lists] * len(records)
        for record in records:
            columns.add(record)
    arrays = columns.finish()
    if not arrays:
        raise NotATableError(f"{name} holds no records.")
    if lists > 1:
        arrays.setdefault(RESULT_COLUMN, cells.text_array(pa.array(results)))
    index = cells.row_index(1, len(results), "record")
    return cells.assemble(name, list(arrays), list(arrays.values()), index, expect)


def _values(name: str, text: str, notes: bool) -> Iterator[Any]:
    decoder = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else word)
    end = 0
    while found := _NEXT.search(text, end):
        start = found.start()
        is_note = text.startswith("```", start) or (notes and text[start] not in "[{")
        if is_note and (line := _NOTE.match(text, start)):
            # JATOS appends results without a line break, so a list may follow on the same line.
            glued = line.group().find('[{"')
            end = line.end() if glued < 0 else start + glued
            continue
        try:
            value, end = decoder.raw_decode(text, start)
        except RecursionError:
            raise LimitError(f"{name} nests its JSON too deeply.") from None
        except ValueError as error:
            raise InputError(f"{name} is not valid JSON: {error}.") from None
        yield value


def _records(name: str, value: Any, expect: Collection[str]) -> list[dict[str, Any]]:
    """The rows in one value: a record, a list of them, a wrapped list, or whole columns."""
    if isinstance(value, dict):
        if not any(isinstance(inner, list | dict) for inner in value.values()):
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


class _Columns:
    """Gathers records into Arrow text, a batch at a time, whatever keys each one has."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._waiting: list[dict[str, Any]] = []
        self._chunks: dict[str, list[Any]] = {}
        self._count = 0

    def add(self, record: dict[str, Any]) -> None:
        self._waiting.append(record)
        if len(self._waiting) == _BATCH:
            self._flush()

    def finish(self) -> dict[str, Any]:
        self._flush()
        return {key: pa.chunked_array(chunks) for key, chunks in self._chunks.items()}

    def _flush(self) -> None:
        batch, self._waiting = self._waiting, []
        keys = dict.fromkeys([*self._chunks, *(key for record in batch for key in record)])
        check_shape(self._name, self._count + len(batch), len(keys))
        for key in keys:
            if key not in self._chunks:
                self._chunks[key] = [pa.repeat(pa.scalar("", pa.large_string()), self._count)]
            try:
                values = pd.Series([record.get(key) for record in batch], dtype=object)
                self._chunks[key].append(cells.text_array(values))
            except (UnicodeError, RecursionError):
                raise InputError(f"{self._name}: column {key!a} is not valid text.") from None
        self._count += len(batch)
