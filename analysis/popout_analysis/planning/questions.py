"""What a plan asks, and the fewest participants that answer each question."""

import bisect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import special

from popout_analysis.stats.inference import ALPHA
from popout_stimuli.errors import FieldError
from popout_stimuli.options import Options, option

FEWEST, MOST = 4, 100_000  # participants; there is no noise ceiling with fewer
FROM_PILOT = " By default the pilot's, or else {}."


class PlanOptions(Options):
    """What every plan needs."""

    minutes: float = option(30, "The longest that a session may take.", gt=0, le=600)
    rate: float = option(12, "The pay for an hour, in any currency.", ge=0, le=1e9)
    power: float = option(0.8, "The wanted chance that a test finds its effect.", ge=0.5, lt=1)
    setup_minutes: float = option(2.5, "Instructions, calibration and practice.", ge=0, le=600)


@dataclass(frozen=True, kw_only=True)
class Question:
    """`value` is what so many participants would reach. More of them never make it worse."""

    name: str
    title: str
    measure: str
    target: float
    value: Callable[[int], float]
    falls: bool = False  # whether less is better

    def participants(self) -> int | None:
        """The fewest that reach the target, or None if no number does."""
        sign, counts = -1 if self.falls else 1, range(FEWEST, MOST + 1)
        place = bisect.bisect_left(counts, sign * self.target, key=lambda n: sign * self.value(n))
        return counts[place] if place < len(counts) else None


class Study(Protocol):
    """A study that is yet to be run."""

    @property
    def unit(self) -> str:
        """What each participant gets a number of."""

    @property
    def unit_s(self) -> float: ...

    def each(self, most: int) -> int:
        """How many units a participant gets, if there is time for `most`."""

    def questions(self, each: int) -> list[Question]:
        """Those that it can be asked, if each participant gets so many units."""

    def assumed(self) -> Mapping[str, float]: ...

    def caveats(self, each: int) -> list[str]: ...


def first_known(*values: float | None) -> float:
    """What was stated, or else the pilot's, or else the typical value."""
    return next(float(one) for one in values if one is not None and np.isfinite(one))


def t_power(effect: float, df: float, alpha: float = ALPHA) -> float:
    """The power of a two-sided t test, for an effect of so many standard errors."""
    critical = special.stdtrit(df, 1 - alpha / 2)
    # Far in its tail, where the power is 1, the noncentral distribution can give NaN.
    return float(1 - np.nan_to_num(special.nctdtr(df, abs(effect), critical)))


def too_short(options: PlanOptions, unit: str) -> FieldError:
    left = f"{options.minutes:g} minutes leave no time for {unit}"
    return FieldError({"minutes": f"{left}, after {options.setup_minutes:.3g} of setting up"})
