"""Writing CSV in which no cell is a spreadsheet formula."""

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

    Text that a spreadsheet would run gets an apostrophe in front, which `read_table` takes off.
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
    rows = pc.binary_join_element_wise(*fields, _text(separator))
    runs = pa.LargeListArray.from_arrays(np.array([*starts, len(rows)]), rows)
    return [b"".join((run.as_buffer(), b"\n")) for run in pc.binary_join(runs, _text("\n"))]


def unguard(text: Any) -> Any:
    """Arrow text without the apostrophes that `csv_bytes` put in."""
    return pc.replace_substring_regex(text, f"^'({_FORMULA})", r"\1")


def _field(column: "pd.Series[Any]", missing: str) -> pa.Array:
    text = cells.text_array(column)
    if not pd.api.types.is_numeric_dtype(column):
        encoded = text.dictionary_encode()
        text = _quote(_guard(encoded.dictionary)).take(encoded.indices)
    return pc.if_else(pc.equal(text, ""), _text(missing), text) if missing else text


def _guard(text: pa.Array) -> pa.Array:
    guarded = pc.replace_substring_regex(text, f"^({_FORMULA})", r"'\1")
    return pc.if_else(pc.match_substring_regex(text, f"^{cells.NUMBER}$"), text, guarded)


def _quote(text: pa.Array) -> pa.Array:
    """Quotes around any separator, ours or the one that the reader's spreadsheet may assume."""
    doubled = pc.replace_substring(text, '"', '""')
    quoted = pc.binary_join_element_wise(_text('"'), doubled, _text('"'), _text(""))
    return pc.if_else(pc.match_substring_regex(text, r'[",;\t\r\n]'), quoted, text)


def _text(value: str) -> pa.Scalar:
    return pa.scalar(value, pa.large_string())
