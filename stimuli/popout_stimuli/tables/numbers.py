"""Numbers as they are typed in any country, and never a guess where two readings are possible."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from popout_stimuli.mentions import mention
from popout_stimuli.tables.cells import NUMBER

# How R, pandas, PsychoPy, JavaScript, SPSS, Excel and BIDS write that there is no value.
MISSING = ("", "na", "n/a", "nan", "none", "null", "undefined", "[]", "--", ".", "#null!", "#n/a")
_GROUPED = r"^[+-]?[1-9]\d{0,2}(%s\d{3})+%s$"


class CellError(ValueError):
    """The cell at `position` is no number, or could be two; the message says which."""

    def __init__(self, position: int, reason: str) -> None:
        super().__init__(reason)
        self.position = position


def parse_numbers(
    cells: pd.Series[str], decimal: str | None, unit: str | None = None
) -> NDArray[np.float64]:
    """A column as finite floats, with NaN where a value is missing. Cells may repeat the `unit`."""
    text = pa.array(cells)
    values = _floats(text)
    if values is None or (decimal or _decimal_mark(text, unit)) == "comma":
        values = _floats(plain_numbers(text, decimal, unit))
    assert values is not None
    _refuse(pa.array(np.isinf(values)), "is not a finite number.")
    return values


def plain_numbers(text: Any, decimal: str | None = None, unit: str | None = None) -> Any:
    """Arrow text with a decimal point, and no separators of thousands."""
    text = pc.utf8_lower(pc.utf8_normalize(text, "NFKC"))  # full-width digits, no-break spaces
    text = pc.if_else(pc.is_in(text, pa.array(MISSING)), "", text)
    for pattern, replacement in (
        ("−", "-"),
        (r"^\[([^,]*)\]$", r"\1"),  # PsychoPy lists the times of all keys; one is no ambiguity
        (rf"(\d) ?{unit or ''}$", r"\1"),
        (r"^([+-]?\d{1,3})[ '’](\d{3})\b", r"\1\2"),
    ):
        text = pc.replace_substring_regex(text, pattern, replacement)
    mark = decimal or _decimal_mark(text, unit)
    group, point = (".", ",") if mark == "comma" else (",", ".")
    grouped = pc.match_substring_regex(text, _GROUPED % (f"[{group}]", rf"([{point}]\d*)?"))
    _refuse(
        pc.and_not(pc.match_substring_regex(text, rf"^[+-]?\d*[{group}]\d+$"), grouped),
        f"is written unlike the other numbers, whose decimal mark is a {mark}.",
    )
    text = pc.if_else(grouped, pc.replace_substring(text, group, ""), text)
    text = pc.replace_substring(text, point, ".")
    valid = pc.match_substring_regex(text, f"^({NUMBER})?$")
    _refuse(pc.invert(valid), "is not a number. Correct it, or leave the cell empty.")
    return text


def _decimal_mark(text: Any, unit: str | None) -> str:
    """1,234 proves nothing, but 0,5 and 1,2345 do. Where both marks are proved, it is a point."""
    for name, mark in (("point", "."), ("comma", ",")):
        for some in (text[:100], text):  # the first few cells usually settle it
            marked = some.filter(pc.match_substring(some, mark))
            last = pc.match_substring_regex(marked, rf"^[+-]?[\d.,]*[{mark}]\d+(e[+-]?\d+)?$")
            grouped = pc.match_substring_regex(marked, _GROUPED % (f"[{mark}]", ""))
            if pc.any(pc.and_not(last, grouped)).as_py():
                return name
    # 1.234 s is what it seems, but 1.234 ms may well be a German 1234.
    _refuse(
        pc.match_substring_regex(text, _GROUPED % ("[.,]" if unit == "ms" else ",", "")),
        "could have a decimal mark or a thousands separator. "
        f"Say which is the decimal mark, with {mention('decimal', 'point')} or "
        f"{mention('decimal', 'comma')}.",
    )
    return "point"


def _floats(text: Any) -> NDArray[np.float64] | None:
    try:
        numbers = pc.cast(pc.if_else(pc.equal(text, ""), None, text), pa.float64())
    except pa.ArrowInvalid:
        return None
    return np.array(numbers.to_numpy(zero_copy_only=False), dtype=np.float64)


def _refuse(bad: Any, reason: str) -> None:
    if (position := pc.index(bad, True).as_py()) >= 0:
        raise CellError(position, reason)
