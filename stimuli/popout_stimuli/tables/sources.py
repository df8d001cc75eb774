"""Where a table's bytes come from, and how large it may be."""

import io
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import IO, NamedTuple

from popout_stimuli.errors import InputError, LimitError

MAX_BYTES = 1_000_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 120_000_000


class NamedBytes(NamedTuple):
    """A file that is not on disk, such as an upload. The name's suffix tells its format."""

    name: str
    data: bytes


class NamedFile(NamedTuple):
    """The same for a file that is too large to hold. What `open` gives must be able to seek."""

    name: str
    size: int
    open: Callable[[], AbstractContextManager[IO[bytes]]]


Source = Path | str | NamedBytes | NamedFile


class OpenFile(NamedTuple):
    """A file that several readers may go through at once, since each says where it reads."""

    name: str
    size: int
    stream: IO[bytes]

    def read(self, start: int, count: int) -> bytes:
        self.stream.seek(start)
        return self.stream.read(min(count, self.size - start))


class NotATableError(InputError):
    """The file holds something other than the table that was looked for, such as prose."""


def name_of(source: Source) -> str:
    """A file's name, for messages."""
    return source.name if isinstance(source, NamedBytes | NamedFile) else str(Path(source))


def size_of(source: Source) -> int:
    if isinstance(source, NamedBytes):
        return len(source.data)
    return source.size if isinstance(source, NamedFile) else Path(source).stat().st_size


@contextmanager
def opened(source: Source) -> Iterator[OpenFile]:
    """The file, if it is within the limit."""
    name = name_of(source)
    with _stream(source) as stream:
        seekable = stream if stream.seekable() else io.BytesIO(stream.read(MAX_BYTES + 1))  # a pipe
        size = seekable.seek(0, io.SEEK_END)
        check_bytes(name, size)
        yield OpenFile(name, size, seekable)


def load(source: Source) -> NamedBytes:
    """A file's name, for messages, and its bytes."""
    with opened(source) as file:
        return NamedBytes(file.name, file.read(0, file.size))


def _stream(source: Source) -> AbstractContextManager[IO[bytes]]:
    if isinstance(source, NamedBytes):
        return nullcontext(io.BytesIO(source.data))
    if isinstance(source, NamedFile):
        return source.open()
    try:
        return Path(source).open("rb")
    except OSError as error:
        raise InputError(f"{Path(source)} cannot be read: {error.strerror}.") from error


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
