"""Planning a search study. Variances are in units of that of the pairs' true dissimilarities."""

import math
from collections.abc import Callable
from functools import partial
from typing import Self

from pydantic import model_validator

from popout_analysis.analysis import Dataset
from popout_analysis.planning import learning
from popout_analysis.planning.questions import (
    FROM_PILOT,
    PlanOptions,
    Question,
    first_known,
    t_power,
)
from popout_analysis.planning.search_pilot import Pilot, noise_of, read_pilot
from popout_analysis.search.asymmetry import MIN_TRIALS
from popout_analysis.stats.dyadic import MIN_ITEMS
from popout_analysis.stats.inference import ALPHA
from popout_stimuli.errors import FieldError
from popout_stimuli.options import option

TYPICAL_PEOPLE_R = 0.22  # the lowest of three real sets, since a plan is a budget
TYPICAL_TRIAL_SPREAD, TYPICAL_RT_S = 0.45, 1.5
REPEATS = 1.05  # attempts for each correct trial
_IMAGE_SHARE = 0.07  # of a pair's pull on the gap between two models, what one of its images sets


class SearchPlanOptions(PlanOptions):
    """The study, what it should reach, and how its people behave."""

    items: int | None = option(None, "Images. By default the pilot's.", ge=3, le=1_000_000)
    pairs: int | None = option(
        None, "Pairs to measure. By default all those of the items, or else the pilot's.", ge=3
    )
    trials_per_pair: int = option(2, "Correct trials of a pair by one person.", ge=2, le=10_000)
    pause_s: float = option(1.3, "For each trial: fixation, blank and breaks.", ge=0, le=600)
    accuracy: float = option(0.9, "The estimates' wanted r with the true values.", gt=0, lt=1)
    reliability: float = option(0.8, "The plain measure's wanted noise ceiling.", gt=0, lt=1)
    best_r: float = option(0.7, "The better model's r with the true values.", gt=0, lt=1)
    rival_r: float = option(0.6, "The other model's.", gt=-1, lt=1)
    between_models_r: float = option(0.7, "The r between the two models.", gt=-1, lt=1)
    asymmetry: float = option(0.2, "How much longer one direction takes: 0.2 is 20%.", gt=0, le=10)
    asymmetry_tests: int = option(
        1, "How many pairs are tested for it, with Bonferroni's correction.", ge=1, le=10**7
    )
    between_people_r: float | None = option(
        None,
        "The r between two people's dissimilarities, from two trials of each pair."
        + FROM_PILOT.format(TYPICAL_PEOPLE_R),
        ge=0.001,
        lt=1,
    )
    trial_spread: float | None = option(
        None,
        "The SD of one person's times for a pair, over their mean."
        + FROM_PILOT.format(TYPICAL_TRIAL_SPREAD),
        ge=0.001,
        le=10,
    )
    rt_s: float | None = option(
        None,
        "The mean search time." + FROM_PILOT.format(TYPICAL_RT_S),
        title="Search time (s)",
        ge=0.1,
        le=600,
    )

    @model_validator(mode="after")
    def _the_models_could_exist(self) -> Self:
        a, b, c = self.best_r, self.rival_r, self.between_models_r
        if a <= b:
            raise ValueError(f"best_r must be above rival_r, which is {b:g}")
        if a * a + b * b + c * c - 2 * a * b * c >= 1:
            raise ValueError(f"no models have an r of {a:g} and {b:g}, and {c:g} with each other")
        return self


class SearchStudy:
    """Pairs are shared out evenly, so a pair has the participants over the number of shares."""

    unit = "pairs"

    def __init__(self, options: SearchPlanOptions, dataset: Dataset | None) -> None:
        pilot = Pilot() if dataset is None else read_pilot(dataset)
        if not (items := options.items or pilot.items):
            raise FieldError({"items": "Say how many images there are, or give a pilot"})
        possible = items * (items - 1) // 2
        self.units = options.pairs or (None if options.items else pilot.pairs) or possible
        if self.units > possible:
            raise FieldError({"pairs": f"{items:,} items make only {possible:,} pairs"})
        self._options, self._items = options, min(items, 2 * self.units)
        self._people_r = first_known(
            options.between_people_r, pilot.between_people_r, TYPICAL_PEOPLE_R
        )
        self._spread = first_known(options.trial_spread, pilot.trial_spread, TYPICAL_TRIAL_SPREAD)
        self._rt_s = first_known(options.rt_s, pilot.rt_s, TYPICAL_RT_S)
        self._guessed = dataset is None and options.between_people_r is None
        self._difficulty = pilot.difficulty
        self.unit_s = options.trials_per_pair * (self._rt_s + options.pause_s) * REPEATS
        ratio = float(noise_of(options.trials_per_pair) / noise_of(2))
        self._noise = max(1 / self._people_r - 1, 1e-9) * ratio

    def each(self, most: int) -> int:
        """Shares are of one size."""
        return math.ceil(self.units / math.ceil(self.units / most))

    def assumed(self) -> dict[str, float]:
        return {
            "items": self._items,
            "pairs": self.units,
            "between_people_r": self._people_r,
            "trial_spread": self._spread,
            "rt_s": self._rt_s,
        }

    def caveats(self, each: int) -> list[str]:
        found = [
            "Accuracy is that of estimates made without images, over all pairs: a pair that is odd "
            "in a way of its own still needs its own trials."
        ]
        if self._guessed:
            found.append(
                "With no pilot, this allows for the hardest of three real sets. The easiest needed "
                "a quarter of the people. A pilot of four shows which yours is like."
            )
        if self.units > 100:
            found.append("An asymmetry needs many trials of one pair, so is best sought among few.")
        if each < self.units:
            found.append("Pairs are shared out, so analyse the plain measure with normalise mean.")
        return found

    def questions(self, each: int) -> list[Question]:
        options = self._options
        asked = [
            ("accuracy", "Accuracy of the estimates", "r", options.accuracy, self.accuracy),
            ("reliability", "Reliability", "noise ceiling", options.reliability, self.reliability),
            ("models", "Telling two models apart", "power", options.power, self.model_power),
            ("asymmetry", "Finding an asymmetry", "power", options.power, self.asymmetry_power),
        ]

        def of_people(value: Callable[[float], float], participants: int) -> float:
            return value(participants / math.ceil(self.units / each))

        return [
            Question(name=name, title=title, measure=unit, target=aim, value=partial(of_people, f))
            for name, title, unit, aim, f in asked
        ]

    def _mean_noise(self, people: float) -> float:
        """That of the measured pairs' means. With 2.5 people, half have two and half three."""
        whole, more = divmod(max(people, 1), 1)
        return self._noise * ((1 - more) / whole + more / (whole + 1))

    def reliability(self, people: float) -> float:
        """Spearman and Brown's formula. It takes two people on a pair to split them."""
        return 1 / (1 + self._mean_noise(people)) if people >= 2 else 0.0

    def accuracy(self, people: float) -> float:
        if people * self.units < self._items - 1:  # too few pairs to connect the items
            return 0.0
        density = self.units / self._items
        return learning.accuracy(people / self._noise, density, self._difficulty())

    def model_power(self, people: float) -> float:
        """Noise lowers both r's. Pairs that share an image are not independent, so with few images
        no number of people is enough."""
        options, pairs = self._options, self.units * min(people, 1)
        if self._items < MIN_ITEMS:
            return 0.0
        gap = partial(_gap_variance, options.best_r, options.rival_r, options.between_models_r)
        reliability = 1 / (1 + self._mean_noise(people))
        neighbours = 2 * max(2 * pairs / self._items - 1, 0)
        variance = (gap(reliability) + neighbours * _IMAGE_SHARE * reliability * gap(1)) / pairs
        effect = (options.best_r - options.rival_r) * math.sqrt(reliability / variance)
        return t_power(effect, self._items / 2)

    def asymmetry_power(self, people: float) -> float:
        """The paired t test on one pair's times in its two directions."""
        options, count = self._options, math.floor(people + 1e-9)
        if count < 2 or count * options.trials_per_pair < MIN_TRIALS:
            return 0.0
        noise = noise_of(options.trials_per_pair / 2) * (1 + (1 + options.asymmetry) ** 2)
        effect = options.asymmetry / self._spread * math.sqrt(count / noise)
        return t_power(effect, count - 1, ALPHA / options.asymmetry_tests)


def _gap_variance(one: float, other: float, between: float, reliability: float) -> float:
    """That of the difference between two models' r, times the pairs (Pearson and Filon 1898)."""
    a, b = one * reliability**0.5, other * reliability**0.5
    shared = between * (1 - a * a - b * b) - a * b * (1 - a * a - b * b - between**2) / 2
    return float((1 - a * a) ** 2 + (1 - b * b) ** 2 - 2 * shared)
