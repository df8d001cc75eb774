"""A form must not undo what someone else saved while it stood open.

It carries a short hash of each value that it showed, so the server can tell who changed what.
"""

import hashlib
from collections.abc import Iterator, Mapping
from copy import deepcopy
from functools import reduce
from operator import getitem
from typing import Any
from urllib.parse import parse_qsl, urlencode

import orjson
from starlette.datastructures import FormData

from popout.errors import ConflictError
from popout_stimuli.errors import FieldError

Values = Mapping[str, Any]

_NAMED_ROWS = ("questions", "factors")
"""Lists whose rows are told apart by name, so that two people can each add or change their own."""


class StaleError(FieldError, ConflictError):
    """`values` are for the form: the other person's changes, and over them what was typed."""

    def __init__(self, fields: Mapping[str, str], values: dict[str, Any], shown: str) -> None:
        super().__init__(fields)
        self.values, self.shown = values, shown


def marks(saved: Values) -> str:
    """For the form's hidden field, `shown`."""
    whole = {".".join(path): value for path, value in _leaves(saved)}
    rows = {key: row for name in _NAMED_ROWS for key, row in _rows(name, whole.get(name)).items()}
    return urlencode({name: _mark(value) for name, value in (whole | rows).items()})


def check_fresh(posted: FormData, saved: Values, typed: Values) -> None:
    """Refuse checked values that would replace a newer one. Lock what holds `saved` first."""
    if not posted.get("shown"):
        return
    shown, nothing = dict(parse_qsl(str(posted["shown"]))), _mark(None)
    mine, values, faults = dict(_leaves(typed)), deepcopy(dict(typed)), {}
    for path, theirs in _leaves(saved):
        name = ".".join(path)
        before, after = shown.get(name, nothing), _mark(mine.get(path, theirs))
        if _mark(theirs) in (before, after):
            continue
        if after == before:
            reduce(getitem, path[:-1], values)[path[-1]] = theirs
            faults[name] = "This has been changed, and now shows the newer value."
        elif name in _NAMED_ROWS:
            values[name], faults[name] = _merged_rows(name, shown, theirs, mine[path])
        else:
            faults[name] = f"This has been changed to {_quoted(theirs)}. Saving replaces that."
    if faults:
        summary = (
            "Nothing was saved, because someone saved changes while you had this page open. "
            "What you typed is still here. Look over the changes, and save again."
        )
        raise StaleError({"": summary, **faults}, values, marks(saved))


def to_show(posted: FormData, values: Values, error: Exception) -> tuple[Values, str]:
    """What a refused form holds, and its `shown`. That moves on only once the news is told."""
    if isinstance(error, StaleError):
        return error.values, error.shown
    return values, str(posted.get("shown", ""))


def _rows(name: str, rows: list[Values] | None) -> dict[str, Values]:
    return {f"{name}:{row['name']}": row for row in rows or ()}


def _merged_rows(
    name: str, shown: Mapping[str, str], saved: list[Values], typed: list[Values]
) -> tuple[list[Values], str]:
    """What was typed, with the rows that only the other person added, changed or removed."""
    theirs, mine = _rows(name, saved), _rows(name, typed)
    rows, news = [], "This has been changed, and now shows both people's changes."
    for key, row in (mine | theirs).items():
        before, their, my = shown.get(key, _mark(None)), theirs.get(key), mine.get(key)
        if _mark(my) != before and _mark(their) not in (before, _mark(my)):
            news += f' You both changed "{row["name"]}". Saving replaces their change to it.'
        rows.append(their if _mark(my) == before else my)
    # A name typed twice is a slip to be told of, and neither of its rows may vanish meanwhile.
    repeats = [row for row in typed if row is not mine[f"{name}:{row['name']}"]]
    return [*filter(None, rows), *repeats], news


def _leaves(values: Values, *path: str) -> Iterator[tuple[tuple[str, ...], Any]]:
    for key, value in values.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, *path, key)
        else:
            yield (*path, key), value


def _mark(value: Any) -> str:
    plain = float(value) if type(value) is int else value
    return hashlib.sha256(orjson.dumps(plain)).hexdigest()[:12]


def _quoted(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, list):
        rows = (next(iter(row.values()), "") if isinstance(row, dict) else row for row in value[:9])
        value = ", ".join(map(str, rows))
    text = f"{value:g}" if isinstance(value, float) else str("" if value is None else value)
    return f'"{text[:200]}{"…" if len(text) > 200 else ""}"' if text else "nothing"
