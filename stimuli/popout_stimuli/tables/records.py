"""JSON and JSON Lines, and JATOS's results: one JSON value for each session, with notes between."""

import json
import re
from collections.abc import Collection, Generator, Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json

from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.tables import cells
from popout_stimuli.tables.sources import NotATableError, OpenFile, check_shape
from popout_stimuli.tables.spool import Spool, Spooled
from popout_stimuli.tables.text import passages

# The column that tells apart the lists of a file that has several, numbered from 1.
RESULT_COLUMN = "result_number"

BLOCK_CELLS = 200_000
_NEXT = re.compile(r"[^\s,]")
_NOTE = re.compile(r"[^\r\n]*")
_NESTED = frozenset({list, dict})
_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
_DECODER = json.JSONDecoder(parse_constant=lambda word: None if word == "NaN" else word)


def looks_like_json(text: str) -> bool:
    """Whether one of the first lines opens a JSON record, or a list of them."""
    return re.search(r'^\s*(\[\s*)?\{\s*"', text[:10_000], re.MULTILINE) is not None


def read_records(file: OpenFile, expect: Collection[str], *, notes: bool) -> cells.Blocks:
    """One row for each record. With `notes`, lines of plain text may stand between values."""
    table = _Table(file.name, expect)
    for value in _values(file, notes):
        if isinstance(value, pa.Table):
            table.add_columns(value)
            continue
        records = _records(file.name, value, expect)
        table.lists += bool(records) and records[0] is not value
        for record in records:
            table.add(record)
    table.put_away()
    if not table.keys:
        raise NotATableError(f"{file.name} holds no records.")
    return table.blocks


def _values(file: OpenFile, notes: bool) -> Iterator[Any]:
    """Each value in turn, or a passage's as one table. Only an unfinished value is carried on."""
    rest, text, line = passages(file), "", 1
    # Doubling the text of an unfinished value keeps the time spent on trying it again linear.
    while (more := _at_least(rest, len(text))) or text:
        if not text and (even := _even_records(more)) is not None:
            yield even
            line += more.count("\n")
            continue
        text += more
        try:
            done = yield from _values_in(text, notes, may_go_on=bool(more))
        except RecursionError:
            raise LimitError(f"{file.name} nests its JSON too deeply.") from None
        except json.JSONDecodeError as error:
            place = f"line {line + error.lineno - 1} column {error.colno}"
            raise InputError(f"{file.name} is not valid JSON: {error.msg}: {place}.") from None
        except ValueError as error:  # a number of thousands of digits
            raise InputError(f"{file.name} is not valid JSON: {error}.") from None
        line, text = line + text.count("\n", 0, done), text[done:]


def _even_records(passage: str) -> pa.Table | None:
    """Flat records with the keys and types of the first, several times faster; else None."""
    try:
        first, _ = _DECODER.raw_decode(passage[:100_000])
        if not (
            isinstance(first, dict) and first and _NESTED.isdisjoint(map(type, first.values()))
        ):
            return None
        schema = pa.schema({key: _TYPES.get(type(one), pa.null()) for key, one in first.items()})
        data = passage.encode()
        table = pyarrow.json.read_json(
            pa.BufferReader(data),
            pyarrow.json.ReadOptions(use_threads=False, block_size=len(data) + 1),
            pyarrow.json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="error"),
        )
        table.validate(full=True)
    except (ValueError, RecursionError, pa.ArrowException):
        return None
    # NaN is no value here, and each record must have had a line to itself.
    floats = (column for column in table.columns if column.type == pa.float64())
    odd = any(pc.any(pc.invert(pc.is_finite(column))).as_py() for column in floats)
    return None if odd or len(table) != passage.count("\n{") + 1 else table


def _at_least(rest: Iterator[str], length: int) -> str:
    taken = []
    for passage in rest:
        taken.append(passage)
        if (length := length - len(passage)) <= 0:
            break
    return "".join(taken)


def _values_in(text: str, notes: bool, *, may_go_on: bool) -> Generator[Any, None, int]:
    """The finished values, and then where the one that is not finished starts."""
    end = 0
    while found := _NEXT.search(text, end):
        start = found.start()
        is_note = text[start] not in "[{" and (notes or text.startswith("```", start))
        if is_note and (line := _NOTE.match(text, start)):
            # JATOS appends results without a line break, so a list may follow on the same line.
            glued = line.group().find('[{"')
            end = line.end() if glued < 0 else start + glued
            continue
        try:
            value, end = _DECODER.raw_decode(text, start)
        except json.JSONDecodeError as error:
            if may_go_on and error.pos == len(text):
                return start
            raise
        yield value
    return len(text)


def _records(name: str, value: Any, expect: Collection[str]) -> list[dict[str, Any]]:
    """The rows in one value: a record, a list of them, a wrapped list, or whole columns."""
    if isinstance(value, dict):
        if _NESTED.isdisjoint(map(type, value.values())):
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


class _Table:
    """Gathers records into blocks of text, which wait in a spool: the last may bring a new key."""

    def __init__(self, name: str, expect: Collection[str]) -> None:
        self.keys: dict[str, Any] = {}
        self.lists = 0
        self._name, self._expect = name, expect
        self._waiting: list[dict[str, Any]] = []
        self._results: list[int] = []
        self._spool = Spool()
        self._spooled: list[tuple[Spooled, pd.Index]] = []
        self._count = 0

    def add(self, record: dict[str, Any]) -> None:
        self.keys.update(record)
        self._waiting.append(record)
        self._results.append(self.lists)
        if len(self._waiting) * (len(self.keys) or 1) >= BLOCK_CELLS:
            self.put_away()

    def add_columns(self, table: pa.Table) -> None:
        self.put_away()
        self.keys.update(dict.fromkeys(table.column_names))
        absent = dict.fromkeys(self.keys, pa.nulls(len(table)))
        given = dict(zip(table.column_names, table.columns, strict=True))
        self._spool_block((absent | given).values(), [self.lists] * len(table))

    def put_away(self) -> None:
        batch, results = self._waiting, self._results
        self._waiting, self._results = [], []
        columns = (pd.Series([one.get(key) for one in batch], dtype=object) for key in self.keys)
        if batch:
            self._spool_block(columns, results)

    def _spool_block(self, values: Iterable[Any], results: list[int]) -> None:
        """`values` has a column for each key so far."""
        check_shape(self._name, self._count + len(results), len(self.keys))
        columns = {0: pd.array(cells.text_array(pa.array(np.array(results))), dtype="str")}
        for key, column in zip(self.keys, values, strict=True):
            try:
                key.encode()
                columns[len(columns)] = pd.array(cells.text_array(column), dtype="str")
            except (UnicodeError, RecursionError):
                raise InputError(f"{self._name}: column {key!a} is not valid text.") from None
        index = cells.row_index(self._count + 1, len(results), "record")
        self._spooled.append((self._spool.put(pd.DataFrame(columns)), index))
        self._count += len(results)

    def blocks(self) -> Iterator[pd.DataFrame]:
        for take, index in self._spooled:
            results, *known = (pa.array(column) for _, column in take().items())
            blank = pa.repeat(pa.scalar("", pa.large_string()), len(index))
            columns = dict.fromkeys(self.keys, blank) | dict(zip(self.keys, known, strict=False))
            if self.lists > 1:
                columns.setdefault(RESULT_COLUMN, results)
            arrays = list(columns.values())
            yield cells.assemble(self._name, list(columns), arrays, index, self._expect)
