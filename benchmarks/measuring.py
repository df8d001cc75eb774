"""Elapsed time and peak memory, as the benchmarks read them."""

import resource
import sys
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def timed(work: Callable[[], T]) -> tuple[T, float]:
    """The value of `work`, and the seconds it took."""
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def peak_bytes(who: int = resource.RUSAGE_SELF) -> int:
    """The most memory that was ever resident. macOS counts it in bytes, and Linux in KiB."""
    return resource.getrusage(who).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
