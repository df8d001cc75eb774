"""Temporary files that last as long as whatever uses them."""

import weakref
from collections.abc import Callable
from contextlib import suppress
from typing import IO


def close_with(owner: object, file: IO[bytes]) -> Callable[[], object]:
    """Close the file when its owner goes, or sooner by calling what this returns."""

    def close() -> None:
        with suppress(OSError):  # On a full disk, closing tries the failed write again.
            file.close()

    return weakref.finalize(owner, close)
