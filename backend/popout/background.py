"""Work that goes on in a thread for as long as a block lasts."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def in_a_thread(
    work: Callable[[threading.Event], None], longest_wait_s: float | None = None
) -> Iterator[None]:
    """`work` gets an event, which is set when the block ends. The block then waits for it."""
    stop = threading.Event()
    thread = threading.Thread(target=work, args=[stop], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(longest_wait_s)
