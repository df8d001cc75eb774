"""Loading large libraries quickly, and only in the commands that need them."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def importing() -> Iterator[None]:
    """Spare the garbage collector what this block imports, which lives as long as the process.

    Walking it takes a quarter of the time to start, and would later keep trials waiting.
    """
    modules, collecting = len(sys.modules), gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > modules:
            gc.freeze()
        if collecting:
            gc.enable()
