"""What an analysis is: options, a dataset, and a function from the two to a result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

import pandas as pd

from popout_analysis.result import Result
from popout_stimuli.options import Options
from popout_stimuli.sets import StimulusSet

OptionsT = TypeVar("OptionsT", bound=Options)
# What a step leaves behind: numeric arrays, and anything that JSON can hold.
StepValue = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Everything that an analysis reads, whether it came from files or from the database.

    `stimuli` holds exactly the items of `trials`, as they are spelled there, and every image in it
    is sound. It is None when no images were given, or when one was at fault, which `errors` then
    says. `items` has one row of text for each item. `left_out` counts, by reason, the trials that
    were dropped before the analysis saw them.
    """

    trials: pd.DataFrame
    stimuli: StimulusSet | None = None
    items: pd.DataFrame | None = None
    left_out: Mapping[str, int] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()


class Steps:
    """How an analysis reports progress and marks work worth keeping. This one only does the work.

    The worker's stores each step, so that an interrupted analysis carries on where it stopped.
    """

    def run(self, key: str, compute: Callable[[], StepValue]) -> StepValue:
        """The value of `compute`, which must be safe to run twice. `key` is unique in a run."""
        return compute()

    def progress(self, fraction: float, message: str) -> None:
        """Say how far the whole analysis is, from 0 to 1. A cancelled one stops here."""


@dataclass(frozen=True, kw_only=True)
class Analysis(Generic[OptionsT]):
    """One analysis. Its command, REST schema, form and report all derive from this record."""

    name: str
    title: str
    description: str
    paradigm: str  # whose trials it reads
    options: type[OptionsT]
    run: Callable[[Dataset, OptionsT, Steps], Result]
    # Whether these options run a model, so that the job belongs on the `models` queue.
    uses_models: Callable[[OptionsT], bool] = lambda options: bool(getattr(options, "models", ()))
