"""What a paradigm gives the server. Storage, upload and monitoring know nothing more of it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image

from popout.paradigms.plans import Slot, SlotTable
from popout.paradigms.records import TrialRecord
from popout.paradigms.settings import ParadigmSettings
from popout_analysis.search.reliability import Reliability
from popout_stimuli.sets import StimulusSet

# A simulated person: given a slot and the attempt at it, their response and its time in ms.
Responder = Callable[[Slot, int], tuple[str | None, float | None]]


@dataclass(frozen=True)
class Catalogue:
    """What is known of a stimulus set without opening an image. Rows follow `names`."""

    names: tuple[str, ...]
    items: pd.DataFrame | None = None
    digests: tuple[str, ...] | None = None

    @classmethod
    def of(cls, stimuli: StimulusSet) -> "Catalogue":
        return cls(stimuli.names, stimuli.items, tuple(map(stimuli.digest, stimuli.names)))

    def column(self, name: str) -> list[str] | None:
        """A column of the item table, or None if it is absent or wholly blank."""
        if self.items is None or name not in self.items:
            return None
        values = [value.strip() for value in self.items[name]]
        return values if any(values) else None

    def folders(self) -> list[str]:
        """Each item's top folder, below any that all of them share; blank if it is in none."""
        paths = [PurePosixPath(name).parts[:-1] for name in self.names]
        shared = 0
        while all(len(path) > shared and path[shared] == paths[0][shared] for path in paths):
            shared += 1
        return [path[shared] if len(path) > shared else "" for path in paths]


class Verdict(NamedTuple):
    """What the plan says was shown, and whether the trial adds to its unit's coverage."""

    item: str
    foil: str | None
    expected: str
    usable: bool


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
    screens: tuple[str, ...]  # the runner's names for the phases of a trial
    trials: int  # in the longest session, without repeats
    minutes: float
    notes: list[str]  # where the set gives less than the settings ask for
    chance: float
    extent_deg: float
    longest_rt_ms: float
    shares = 1
    quota: int | None = None  # participants wanted for each unit
    trials_per_unit = 1
    max_attempts = 1
    practice_criterion = 0.0

    def texts(self) -> dict[str, str]:
        """Wording that comes from the stimulus set, by the names under which a study edits it."""
        return {}

    @abstractmethod
    def plan(self, share: int, rng: np.random.Generator) -> SlotTable:
        """One participant's trials, in order."""

    @abstractmethod
    def runner_settings(self, stimuli: StimulusSet) -> dict[str, Any]:
        """What the paradigm's runner module needs besides the trials."""

    @abstractmethod
    def describe(self, slot: Slot, image: int, other: int | None) -> dict[str, Any]:
        """A trial as the browser gets it, given its images' places in the block's download."""

    @abstractmethod
    def picture(self, stimuli: StimulusSet, image: int) -> Image.Image:
        """A slot's image. Numbers past the end of `names` are the paradigm's own, such as masks."""

    @abstractmethod
    def score(self, slot: Slot, record: TrialRecord) -> Verdict:
        """Judge an attempt, or raise `InputError` if it cannot be one at this slot."""

    @abstractmethod
    def analysis_frame(self, stored: pd.DataFrame) -> pd.DataFrame:
        """The analyses' columns, from stored `participant, item, foil, expected, response,
        correct, rt_s, practice, spoiled, simulated`. Text columns are categorical."""

    @abstractmethod
    def simulator(self, stimuli: StimulusSet) -> Callable[[np.random.Generator], Responder]:
        """A maker of simulated people."""


@dataclass(frozen=True)
class Preset:
    title: str
    settings: ParadigmSettings


@dataclass(frozen=True, kw_only=True)
class Paradigm:
    """An experiment. Its runner module has the same name."""

    name: str
    title: str
    description: str
    settings_model: type[ParadigmSettings]
    presets: Mapping[str, Preset]
    design: Callable[[Any, Catalogue, int], Design]
    participant_column: str  # of the analysis frame
    reliability: Callable[[pd.DataFrame], Reliability] | None = None  # of an analysis frame
