"""A file's bytes as text, a few megabytes at a time."""

import codecs
from collections.abc import Iterator

from bs4.dammit import EncodingDetector, UnicodeDammit

from popout_stimuli.errors import InputError
from popout_stimuli.tables.sources import OpenFile

BLOCK_BYTES = 4_000_000
_BEYOND_ASCII = bytes(range(128, 256))


def passages(file: OpenFile) -> Iterator[str]:
    """Whole lines, in the encoding of the byte-order mark, or else UTF-8, or else Windows-1252."""
    waiting: list[str] = []
    for text in _decoded(file):
        # A carriage return at the very end may be half of a line break.
        if end := max(text.rfind("\n"), text.rfind("\r", 0, -1)) + 1:
            yield "".join([*waiting, text[:end]])
            waiting = []
        waiting.append(text[end:])
    if last := "".join(waiting):
        yield last


def head(file: OpenFile, length: int) -> str:
    """The first so many characters."""
    text = ""
    for more in _decoded(file):
        text += more
        if len(text) >= length:
            break
    return text[:length]


def _decoded(file: OpenFile) -> Iterator[str]:
    decoder = None
    for start in range(0, file.size, BLOCK_BYTES):
        data = file.read(start, BLOCK_BYTES)
        if decoder is None and not data.isascii():
            decoder = codecs.getincrementaldecoder(_encoding(file, start))()
        try:
            text = (
                decoder.decode(data, start + len(data) == file.size) if decoder else data.decode()
            )
        except UnicodeError:
            text = None
        if text is None or "\0" in text:
            raise InputError(f"{file.name} is not text, or holds a NUL. Save it as UTF-8.")
        yield text if start else text.removeprefix("\ufeff")


def _encoding(file: OpenFile, start: int) -> str:
    """From the first block that is not ASCII, taken to the end of a character."""
    sample = file.read(start, BLOCK_BYTES + 1000)
    if start + len(sample) < file.size:
        sample = sample.rstrip(_BEYOND_ASCII)
    return (
        EncodingDetector.strip_byte_order_mark(sample)[1]
        or UnicodeDammit(sample, user_encodings=["utf-8", "windows-1252"]).original_encoding
        or "utf-8"
    )
