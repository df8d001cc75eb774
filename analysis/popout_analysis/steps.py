"""The steps of an analysis, by which it reports progress and can be resumed."""

from collections.abc import Callable, Mapping
from typing import Any

# What a step leaves behind: numeric arrays, and anything that JSON can hold.
StepValue = dict[str, Any]


class Steps:
    """How an analysis reports progress and marks work worth keeping. This one only does the work.

    The worker's stores each step, so that an interrupted analysis carries on where it stopped.
    """

    def run(self, key: str, compute: Callable[[], StepValue]) -> StepValue:
        """The value of `compute`, which must be safe to run twice. `key` is unique in a run."""
        return compute()

    def share(self, computes: Mapping[str, Callable[[], StepValue]]) -> None:
        """Name the steps that are about to be run, if none needs another's value or side effects.

        A server spreads them over its workers, and `run` then only fetches each value. It calls
        the analysis anew on each worker, so what comes before must be repeatable.
        """

    def progress(self, fraction: float, message: str) -> None:
        """Say how far the whole analysis is, from 0 to 1. A cancelled one stops here."""
