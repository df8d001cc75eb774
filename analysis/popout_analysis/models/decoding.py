"""Image files to square pictures, in the calling thread or in a process that works for it.

Decoding holds Python's interpreter lock for part of its time, which stops threads at about 1,000
images a second. The processes run this module, so it imports little. They are not those of
`multiprocessing`, which would run the user's script again or copy a process that holds a GPU.
"""

import hashlib
import os
import pickle
import subprocess
import sys
import threading
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from popout_stimuli import images
from popout_stimuli.images import Colour


class Picture(NamedTuple):
    """A square image. Equal `fingerprint`s mean equal pixels, even from different files.

    `background` is the set's colour if it can show in the picture, and otherwise empty.
    """

    pixels: NDArray[np.uint8]
    fingerprint: bytes
    background: str


def picture(data: bytes, name: str, size_px: int, background: Colour | None) -> Picture | None:
    """The file's picture; None if that needs the background, and none was given."""
    image = images.decode(data, name)
    shows = images.shows_background(image)
    if shows and background is None:
        return None
    colour = background or (0, 0, 0)
    pixels = np.asarray(images.square(image, size_px, colour))
    fingerprint = hashlib.sha256(pixels.data).digest()
    return Picture(pixels, fingerprint, images.colour_hex(colour) if shows else "")


class Processes:
    """A process for each thread that calls `picture`."""

    def __init__(self) -> None:
        self._own: dict[int, subprocess.Popen[bytes]] = {}

    def picture(self, *job: Any) -> Picture | None:
        """As the function of that name. After any failure it runs here, to raise its own error."""
        try:
            process: Any = self._own.get(threading.get_ident()) or self._start()
            pickle.dump(job, process.stdin)
            process.stdin.flush()
            found = pickle.load(process.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            return picture(*job)
        return found and Picture(*found)

    def _start(self) -> subprocess.Popen[bytes]:
        process = self._own[threading.get_ident()] = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            pipesize=1 << 19,
        )
        return process

    def close(self) -> None:
        """End the processes. No thread may still be using one."""
        for process in self._own.values():
            process.kill()
        for process in self._own.values():
            with suppress(OSError), process:
                pass  # Leaving the block closes its pipes and waits for it.


if __name__ == "__main__":
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        answer = picture(*pickle.load(sys.stdin.buffer))
        pickle.dump(answer and tuple(answer), sys.stdout.buffer, pickle.HIGHEST_PROTOCOL)
        sys.stdout.buffer.flush()
