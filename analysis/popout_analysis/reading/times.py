"""Response times. Their unit comes from a name, the format or the user, never the values."""

import numpy as np
from numpy.typing import NDArray

from popout_analysis.reading.header import Aliases
from popout_analysis.reading.sheet import Sheet
from popout_stimuli.errors import InputError
from popout_stimuli.tables import column_key

_WORDS = ("rt", "response_time", "reaction_time", "search_time")
_UNITS = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), "s"),
    **dict.fromkeys(("ms", "msec", "msecs", "milliseconds"), "ms"),
}
TIME_COLUMNS: Aliases = {
    **{
        f"rt_{unit}": tuple(f"{w}_{end}" for w in _WORDS for end in _UNITS if _UNITS[end] == unit)
        for unit in ("s", "ms")
    },
    "rt": _WORDS,
}


def time_column(sheet: Sheet) -> str | None:
    """Which of `rt_s`, `rt_ms` and `rt` to read: a mapped one before any other."""
    mapped = [column for column in TIME_COLUMNS if column in sheet.options.mapping()]
    return next(iter(mapped or filter(sheet.has, TIME_COLUMNS)), None)


def time_unit(sheet: Sheet, column: str) -> str | None:
    """The unit of that column, or None if nothing tells."""
    label = sheet.require(column)
    named = _UNITS.get(column_key(label).rpartition("_")[2])
    stated = _UNITS.get(column.rpartition("_")[2])
    claims = {unit for unit in (named, stated, sheet.options.rt_unit) if unit}
    if len(claims) > 1:
        raise InputError(
            f'{sheet.name}: the column "{label}" is said to be both in seconds and in '
            "milliseconds. Make its name, --column and --rt-unit agree."
        )
    if claims:
        return claims.pop()
    if sheet.tool == "PsychoPy":  # only its own columns: the experimenter's may be in any unit
        return "s" if label.endswith((".rt", ".time")) else None
    return {"jsPsych": "ms", "model-vs-human": "s"}.get(sheet.tool or "")


def seconds(sheet: Sheet, column: str) -> NDArray[np.float64]:
    """The column in seconds, with NaN where there is no time."""
    unit = time_unit(sheet, column)
    if unit is None:
        raise InputError(
            f'{sheet.name}: the column "{sheet.require(column)}" could be in seconds or in '
            "milliseconds. Call it rt_s or rt_ms, or give --rt-unit s or --rt-unit ms."
        )
    values = sheet.numbers(column, unit)
    sheet.refuse(values < 0, column, "is negative. Correct it, or leave it empty for no answer.")
    return values / 1000 if unit == "ms" else values
