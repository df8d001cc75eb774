"""Response times. Their unit comes from a name, the tool or the user, never the values."""

from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from popout_analysis.reading.header import Aliases
from popout_analysis.reading.sheet import Sheet
from popout_stimuli.errors import InputError
from popout_stimuli.mentions import mention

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
    """Which of `rt_s`, `rt_ms` and `rt` to read: a mapped one, a named one, or the tool's only."""
    mapped = [column for column in TIME_COLUMNS if column in sheet.mapping]
    if column := next(iter(mapped or filter(sheet.has, TIME_COLUMNS)), None):
        return column
    if len(own := tool_times(sheet)) == 1:
        sheet.mapping["rt"] = own[0]
        return "rt"
    return None


def tool_times(sheet: Sheet) -> list[str]:
    """The labels of the response times that the tool wrote for these rows."""
    return list(filter(sheet.has_values, sheet.matching(sheet.tool.times)))


def time_unit(sheet: Sheet, column: str) -> str | None:
    """The unit of that column, or None if nothing tells."""
    label = sheet.require(column)
    named, stated = (_UNITS.get(key.rpartition("_")[2]) for key in (sheet.keys[label], column))
    claims = {unit for unit in (named, stated, sheet.options.rt_unit) if unit}
    if len(claims) > 1:
        raise InputError(
            f'{sheet.name}: the column "{label}" is said to be both in seconds and in '
            f"milliseconds. Make its name agree with {mention('columns')} and {mention('rt_unit')}."
        )
    if claims:
        return claims.pop()
    # Only the tool's own columns: the experimenter's may be in any unit.
    return sheet.tool.unit if label in sheet.matching(sheet.tool.times or ".*") else None


def seconds(sheet: Sheet, column: str) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """The column in seconds, with NaN for no time; and the rows that the tool calls time-outs."""
    unit = time_unit(sheet, column)
    if unit is None:
        raise InputError(
            f'{sheet.name}: the column "{sheet.require(column)}" could be in seconds or in '
            f"milliseconds. Call it rt_s or rt_ms, or use {mention('rt_unit', 's')} or "
            f"{mention('rt_unit', 'ms')}."
        )
    values = sheet.numbers(column, unit)
    timed_out = sheet.timed_out() | (values == sheet.tool.no_time)
    if response := sheet.partner(sheet.require(column), sheet.tool.response):
        timed_out |= sheet.cells(response) == "None"
    values = np.where(timed_out, np.nan, values)
    sheet.refuse(values < 0, column, "is negative. Correct it, or leave it empty for no answer.")
    return values / 1000 if unit == "ms" else values, timed_out


def optional_seconds(sheet: Sheet) -> NDArray[np.float64]:
    """Times that no statistic needs, so that an unknown unit is no reason to refuse the file."""
    named = any(one in sheet.mapping or sheet.has(one) for one in TIME_COLUMNS)
    column = time_column(sheet)
    if column and time_unit(sheet, column):
        # The tool's only column of times may hold something else, such as a mouse's path.
        with suppress(*() if named else (InputError,)):
            return seconds(sheet, column)[0]
    elif column:
        sheet.warnings.append(
            f'The column "{sheet.require(column)}" was not read, as its unit is unknown. '
            f"Call it rt_s or rt_ms, or use {mention('rt_unit')}."
        )
    return np.full(len(sheet.table), np.nan)
