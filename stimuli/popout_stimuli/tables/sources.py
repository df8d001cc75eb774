"""A file's bytes and its text, and how large it may be."""

import codecs
import re
from pathlib import Path
from typing import NamedTuple

from bs4.dammit import UnicodeDammit

from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.mentions import mention

MAX_BYTES = 1_000_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 120_000_000
# Any bytes pass for Windows-1252, but no Western European word looks like this.
_GARBLED = re.compile(r"[À-ÿ]{3,30}|[£¥³¹ƒ‚†‡][a-z]{2,30}|[ƒ‚†‡][¡-ÿ]|Ã[¡-¿]")  # noqa: RUF001


class NamedBytes(NamedTuple):
    """A file that is not on disk, such as an upload. The name's suffix tells its format."""

    name: str
    data: bytes


Source = Path | str | NamedBytes


class NotATableError(InputError):
    """The file holds something other than the table that was looked for, such as prose."""


def load(source: Source) -> NamedBytes:
    """A file's name, for messages, and its bytes."""
    if not isinstance(source, NamedBytes):
        path = Path(source)
        try:
            check_bytes(str(path), path.stat().st_size)
            with path.open("rb") as file:
                source = NamedBytes(str(path), file.read(MAX_BYTES + 1))  # a pipe has no size
        except OSError as error:
            raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    check_bytes(source.name, len(source.data))
    return source


def read_text(source: Source, encoding: str | None = None) -> str:
    """A file in the encoding of its byte-order mark, or else UTF-8, or else `encoding`."""
    name, data = load(source)
    if not data:
        return ""
    other = codecs.lookup(encoding or "cp1252").name
    known = [other] if other.startswith("utf") else ["utf-8", other]
    read = UnicodeDammit(data, user_encodings=known)
    text, used = read.unicode_markup or "", read.original_encoding
    advice = f"Save it as UTF-8, or name its encoding, such as cp1251, with {mention('encoding')}."
    guessed = used not in (*known, read.detector.sniffed_encoding)
    if guessed or read.contains_replacement_characters or "\0" in text:
        raise InputError(f"{name} is not text in a known encoding, or holds a NUL. {advice}")
    if not encoding and used == other and (word := _GARBLED.search(text)):
        raise InputError(f'{name} has "{word[0]}" when read as Windows-1252. {advice}')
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
