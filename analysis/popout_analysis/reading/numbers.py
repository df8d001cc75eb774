"""Numbers as they are typed in any country, and never a guess where two readings are possible."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from popout_stimuli.tables.cells import NUMBER

# How R, pandas, PsychoPy, JavaScript, SPSS and BIDS write that there is no value.
MISSING = ("", "na", "n/a", "nan", "none", "null", "undefined", "[]", "--", ".")

_GROUPED = r"^[+-]?[1-9]\d{0,2}(%s\d{3})+%s$"


class CellError(ValueError):
    """The cell at `position` is no number, or could be two; the message says which."""

    def __init__(self, position: int, reason: str) -> None:
        super().__init__(reason)
        self.position = position


def parse_numbers(
    cells: "pd.Series[str]", decimal: str | None, unit: str | None = None
) -> NDArray[np.float64]:
    """Finite floats, and NaN where a value is missing. Cells may repeat the column's `unit`."""
    text = pa.array(cells)
    values = None if decimal == "comma" else _plain(text)
    if values is None:
        text = _tidy(text, unit)
    mark = decimal or _decimal_mark(text, unit, plain=values is not None)
    if values is None:
        text = _with_point(text, mark)
        valid = pc.match_substring_regex(text, f"^({NUMBER})?$")
        _refuse(pc.invert(valid), "is not a number. Correct it, or leave the cell empty.")
        values = _plain(text)
    assert values is not None
    _refuse(pa.array(np.isinf(values)), "is not a finite number.")
    return values


def _plain(text: Any) -> NDArray[np.float64] | None:
    try:
        numbers = pc.cast(pc.if_else(pc.equal(text, ""), None, text), pa.float64())
    except pa.ArrowInvalid:
        return None
    return np.array(numbers.to_numpy(zero_copy_only=False), dtype=np.float64)


def _tidy(text: Any, unit: str | None) -> Any:
    text = pc.utf8_lower(pc.utf8_normalize(text, "NFKC"))  # full-width digits, no-break spaces
    text = pc.if_else(pc.is_in(text, pa.array(MISSING)), "", text)
    for pattern, replacement in (
        ("−", "-"),
        (r"^\[([^,]*)\]$", r"\1"),  # PsychoPy lists the times of all keys; one is no ambiguity
        (rf"(\d) ?{unit or ''}$", r"\1"),
        (r"^([+-]?\d{1,3})[ '’](\d{3})\b", r"\1\2"),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text


def _decimal_mark(text: Any, unit: str | None, *, plain: bool) -> str:
    """The mark that the column's own values prove. 1,234 proves nothing, but 0,5 and 1,2345 do."""
    if plain and unit != "ms":
        return "point"
    proof, doubt = {}, {}
    for name, mark in (("point", r"\."), ("comma", ",")):
        doubt[name] = pc.match_substring_regex(text, _GROUPED % (mark, ""))
        last = pc.match_substring_regex(text, rf"^[+-]?[\d.,]*{mark}\d+(e[+-]?\d+)?$")
        proof[name] = pc.and_not(last, doubt[name])
    if pc.any(proof["point"]).as_py():
        return "point"
    if pc.any(proof["comma"]).as_py():
        return "comma"
    # 1.234 s is what it seems, but 1.234 ms may well be a German 1234.
    doubtful = pc.or_(doubt["comma"], doubt["point"]) if unit == "ms" else doubt["comma"]
    _refuse(
        doubtful,
        "could have a decimal mark or a thousands separator. "
        "Say which mark is the decimal one: --decimal point, or --decimal comma.",
    )
    return "point"


def _with_point(text: Any, mark: str) -> Any:
    group, point = (".", ",") if mark == "comma" else (",", ".")
    grouped = pc.match_substring_regex(text, _GROUPED % (f"[{group}]", rf"([{point}]\d*)?"))
    _refuse(
        pc.and_not(pc.match_substring_regex(text, rf"^[+-]?\d*[{group}]\d+$"), grouped),
        f"is written unlike the other numbers, whose decimal mark is a {mark}.",
    )
    text = pc.if_else(grouped, pc.replace_substring(text, group, ""), text)
    return pc.replace_substring(text, point, ".")


def _refuse(bad: Any, reason: str) -> None:
    position = pc.index(bad, True).as_py()
    if position >= 0:
        raise CellError(position, reason)
