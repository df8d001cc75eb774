"""What an analysis is: options, a dataset, and a function from the two to a result."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from popout_analysis.models.tables import TableModel
from popout_analysis.result import Result
from popout_analysis.steps import Steps
from popout_stimuli.options import Options
from popout_stimuli.sets import StimulusSet

__all__ = ["Analysis", "Dataset", "Steps"]


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Everything that an analysis reads, whether it came from files or from the database.

    `stimuli` holds exactly the items of `trials`, as they are spelled there, and every image in it
    is sound. It is None when no images were given, or when one was at fault, which `errors` then
    says. `items` has one row of text for each item. `left_out` counts, by reason, the trials that
    were dropped before the analysis saw them. `tables` are the user's own models, by name.
    """

    trials: pd.DataFrame
    stimuli: StimulusSet | None = None
    items: pd.DataFrame | None = None
    tables: Mapping[str, TableModel] = field(default_factory=dict)
    left_out: Mapping[str, int] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Analysis[OptionsT: Options]:
    """One analysis. Its command, REST schema, form and report all derive from this record."""

    name: str
    title: str
    description: str
    paradigm: str  # whose trials it reads
    options: type[OptionsT]
    run: Callable[[Dataset, OptionsT, Steps], Result]
    # Whether these options run a model, so that the job belongs on the `models` queue.
    uses_models: Callable[[OptionsT], bool] = lambda options: bool(getattr(options, "models", ()))
