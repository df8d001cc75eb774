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


class MarkChangedError(Exception):
    """These cells prove a decimal mark that earlier ones were not read with. Start again."""


class NumberReader:
    """Reads one column, block after block. Its cells may repeat the column's `unit`.

    `mark` is the decimal mark, once it is stated or proved. 1,234 proves nothing, but 0,5 and
    1,2345 do. Where a column proves both marks it is a point, and the commas are errors.
    """

    def __init__(self, decimal: str | None, unit: str | None) -> None:
        self.mark = decimal
        self._stated, self._unit = decimal is not None, unit
        self._used: str | None = None

    def read(self, cells: "pd.Series[str]") -> tuple[NDArray[np.float64], CellError | None]:
        """Finite floats, with NaN for missing ones, and the error if no mark is ever proved."""
        text = pa.array(cells)
        values = _plain(text)
        if values is None:
            text = _tidy(text, self._unit)
        doubt = None if self._stated or self.mark == "point" else self._weigh(text)
        mark = self.mark or "point"
        used, self._used = self._used, mark
        if used not in (None, mark):
            raise MarkChangedError
        if values is None or mark == "comma":
            text = _with_point(text if values is None else _tidy(text, self._unit), mark)
            valid = pc.match_substring_regex(text, f"^({NUMBER})?$")
            _refuse(pc.invert(valid), "is not a number. Correct it, or leave the cell empty.")
            values = _plain(text)
        assert values is not None
        _refuse(pa.array(np.isinf(values)), "is not a finite number.")
        return values, doubt

    def _weigh(self, text: Any) -> CellError | None:
        """Take any proof of the mark from these cells; failing that, find one that needs it."""
        for name, mark in (("point", "."), ("comma", ",")):
            # The first few cells usually settle it.
            if self.mark == name or _proves(text[:100], mark) or _proves(text, mark):
                self.mark = name
                return None
        # 1.234 s is what it seems, but 1.234 ms may well be a German 1234.
        marks = "[.,]" if self._unit == "ms" else ","
        return _first(
            pc.match_substring_regex(text, _GROUPED % (marks, "")),
            "could have a decimal mark or a thousands separator. "
            "Say which mark is the decimal one: --decimal point, or --decimal comma.",
        )


def parse_numbers(
    cells: "pd.Series[str]", decimal: str | None, unit: str | None = None
) -> NDArray[np.float64]:
    """A whole column as finite floats, with NaN where a value is missing."""
    values, doubt = NumberReader(decimal, unit).read(cells)
    if doubt:
        raise doubt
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


def _proves(text: Any, mark: str) -> bool:
    text = text.filter(pc.match_substring(text, mark))
    last = pc.match_substring_regex(text, rf"^[+-]?[\d.,]*[{mark}]\d+(e[+-]?\d+)?$")
    grouped = pc.match_substring_regex(text, _GROUPED % (f"[{mark}]", ""))
    return bool(pc.any(pc.and_not(last, grouped)).as_py())


def _with_point(text: Any, mark: str) -> Any:
    group, point = (".", ",") if mark == "comma" else (",", ".")
    grouped = pc.match_substring_regex(text, _GROUPED % (f"[{group}]", rf"([{point}]\d*)?"))
    _refuse(
        pc.and_not(pc.match_substring_regex(text, rf"^[+-]?\d*[{group}]\d+$"), grouped),
        f"is written unlike the other numbers, whose decimal mark is a {mark}.",
    )
    text = pc.if_else(grouped, pc.replace_substring(text, group, ""), text)
    return pc.replace_substring(text, point, ".")


def _first(bad: Any, reason: str) -> CellError | None:
    position = pc.index(bad, True).as_py()
    return CellError(position, reason) if position >= 0 else None


def _refuse(bad: Any, reason: str) -> None:
    if error := _first(bad, reason):
        raise error
