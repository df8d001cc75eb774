"""The settings that say what varies between trials."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, StringConstraints, field_validator

from popout.paradigms.settings import ParadigmSettings
from popout_stimuli.errors import InputError
from popout_stimuli.options import Options, option
from popout_stimuli.tables.cells import cell_text

MAX_CELLS = 1000
MAX_ROWS = 50_000

Text = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=4000, pattern=r"^[^\x00]*$"),
    BeforeValidator(cell_text),
]


@dataclass(frozen=True)
class Variable:
    """A setting that may differ between trials.

    It goes by the name of its column in the exports, which is not always the setting's: there,
    `image_ms` is how long the image really stayed.
    """

    setting: str
    meaning: str
    words: Mapping[str, Any] = field(default_factory=dict)
    """Levels that are written as words. The first for a value is how it is spelled."""
    is_number: bool = True

    def read(self, text: str) -> Any:
        if text.casefold() in self.words:
            return self.words[text.casefold()]
        if self.is_number:
            with suppress(ValueError):
                if math.isfinite(number := float(text)):
                    return number
        wanted = ["one number", *self.words] if self.is_number else list(self.words)
        raise InputError(f'"{text}" should be {" or ".join(wanted[:2])}')

    def spell(self, value: Any) -> str:
        return next((word for word, one in self.words.items() if one == value), cell_text(value))


FIXATION = Variable("fixation_ms", "How long the cross was set to stay.")
INTERTRIAL = Variable("intertrial_ms", "The blank that was set before the trial.")


class Factor(Options):
    name: Text = option(..., "A setting, or a column of the item table.", title="Factor")
    levels: list[Text] = option(
        [], "For a column, leave it empty to use all its levels.", max_length=MAX_CELLS
    )
    vary: Literal["mixed", "in_blocks", "between_participants"] = option(
        "mixed", "Blocks come in a counterbalanced order.", title="How it varies"
    )


def factors_option(variables: Mapping[str, Variable]) -> list[Factor]:
    names = ", ".join(f"`{name}`" for name in variables)
    return option(
        [],
        "Their levels are crossed and balanced, and take the place of the setting. A factor is a "
        f"column of the item table, or one of {names}.",
        title="Factors",
        max_length=8,
        json_schema_extra={"spare_rows": 3},
    )


class FactorSettings(ParadigmSettings):
    """The base of the settings of a paradigm whose trials can differ."""

    factors: list[Factor] = factors_option({})
    trial_table: list[dict[Text, Text]] = option(
        [],
        "A row for each trial, in place of Popout's choice of trials: its items, any settings, "
        "`block`, `list`, and labels of your own. Factors then only name its columns.",
        title="Table of trials",
        max_length=MAX_ROWS,
    )
    table_order: Literal["shuffled", "counterbalanced", "as_listed"] = option(
        "shuffled",
        "Trials are shuffled within the table's blocks; `counterbalanced` also rotates the blocks "
        "between participants.",
        title="Order of the table's trials",
    )

    @field_validator("image_ms", "array_ms", mode="before", check_fields=False)
    @classmethod
    def _may_be_unlimited(cls, value: object) -> object:
        """As a level is written."""
        return None if value == "unlimited" else value

    def for_runner(self, *left_out: str) -> dict[str, Any]:
        """Without the design, from which a participant could work out the answers."""
        return self.model_dump(exclude={"factors", "trial_table", "table_order", *left_out})

    def differs_in(self, *names: str) -> bool:
        """Whether there are factors or a table, or one of these is not at its default."""
        fields = type(self).model_fields
        return any(
            getattr(self, name) != fields[name].default
            for name in ("factors", "trial_table", *names)
        )
