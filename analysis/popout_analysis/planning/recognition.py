"""Planning a recognition study, in which everyone sees the same images."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from popout_analysis import running
from popout_analysis.analysis import Dataset, Steps
from popout_analysis.planning.questions import (
    FROM_PILOT,
    PlanOptions,
    Question,
    first_known,
    t_power,
)
from popout_analysis.recognition import ANALYSIS
from popout_analysis.recognition.format import FORMAT
from popout_analysis.recognition.resampling import MIN_OBJECTS
from popout_analysis.stats.inference import ALPHA
from popout_stimuli.errors import InputError
from popout_stimuli.options import option

TYPICAL_ACCURACY, TYPICAL_KAPPA = 0.75, 0.35
_AS_GOOD_AS_ENDLESS = 2000  # participants: past this, only more images narrow kappa's interval


class RecognitionPlanOptions(PlanOptions):
    """The study, what it should reach, and how its people behave."""

    images: int = option(1280, "Test images that there are. Nobody sees one twice.", ge=1, le=10**7)
    trial_s: float = option(2.5, "A whole trial, with its share of the breaks.", gt=0, le=600)
    kappa_width: float = option(
        0.1, "The wanted width of the 95% interval of kappa between people.", gt=0, lt=1
    )
    effect: float = option(
        0.05, "The gap in accuracy between two levels of a factor: 0.05 is 5 points.", gt=0, lt=1
    )
    effect_sd: float = option(
        0.05, "The SD of that gap among people.", title="Effect SD", ge=0, le=1
    )
    levels: int = option(2, "The factor's levels, all of which everyone sees.", ge=2, le=1000)
    accuracy: float | None = option(
        None, "People's share of right answers." + FROM_PILOT.format(TYPICAL_ACCURACY), gt=0, lt=1
    )
    kappa: float | None = option(
        None, "Error consistency between people." + FROM_PILOT.format(TYPICAL_KAPPA), gt=0, lt=1
    )


@dataclass(frozen=True, kw_only=True)
class Pilot:
    participants: int
    trials: float  # that two of them share
    accuracy: float
    kappa: float
    width: float


def read_pilot(dataset: Dataset) -> Pilot:
    """Kappa between the people and its interval, as the analysis gives them."""
    people = replace(dataset, trials=dataset.trials[FORMAT.by_people(dataset.trials)])
    summary = running.run(ANALYSIS, people, ANALYSIS.options(), Steps()).summary
    if summary["human_kappa"] is None:
        raise InputError("Kappa needs two people who saw the same images, and made some errors.")
    row = next(one for one in summary["consistency"] if one["group"] == "human-human")
    low, high = np.array([row["low"], row["high"]], float)
    if not high > low:
        raise InputError(f"Kappa's interval needs {MIN_OBJECTS} objects, and errors on several.")
    return Pilot(
        participants=summary["participants"],
        trials=row["trials_a_pair"],
        accuracy=float(np.mean([one["accuracy"] for one in summary["observers"]])),
        kappa=row["kappa"],
        width=float(high - low),
    )


def kappa_width(accuracy: float, kappa: float, trials: float, participants: int) -> float:
    """The width of the 95% interval of the mean kappa, by the delta method over images.

    Images' chances of a right answer follow a beta distribution, for which kappa is the
    correlation between two people's answers.
    """
    n, chance = min(participants, _AS_GOOD_AS_ENDLESS), 2 * accuracy * (1 - accuracy)
    right, (a, b) = np.arange(n + 1), np.array([accuracy, 1 - accuracy]) * (1 / kappa - 1)
    log_odds = special.betaln(right + a, n - right + b) - special.betaln(right + 1, n - right + 1)
    differing = 2 * right * (n - right) / (n * (n - 1))
    by_chance = chance + 2 * (1 - 2 * accuracy) * (right / n - accuracy)
    variance = special.softmax(log_odds) @ ((differing - (1 - kappa) * by_chance) / chance) ** 2
    return float(2 * special.ndtri(1 - ALPHA / 2) * np.sqrt(variance / trials))


class RecognitionStudy:
    """A pilot's own interval sets the scale of the widths, which allows for views of one object."""

    unit = "trials"

    def __init__(self, options: RecognitionPlanOptions, dataset: Dataset | None) -> None:
        self._options, self.units, self.unit_s = options, options.images, options.trial_s
        accuracy, kappa, self._scale = TYPICAL_ACCURACY, TYPICAL_KAPPA, 1.0
        if dataset is not None:
            pilot = read_pilot(dataset)
            accuracy, kappa = np.clip([pilot.accuracy, pilot.kappa], 0.01, 0.99)
            expected = kappa_width(accuracy, kappa, pilot.trials, pilot.participants)
            self._scale = pilot.width / expected
        self._accuracy = first_known(options.accuracy, accuracy)
        self._kappa = first_known(options.kappa, kappa)

    def each(self, most: int) -> int:
        return min(most, self.units)

    def assumed(self) -> dict[str, float]:
        return {"images": self.units, "accuracy": self._accuracy, "kappa": self._kappa}

    def caveats(self, each: int) -> list[str]:
        return ["Kappa's interval is over objects, so more images narrow it most."]

    def questions(self, each: int) -> list[Question]:
        return [
            Question(
                name="kappa",
                title="Kappa's interval",
                measure="width",
                target=self._options.kappa_width,
                value=partial(self.width, each),
                falls=True,
            ),
            Question(
                name="effect",
                title="Finding a factor's effect",
                measure="power",
                target=self._options.power,
                value=partial(self.effect_power, each),
            ),
        ]

    def width(self, trials: int, participants: int) -> float:
        return self._scale * kappa_width(self._accuracy, self._kappa, trials, participants)

    def effect_power(self, trials: int, participants: int) -> float:
        """The paired t test between two levels. What images do to everyone alike is no noise."""
        options = self._options
        if trials < options.levels:
            return 0.0
        of_trial = self._accuracy * (1 - self._accuracy) * (1 - self._kappa)
        variance = options.effect_sd**2 + 2 * of_trial * options.levels / trials
        return t_power(options.effect * math.sqrt(participants / variance), participants - 1)
