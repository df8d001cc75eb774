"""Writing CSV in which no cell is a spreadsheet formula."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from popout_stimuli.tables import cells

# Text that begins with apostrophes of its own is guarded too, so that reading can undo it exactly.
_FORMULA = r"['\s]*[=+\-@]"


def csv_bytes(
    frame: pd.DataFrame, *, header: bool = True, separator: str = ",", missing: str = ""
) -> bytes:
    """A table as UTF-8 CSV, without its index, and with every digit of its numbers.

    Text that a spreadsheet would run gets an apostrophe in front, which `read_csv` takes off.
    """
    lines = b""
    if header:
        names = _field(pd.Series(list(map(str, frame.columns)), dtype="str"), missing)
        lines = separator.join(names.to_pylist()).encode() + b"\n"
    return lines if frame.empty else lines + csv_runs(frame, [0], separator, missing)[0]


def csv_runs(
    frame: pd.DataFrame, starts: Sequence[int], separator: str = ",", missing: str = ""
) -> list[bytes]:
    """The same without a header, cut before each of the rows `starts`, of which the first is 0."""
    fields = [_field(column, missing) for _, column in frame.items()]
    return line_runs(fields, separator, "\n", starts)


def line_runs(
    fields: Sequence[pa.Array], separator: str, ending: str, starts: Sequence[int]
) -> list[bytes]:
    """Lines put together from columns of text, and cut before each of the rows `starts`."""
    last = pc.binary_join_element_wise(fields[-1], _text(ending), _text(""))
    lines = pc.binary_join_element_wise(*fields[:-1], last, _text(separator))
    _, offsets, data = lines.buffers()
    cuts = np.frombuffer(offsets, np.int64)[[*starts, len(lines)]].tolist()
    return [data[start:end].to_pybytes() for start, end in itertools.pairwise(cuts)]


def unguard(text: Any) -> Any:
    """Arrow text without the apostrophes that `csv_bytes` put in."""
    return pc.replace_substring_regex(text, f"^'({_FORMULA})", r"\1")


def _field(column: pd.Series[Any], missing: str) -> pa.Array:
    if isinstance(column.dtype, pd.CategoricalDtype):
        names = _quote(_guard(cells.text_array(column.cat.categories.to_series())))
        codes = column.cat.codes.to_numpy()
        text = names.take(pa.array(codes, mask=codes < 0)).fill_null("")
    elif pd.api.types.is_numeric_dtype(column):
        text = cells.text_array(column)
    else:
        encoded = cells.text_array(column).dictionary_encode()
        text = _quote(_guard(encoded.dictionary))
        if len(text) < len(encoded):
            text = text.take(encoded.indices)
    return pc.if_else(pc.equal(text, ""), _text(missing), text) if missing else text


def _guard(text: pa.Array) -> pa.Array:
    formulas = pc.match_substring_regex(text, f"^{_FORMULA}")
    if not formulas.true_count:
        return text
    formulas = pc.and_not(formulas, pc.match_substring_regex(text, f"^{cells.NUMBER}$"))
    return pc.if_else(formulas, pc.binary_join_element_wise(_text("'"), text, _text("")), text)


def _quote(text: pa.Array) -> pa.Array:
    """Quotes around any separator, ours or the one that the reader's spreadsheet may assume."""
    needed = pc.match_substring_regex(text, r'[",;\t\r\n]')
    if not needed.true_count:
        return text
    doubled = pc.replace_substring(text, '"', '""')
    quoted = pc.binary_join_element_wise(_text('"'), doubled, _text('"'), _text(""))
    return pc.if_else(needed, quoted, text) if needed.false_count else quoted


def _text(value: str) -> pa.Scalar:
    return pa.scalar(value, pa.large_string())
