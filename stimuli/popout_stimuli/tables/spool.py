"""Somewhere to put the blocks of a large table until they are wanted again."""

import os
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import partial
from typing import IO, Any

import pandas as pd
from numpy.typing import NDArray

from popout_stimuli.errors import PopoutError
from popout_stimuli.scratch import close_with

Spooled = Callable[[], pd.DataFrame]
"""Gives a block back, as often as it is called."""

_HELD_BYTES = 8_000_000


class Spool:
    """Blocks in a `Scratch` file, which lasts as long as any of them is wanted.

    With `in_memory` they are simply kept, for trials that will be held whole anyway.
    """

    def __init__(self, *, in_memory: bool = False) -> None:
        self._in_memory = in_memory
        self._scratch = Scratch()

    def put(self, block: pd.DataFrame) -> Spooled:
        if self._in_memory:
            return lambda: block
        start = self._scratch.append(pickle.dumps(block, pickle.HIGHEST_PROTOCOL))
        return partial(self._take, start)

    def deal(self, blocks: Iterable[tuple[pd.DataFrame, NDArray[Any]]]) -> dict[Any, list[Spooled]]:
        """Put each row on the pile whose number comes with it. A pile keeps its rows' order."""
        piles = defaultdict(list)
        for block, numbers in blocks:
            for number, rows in block.groupby(numbers):
                piles[number].append(self.put(rows))
        return dict(piles)

    def _take(self, start: int) -> pd.DataFrame:
        self._scratch.file.seek(start)
        block: pd.DataFrame = pickle.load(self._scratch.file)
        return block


class Scratch:
    """A nameless temporary file, which is memory until it has a few megabytes."""

    def __init__(self) -> None:
        self.file: IO[bytes] = tempfile.SpooledTemporaryFile(_HELD_BYTES)  # noqa: SIM115
        self.close = close_with(self, self.file)

    def append(self, data: bytes) -> int:
        """Write at the end, and say where that was."""
        try:
            start = self.file.seek(0, os.SEEK_END)
            self.file.write(data)
            self.file.flush()
        except OSError as error:
            raise PopoutError(
                f"A large table cannot be kept in the temporary folder: {error.strerror}. "
                "Make room there, or name another in TMPDIR."
            ) from error
        return start
