"""What crossed factors and a table of trials have in common: the conditions of their trials."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from popout.paradigms.catalogue import Catalogue
from popout.paradigms.exports import ATTEMPT_COLUMNS
from popout.paradigms.factors.settings import Factor, FactorSettings, Variable
from popout.paradigms.plans import NONE
from popout_analysis.reading import TrialFormat
from popout_analysis.reading.spellings import case_twins
from popout_stimuli.errors import InputError
from popout_stimuli.tables import column_key

Indices = NDArray[np.int64]

SEPARATOR = "|"  # between the members of a list that stands in one cell of a table
_FACTORS = "The names of the study's factors, by which analyses divide its trials."


@dataclass(frozen=True, kw_only=True)
class Vocabulary:
    """The columns of a paradigm's trials."""

    format: TrialFormat
    variables: Mapping[str, Variable]
    screens: tuple[str, ...]
    own: Mapping[str, str]
    """The meanings of the facts that the design itself fills in."""
    labels: tuple[str, ...] = ()
    """The format's columns that an item table or a table of trials may fill."""

    def variable_for(self, name: str) -> str | None:
        """The variable with this name, or whose setting has it."""
        found = (own for own, one in self.variables.items() if name in (own, one.setting))
        return next(found, None)

    def check_label(self, name: str) -> None:
        """Refuse a name that already means something in the exports, or on reading them back."""
        if variable := self.variable_for(name):
            raise InputError(f'to set "{name}" for each trial, call the column "{variable}"')
        taken = {*ATTEMPT_COLUMNS, *self.own, "factors", "block_name", "recruiter_id"}
        taken.update(f"{screen}_ms" for screen in self.screens)
        for column, others in self.format.aliases.items():
            taken.update([column, *others])
        if name in taken and name not in self.labels:
            raise InputError(f'"{name}" already means something else in the exports. Rename it')
        if not 0 < len(name) <= 100:
            raise InputError("a name needs between 1 and 100 letters or digits")


class Condition(NamedTuple):
    """What sets some trials apart."""

    settings: dict[str, Any]
    """Those that replace the study's own."""
    facts: dict[str, str]
    cell: int
    """Its combination of the factors' levels, as a place in `Schedule.cells`."""


class Schedule:
    """A slot names its condition by the number `condition`."""

    factors: list[Factor]  # each under its column's name, with all its levels
    cells: list[tuple[str, ...]]
    conditions: list[Condition]
    groups: int  # participants in one whole rotation
    lists = 1
    is_table = False

    def __init__(self, settings: FactorSettings, vocabulary: Vocabulary) -> None:
        self.settings = settings.model_copy(update={"trial_table": []})
        self._vocabulary = vocabulary

    def value(self, condition: int, setting: str) -> Any:
        own = {} if condition == NONE else self.conditions[condition].settings
        return own[setting] if setting in own else getattr(self.settings, setting, None)

    def values(self, setting: str) -> list[Any]:
        """Each value that a setting takes."""
        return list(dict.fromkeys(self.value(one, setting) for one in range(len(self.conditions))))

    def cells_of(self, conditions: Iterable[int]) -> Indices:
        return np.array([self.conditions[one].cell for one in conditions], np.int64)

    def alike_in_frames(self, setting: str) -> list[str]:
        """A note, if the commonest screens would show two of a duration's values alike."""
        first: dict[int, float] = {}
        for ms in filter(None, self.values(setting)):
            if (other := first.setdefault(max(1, int(ms * 60 / 1000 + 0.5)), ms)) != ms:
                return [f"At 60 Hz, {other:g} ms and {ms:g} ms are the same number of frames."]
        return []

    @property
    def meanings(self) -> dict[str, str]:
        """Of the facts that its conditions give."""
        known = {name: one.meaning for name, one in self._vocabulary.variables.items()}
        known |= self._vocabulary.format.meanings | {"factors": _FACTORS}
        known |= {"list": "The table's list.", "block_name": "The table's `block`."}
        source = "the table of trials, or the item table" if self.is_table else "the item table"
        return {name: known.get(name, f"From {source}.") for name in self.conditions[0].facts}

    def _named_factors(self) -> dict[str, str]:
        return {"factors": " ".join(one.name for one in self.factors)} if self.factors else {}

    def _read_settings(self, levels: Mapping[str, str]) -> tuple[dict[str, Any], dict[str, str]]:
        """The settings that variables' levels give, checked together, and the levels respelled.

        A blank level is the study's own value.
        """
        variables, fields = self._vocabulary.variables, type(self.settings).model_fields
        given = {}
        for name, text in levels.items():
            setting = variables[name].setting
            is_own = not text and setting in fields
            given[setting] = self.value(NONE, setting) if is_own else variables[name].read(text)
        changes = {setting: value for setting, value in given.items() if setting in fields}
        checked = type(self.settings)(**dict(self.settings) | changes)
        given |= {setting: getattr(checked, setting) for setting in changes}
        return given, {
            name: variables[name].spell(given[variables[name].setting]) for name in levels
        }


def refuse_case_twins(levels: Iterable[str]) -> None:
    """`Upright` beside `upright` is a slip, which would make a cell of its own."""
    for one, other, *_ in case_twins(levels):
        raise InputError(f'"{one}" and "{other}" differ only in case. Spell them alike, or apart')


def stretches(blocks: list[Indices]) -> list[Indices]:
    """The places of each block's trials, once the blocks are joined end to end."""
    ends = np.cumsum([len(block) for block in blocks])
    return np.split(np.arange(ends[-1]), ends[:-1])


def item_column(catalogue: Catalogue, name: str) -> list[str] | None:
    """The item table's column that has this name, apart from case and punctuation."""
    found = [column for column in catalogue.columns if column_key(column) == name]
    return catalogue.column(found[0]) if found else None


def unknown_factor(name: str, known: list[str]) -> InputError:
    nearest = get_close_matches(name, known, n=1)
    # In quotes, which keep a form from putting its own labels in place of what must be typed.
    names = ", ".join(f'"{one}"' for one in nearest or known)
    advice = f"The nearest is {names}" if nearest else f"Choose from {names}"
    if not name:
        return InputError(f"A factor needs a name. {advice}.")
    return InputError(f'The factor "{name}" is no setting of a trial, and no column. {advice}.')
