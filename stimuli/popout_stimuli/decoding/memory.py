"""How many decoded pixels this process holds at once, whatever the number of its threads."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from PIL import Image

# Left, top, right and bottom, in pixels from the image's top left corner.
Rectangle = tuple[int, int, int, int]

SMALL_PX = 2048**2

# glibc keeps each thread's freed blocks of up to 32 MiB, and Pillow's are 16 MiB by default.
Image.core.set_block_size(64 * 2**20)  # type: ignore[attr-defined]


class Budget:
    """A number of pixels that threads borrow from, in turn. Asking for more takes all of it."""

    def __init__(self, pixels: int) -> None:
        self._all = self._free = pixels
        self._turn, self._returned = threading.Lock(), threading.Condition()
        self._thread = threading.local()

    @contextmanager
    def borrow(self, pixels: int) -> Iterator[None]:
        """Wait until the pixels are free. A thread that holds some never waits for itself."""
        if getattr(self._thread, "holding", False):
            yield
            return
        pixels = min(pixels, self._all)
        with self._turn, self._returned:
            self._returned.wait_for(lambda: self._free >= pixels)
            self._free -= pixels
        self._thread.holding = True
        try:
            yield
        finally:
            self._thread.holding = False
            with self._returned:
                self._free += pixels
                self._returned.notify()


# Apart, so that a participant's small pictures never queue behind somebody's huge ones.
_for_small, _for_large = Budget(8 * SMALL_PX), Budget(9_000**2)


def room_for(image: Image.Image) -> AbstractContextManager[None]:
    """Enter this before the image's pixels are read, and leave it once they are let go."""
    pixels = image.width * image.height
    return (_for_small if pixels <= SMALL_PX else _for_large).borrow(pixels)


def strips(whole: Rectangle) -> Iterator[Rectangle]:
    """Bands of rows from the top down, so that work on a large image needs no copy of all of it."""
    left, top, right, bottom = whole
    rows = max(2**20 // (right - left), 1)
    for start in range(top, bottom, rows):
        yield left, start, right, min(start + rows, bottom)
