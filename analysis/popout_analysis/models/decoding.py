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
from collections.abc import Iterable
from contextlib import suppress
from typing import IO, Any, NamedTuple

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


Job = tuple[bytes, str, int, Colour | None]
"""The arguments of `picture`."""


class Processes:
    """A process for each thread that calls `pictures`."""

    def __init__(self) -> None:
        self._own: dict[int, subprocess.Popen[bytes]] = {}

    def pictures(self, jobs: Iterable[Job]) -> list[Picture | None] | None:
        """Each job's `picture`. None after any failure, whose cause only `picture` can give."""
        try:
            process: Any = self._own.get(threading.get_ident()) or self._start()
            try:
                for job in jobs:
                    pickle.dump(job, process.stdin)
            finally:  # Even if a file could not be read, so that the next answer is the next's.
                pickle.dump(None, process.stdin)
                process.stdin.flush()
                answers = pickle.load(process.stdout)
        except OSError, EOFError, pickle.UnpicklingError:
            return None
        return [answer and Picture(*answer) for answer in answers]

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


def _serve(requests: IO[bytes], replies: IO[bytes]) -> None:
    """Answer each run of jobs, which None ends, until the input does."""
    with suppress(EOFError):
        while True:
            found = [picture(*job) for job in iter(lambda: pickle.load(requests), None)]
            pickle.dump([one and tuple(one) for one in found], replies, pickle.HIGHEST_PROTOCOL)
            replies.flush()


if __name__ == "__main__":
    _serve(sys.stdin.buffer, sys.stdout.buffer)
