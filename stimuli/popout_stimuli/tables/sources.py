"""Where a table's bytes come from, and how large it may be."""

from pathlib import Path
from typing import NamedTuple

from bs4.dammit import UnicodeDammit

from popout_stimuli.errors import InputError, LimitError

MAX_BYTES = 1_000_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 120_000_000


class NamedBytes(NamedTuple):
    """A file that is not on disk, such as an upload. The name's suffix tells its format."""

    name: str
    data: bytes


Source = Path | str | NamedBytes


class NotATableError(InputError):
    """The file holds something other than the table that was looked for, such as prose."""


def load(source: Source) -> NamedBytes:
    """A file's name, for messages, and its bytes."""
    if isinstance(source, NamedBytes):
        check_bytes(source.name, len(source.data))
        return source
    path = Path(source)
    try:
        check_bytes(str(path), path.stat().st_size)
        return NamedBytes(str(path), path.read_bytes())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error


def decode(file: NamedBytes) -> str:
    """Text in the encoding of its byte-order mark, or else UTF-8, or else Windows-1252."""
    if not file.data:
        return ""
    decoded = UnicodeDammit(file.data, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup
    if text is None or decoded.contains_replacement_characters or "\0" in text:
        raise InputError(f"{file.name} is not text, or holds a NUL. Save it as UTF-8.")
    return text


def check_bytes(name: str, size: int) -> None:
    """Refuse a file that is, or would unpack to, more than the limit."""
    if size > MAX_BYTES:
        raise LimitError(
            f"{name} holds {size / 1e6:,.0f} MB; the limit is {MAX_BYTES / 1e6:,.0f} MB. Split it."
        )


def check_shape(name: str, rows: int, columns: int) -> None:
    """Refuse a table with too many rows, columns or cells."""
    for what, count, limit in (
        ("rows", rows, MAX_ROWS),
        ("columns", columns, MAX_COLUMNS),
        ("cells", rows * columns, MAX_CELLS),
    ):
        if count > limit:
            raise LimitError(f"{name} has more than {limit:,} {what}, which is the limit.")
