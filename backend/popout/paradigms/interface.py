"""What a paradigm gives the server. Storage, upload and monitoring know nothing more of it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from popout.paradigms.catalogue import Catalogue
from popout.paradigms.exports import ToolExport
from popout.paradigms.factors.schedule import Schedule
from popout.paradigms.plans import Slot, SlotTable
from popout.paradigms.records import TrialRecord
from popout.paradigms.settings import ParadigmSettings
from popout_analysis.analysis import Analysis
from popout_analysis.reading import NamedBytes, TrialFormat
from popout_analysis.search.reliability import Reliability
from popout_stimuli.sets import StimulusSet

__all__ = ["Catalogue", "Design", "Paradigm", "Preset", "Responder", "Verdict", "read_texts"]

# A simulated person: given a slot and the attempt at it, their response and its time in ms.
Responder = Callable[[Slot, int], tuple[str | None, float | None]]


class Verdict(NamedTuple):
    """What the plan says of one attempt."""

    facts: dict[str, str]
    """What was shown, by the names in `Design.facts`, and spelled as a file would have it."""
    expected: str | None
    """The right response, if there is one."""
    usable: bool
    """Whether the trial adds to its unit's coverage."""


class Design(ABC):
    """A paradigm's settings, applied to one stimulus set with one seed.

    A unit is what a study measures: a pair in search, an image in recognition. A share is the
    part of the units that one participant gets. Making a design raises `InputError` where the
    settings do not suit the set.
    """

    settings: ParadigmSettings
    names: tuple[str, ...]
    units: NDArray[np.int64]  # a row of indices into `names` for each unit
    unit_name: str
    facts: Mapping[str, str]  # what each fact of a trial means: its items, factors and choices
    screens: tuple[str, ...]  # the runner's names for the phases of a trial
    trials: int  # in the longest session, without repeats
    minutes: float
    notes: list[str]  # where the set gives less than the settings ask for
    chance: float | None  # None where no answer is right or wrong
    extent_deg: float
    longest_rt_ms: float
    shares = 1
    quota: int | None = None  # participants wanted for each unit
    trials_per_unit = 1
    max_attempts = 1
    practice_criterion = 0.0
    needs_keyboard = False  # beyond what the runner module says of all its studies
    schedule: Schedule | None = None  # where trials differ in more than their items
    cell_trials: Sequence[int] = ()  # in each of its cells, for a participant who gets that cell
    least_cell_trials = 0  # fewer make a thin cell
    thin_cell_harm = ""

    def values(self, setting: str) -> list[Any]:
        """Each value that a setting takes on some trial."""
        return self.schedule.values(setting) if self.schedule else [getattr(self.settings, setting)]

    def texts(self) -> dict[str, str]:
        """Wording that comes from the stimulus set, by the names under which a study edits it."""
        return {}

    @abstractmethod
    def plan(self, share: int, rng: np.random.Generator) -> SlotTable:
        """One participant's trials, in order."""

    @abstractmethod
    def runner_settings(self, stimuli: StimulusSet) -> dict[str, Any]:
        """What the paradigm's runner module needs besides the trials."""

    def describe(self, slot: Slot, places: dict[str, int | None]) -> dict[str, Any]:
        """A trial as the browser gets it, given each image's place in the block's download."""
        return {**places, **slot.numbers}

    def describe_block(self, plan: SlotTable, block: int) -> list[dict[str, Any]]:
        """A block's trials as the browser gets them."""
        place = {image: index for index, image in enumerate(plan.images(block))}
        trials = []
        for number in plan.in_block(block):
            slot = plan[number]
            places = {name: place.get(image) for name, image in slot.images.items()}
            trials.append({"slot": number, **self.describe(slot, places)})
        return trials

    @abstractmethod
    def picture(self, stimuli: StimulusSet, image: int) -> Image.Image:
        """A slot's image. Numbers past the end of `names` are the paradigm's own, such as masks."""

    @abstractmethod
    def score(self, slot: Slot, record: TrialRecord) -> Verdict:
        """Judge an attempt, or raise `InputError` if it cannot be one at this slot."""

    def analysis_frame(self, stored: pd.DataFrame) -> pd.DataFrame:
        """The trial format's columns, from the stored ones. Text columns are categorical.

        Those are the person, the facts, `response`, `correct` (unless `chance` is None), `rt_s`,
        `practice`, `spoiled` and `simulated`.
        """
        return stored

    @abstractmethod
    def simulator(self, stimuli: StimulusSet) -> Callable[[np.random.Generator], Responder]:
        """A maker of simulated people."""


@dataclass(frozen=True)
class Preset:
    title: str
    settings: ParadigmSettings


@dataclass(frozen=True, kw_only=True)
class Paradigm:
    """An experiment. Its runner module has the name of its trial format."""

    format: TrialFormat
    title: str
    description: str
    settings_model: type[ParadigmSettings]
    presets: Mapping[str, Preset]
    design: Callable[[Any, Catalogue, int], Design]
    texts: Mapping[str, str]
    """The runner module's wording, such as `NAME.main.title`, which a study may replace."""
    set_text_prefixes: tuple[str, ...] = ()
    """How the names in `Design.texts` begin."""
    analyses: tuple[Analysis[Any], ...] = ()
    """Any that `popout_analysis.registry` does not list."""
    item_facts: tuple[str, ...] = ()
    """Columns of the item table that a trial takes from its first item, where it has none."""
    suggested_by: tuple[str, ...] = ()
    """A set whose item table has all these columns was probably made for this paradigm."""
    usual_settings: tuple[str, ...] = ()
    """The dotted paths of those that most studies change. The dashboard folds the rest away."""
    has_picture: bool = False
    """Whether `static/dashboard/pictures/NAME.js` draws a trial beside the settings."""
    setting_files: Mapping[str, Callable[[NamedBytes], Any]] = field(default_factory=dict)
    """The reader of each setting that the dashboard takes as a file, by its dotted path."""
    ready_made_column: str | None = None
    """Where a file has this column, its rows are finished values, which cannot join trials."""
    unused_read_options: tuple[str, ...] = ()
    """Fields of `ReadOptions` that mean nothing for its files."""
    exports: Mapping[str, ToolExport] = field(default_factory=dict)
    reliability: Callable[[pd.DataFrame], Reliability] | None = None
    """Of an analysis frame, for monitoring."""

    @property
    def name(self) -> str:
        return self.format.name


def read_texts(package: str) -> dict[str, str]:
    """The wording in a paradigm's `texts.json`."""
    texts: dict[str, str] = json.loads((files(package) / "texts.json").read_bytes())
    return texts
