"""Sizes, time and peak memory, as every benchmark names and reads them."""

import argparse
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, get_args

Size = Literal["demo", "paper", "tenfold"]
SIZES: tuple[Size, ...] = get_args(Size)

_SAMPLING_S = 0.025


@dataclass(frozen=True, kw_only=True)
class Cost:
    seconds: float
    cpu_s: float
    peak_bytes: int


def add_sizes(parser: argparse.ArgumentParser) -> None:
    """Add `--size`, which takes one or more. Ten times the paper's scale must be asked for."""
    parser.add_argument("--size", choices=SIZES, nargs="+", default=SIZES[:2])


def timed[T](work: Callable[[], T]) -> tuple[T, float]:
    """The value of `work`, and the seconds it took."""
    start = time.perf_counter()
    return work(), time.perf_counter() - start


def measured[T](work: Callable[[], T], *, children_only: bool = False) -> tuple[T, Cost]:
    """The value of `work`, and its cost to this process and all that it has started.

    Memory is their resident total, sampled 40 times a second. `children_only` leaves this process
    out, for work that a command or a server does.
    """
    import psutil  # The networks' benchmark runs without the development packages.

    own, done, peak = psutil.Process(), threading.Event(), 0

    def total(read: Callable[[Any], float], processes: list[Any]) -> float:
        found = 0.0
        for process in processes:
            with suppress(psutil.Error):  # It has just ended.
                found += read(process)
        return found

    def cpu_s() -> float:
        spent = total(lambda p: sum(p.cpu_times()[:4]), [own, *own.children(recursive=True)])
        return spent - children_only * sum(own.cpu_times()[:2])

    def sample() -> None:
        nonlocal peak
        done.wait(_SAMPLING_S * children_only)  # Until it starts, a child shares our memory.
        while True:
            processes = own.children(recursive=True) + [own] * (not children_only)
            peak = max(peak, int(total(lambda p: p.memory_info().rss, processes)))
            if done.wait(_SAMPLING_S):
                return

    before_s, sampler = cpu_s(), threading.Thread(target=sample)
    sampler.start()
    try:
        value, seconds = timed(work)
    finally:
        done.set()
        sampler.join()
    return value, Cost(seconds=seconds, cpu_s=cpu_s() - before_s, peak_bytes=peak)


def command_cost(*arguments: object) -> Cost:
    """The cost of `popout ARGUMENTS`. If it fails, so does the benchmark."""
    command = [sys.executable, "-m", "popout", *map(str, arguments)]
    ended, cost = measured(
        lambda: subprocess.run(command, capture_output=True, text=True), children_only=True
    )
    if ended.returncode:
        sys.exit(f"popout {' '.join(command[3:])} failed:\n{ended.stdout}{ended.stderr}")
    return cost


def print_row(label: str, cost: Cost, note: str = "") -> None:
    figures = f"{cost.seconds:8.2f} s{cost.cpu_s:8.1f} s of CPU{cost.peak_bytes / 1e6:8,.0f} MB"
    print(f"{label:<48}{figures}  {note}".rstrip(), flush=True)
