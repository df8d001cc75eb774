"""A psychometric function for each numeric factor, group and combination of the other factors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis.factors import psychometric
from popout_analysis.factors.columns import as_numbers, combinations, labels
from popout_analysis.recognition.cells import Cells
from popout_analysis.stats.arrays import Floats, known_mean, members

ALL = "(all)"
_MOST_CURVES = 60  # for one factor; of more, only those averaged over the other factors are fitted


@dataclass(frozen=True, kw_only=True)
class Curve:
    """One group's fit. `at` has the other factors' levels, and is empty for the mean over them."""

    factor: str
    observers: str
    at: dict[str, str]
    levels: Floats
    accuracy: Floats
    fit: psychometric.Fit

    @property
    def label(self) -> str:
        return ", ".join(filter(None, [self.observers, *labels(pd.DataFrame([self.at]))]))


def fitted_curves(
    cells: Cells, resamples: int, rng: np.random.Generator
) -> tuple[list[Curve], list[str]]:
    """The curves, and a warning for each that is missing or needs care."""
    curves, warnings = [], []
    for factor in map(str, cells.levels):
        numbers = np.isfinite(as_numbers(cells.levels[factor].unique().tolist()))
        if numbers.sum() < psychometric.MIN_LEVELS:
            if numbers.sum() == 2 and not numbers.all():
                warnings.append(
                    f"There is no threshold for {factor}: a psychometric function needs "
                    f"{psychometric.MIN_LEVELS} levels that are numbers."
                )
            continue
        views, others = [cells.by([factor])], combinations(cells.levels.drop(columns=factor))[0]
        if len(others) * len(cells.groups) > _MOST_CURVES:
            warnings.append(
                f"Thresholds for {factor} are given only over all of {', '.join(others.columns)}: "
                f"the limit is {_MOST_CURVES} curves."
            )
        elif len(others) > 1:
            views.append(cells)
        curves += [curve for one in views for curve in _curves(one, factor, resamples, rng)]
    if beyond := [curve for curve in curves if curve.fit.outside]:
        warnings.append(
            f"{len(beyond):,} of the {len(curves):,} thresholds lie outside the levels that were "
            f"tested, such as that of {beyond[0].factor} for {beyond[0].label}. They are marked, "
            "and are extrapolated or missing."
        )
    return curves, warnings


def _curves(cells: Cells, factor: str, resamples: int, rng: np.random.Generator) -> Iterator[Curve]:
    others, which = combinations(cells.levels.drop(columns=factor))
    numbers = as_numbers(cells.levels[factor].tolist())
    for name, group in cells.groups.items():
        for (_, at), combination in zip(others.iterrows(), members(which), strict=True):
            tested = cells.trials[group][:, combination].any(axis=0)
            own = combination[tested & np.isfinite(numbers[combination])]
            if len(set(numbers[own])) < psychometric.MIN_LEVELS:
                continue
            part: Any = np.ix_(group & cells.trials[:, own].any(axis=1), own)
            mean, chance = (known_mean(one[part], axis=0) for one in (cells.accuracy, cells.chance))
            human = bool(cells.human[group].all())
            # A model has no durations, even where each went with images of its own.
            responds = human or (np.ptp(mean) > 1e-12 and not factor.endswith("_ms"))
            if responds and np.ptp(chance) < 0.05:  # The lower bound must be one, and known.
                fit = psychometric.fit(
                    numbers[own],
                    cells.accuracy[part],
                    cells.trials[part],
                    float(chance.mean()),
                    sampled=human,
                    resamples=resamples,
                    rng=rng,
                )
                yield Curve(
                    factor=factor,
                    observers=name,
                    at={str(other): level for other, level in at.items()},
                    levels=numbers[own],
                    accuracy=mean,
                    fit=fit,
                )


def threshold_table(curves: list[Curve], factors: list[str]) -> pd.DataFrame:
    """A row for each curve. The fitted factor's own column is empty."""
    others = [name for name in factors if any(curve.factor != name for curve in curves)]
    return pd.DataFrame(
        {
            "observers": curve.observers,
            "factor": curve.factor,
            **{name: "" if name == curve.factor else curve.at.get(name, ALL) for name in others},
            "threshold": curve.fit.threshold,
            "low": curve.fit.low,
            "high": curve.fit.high,
            "outside": curve.fit.outside,
            "lapse": curve.fit.parameters[2],
            "chance": curve.fit.chance,
            "scale": "log" if curve.fit.scale.logarithmic else "linear",
            "resampled": curve.fit.resampled,
        }
        for curve in curves
    )
