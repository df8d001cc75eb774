"""Arrays by key, in bounded memory however many there are."""

import math
import os
import tempfile
import threading
from collections import defaultdict
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from popout_analysis.models.interface import ModelError
from popout_stimuli.scratch import close_with


def cache_folder() -> Path:
    """`POPOUT_CACHE_DIR`, or `popout` in the user's cache folder."""
    shared = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return Path(os.environ.get("POPOUT_CACHE_DIR") or shared / "popout").expanduser()


class ArrayStore:
    """What exceeds `most_bytes` waits in a temporary file. Any thread may use it."""

    def __init__(self, most_bytes: int = 64 << 20) -> None:
        self._room_bytes = most_bytes
        self._in_memory: dict[Hashable, NDArray[Any]] = {}
        self._places: dict[Hashable, tuple[int, tuple[int, ...], np.dtype[Any]]] = {}
        self._gaps: defaultdict[int, list[int]] = defaultdict(list)  # their starts, by length
        self._file: IO[bytes] | None = None
        self._lock = threading.Lock()

    def put(self, key: Hashable, array: NDArray[Any]) -> None:
        """Keep a copy, since a view would hold on to all of the array behind it."""
        with self._lock:
            if array.nbytes <= self._room_bytes:
                self._room_bytes -= array.nbytes
                self._in_memory[key] = kept = array.copy()
                kept.flags.writeable = False
                return
        with self._opened() as file:
            gaps = self._gaps[array.nbytes]
            start = file.seek(gaps.pop()) if gaps else file.seek(0, os.SEEK_END)
            file.write(np.ascontiguousarray(array).data)
            file.flush()
            self._places[key] = start, array.shape, array.dtype

    def get(self, key: Hashable) -> NDArray[Any] | None:
        """The array, read-only, or None if it is not here."""
        if key not in self._places:
            return self._in_memory.get(key)
        start, shape, dtype = self._places[key]
        with self._opened() as file:
            file.seek(start)
            content = file.read(math.prod(shape) * dtype.itemsize)
        return np.frombuffer(content, dtype).reshape(shape)

    def drop(self, key: Hashable) -> None:
        """Make its room free for another, if it is here."""
        with self._lock:
            if key in self._in_memory:
                self._room_bytes += self._in_memory.pop(key).nbytes
            if key in self._places:
                start, shape, dtype = self._places.pop(key)
                self._gaps[math.prod(shape) * dtype.itemsize].append(start)

    @contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        try:
            with self._lock:
                if self._file is None:
                    # Not in the system's temporary folder, which is often held in memory.
                    cache_folder().mkdir(parents=True, exist_ok=True)
                    self._file = tempfile.TemporaryFile(dir=cache_folder())  # noqa: SIM115
                    close_with(self, self._file)
                yield self._file
        except OSError as error:
            raise ModelError(
                f"A model cannot keep its work in {cache_folder()}: {error.strerror}. "
                "Make room there, or set POPOUT_CACHE_DIR."
            ) from error
