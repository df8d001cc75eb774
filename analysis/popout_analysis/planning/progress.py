"""How near a running study is to its aim, by one number."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from popout_analysis.analysis import Dataset
from popout_analysis.planning import recognition
from popout_analysis.reading.pooling import people_apart
from popout_analysis.search.estimation.analysis import MIN_PAIRS
from popout_analysis.search.estimation.estimates import TRUSTED_R, Estimator
from popout_analysis.search.format import FORMAT
from popout_analysis.search.measurement import measure
from popout_analysis.stats.arrays import Ints
from popout_stimuli.errors import InputError

_PAIRS_JUDGED = 50_000


@dataclass(frozen=True, kw_only=True)
class Gauge:
    """`of(dataset, names, units)` gives the participants and the value, or raises `InputError` with
    the reason why there is none. `units` are the study's, as rows of indices into `names`."""

    title: str
    measure: str
    meaning: str
    falls: bool  # whether less is better
    trusted_from: float = 0  # a lower value reaches no target
    of: Callable[[Dataset, Sequence[str], Ints | None], tuple[int, float]]

    def reaches(self, value: float, target: float) -> bool:
        return value <= target if self.falls else value >= max(target, self.trusted_from)


def _accuracy(dataset: Dataset, names: Sequence[str], units: Ints | None) -> tuple[int, float]:
    """Over all the study's pairs. Of those whose items no trials connect, nothing is known."""
    measured, rng = measure(people_apart(dataset.trials, FORMAT).frame), np.random.default_rng(0)
    if len(measured.pairs) < MIN_PAIRS:
        raise InputError(f"Estimates need {MIN_PAIRS} measured pairs.")
    experiments = measured.accounting.experiments.values()
    estimator = Estimator.fit(measured.trials, rng, experiments=experiments)
    numbers = pd.Index(measured.items, dtype="str").get_indexer(pd.Index(list(names)))
    pairs = measured.pairs if units is None else numbers[units]
    pairs = rng.permutation(pairs)[:_PAIRS_JUDGED]
    first, second = estimator.seen.component[pairs.T]
    known = (first == second) & (pairs >= 0).all(axis=1)
    if known.sum() < MIN_PAIRS:
        raise InputError(f"The trials connect fewer than {MIN_PAIRS} of the study's pairs.")
    r = estimator.expected_r(pairs[known]) * known.mean() ** 0.5
    return len(measured.trials.participants), float(r)


def _kappa_width(dataset: Dataset, names: Sequence[str], units: Ints | None) -> tuple[int, float]:
    found = recognition.read_pilot(dataset)
    return found.participants, found.width


GAUGES = {
    "search": Gauge(
        title="Accuracy of the estimates",
        measure="Expected r",
        meaning="The r that the model expects between its estimates, made without the images, and "
        "the true dissimilarities. That is accuracy over all pairs: a pair that is odd in a way of "
        f"its own still needs its own trials. Below {TRUSTED_R}, the figure can be much too high, "
        "and closes no study.",
        falls=False,
        trusted_from=TRUSTED_R,
        of=_accuracy,
    ),
    "recognition": Gauge(
        title="Precision of kappa",
        measure="Width of its interval",
        meaning="The width of the 95% interval of error consistency between the participants. It "
        "is over objects, so past some number of people only more images narrow it.",
        falls=True,
        of=_kappa_width,
    ),
}
