"""What a recognition analysis says of its factors: cells, effects and thresholds."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from popout_analysis.factors import differences
from popout_analysis.factors.effects import effects
from popout_analysis.parts import Headline, Part, Plot, Table, details, evidence, merged
from popout_analysis.recognition import factor_figures
from popout_analysis.recognition.cells import Cells
from popout_analysis.recognition.thresholds import Curve, fitted_curves, threshold_table

_MOST_HEADLINES = 8


def by_factors(cells: Cells, resamples: int, rng: np.random.Generator) -> Part:
    """The tables and figures of the cells. Tests are of people, who alone are a sample."""
    factors, people = cells.levels.columns.tolist(), cells.accuracy[cells.human]
    curves, warnings = fitted_curves(cells, resamples, rng)
    means, thresholds = cells.means(), threshold_table(curves, factors)
    tables = {
        "cell_means": Table(
            title="Accuracy of each group in each cell",
            frame=means,
            caption="The mean of the observers' accuracies, with its 95% t interval over them. "
            "count is how many they are.",
        ),
        "thresholds": Table(
            title="Thresholds",
            frame=thresholds,
            caption="The level at which the fitted accuracy is halfway between chance and its "
            "upper bound, with its 95% bootstrap interval. outside marks an extrapolation.",
        ),
        "cell_differences": Table(
            title="Differences in people's accuracy",
            frame=differences.differences(cells.levels, people, "difference"),
            caption=differences.CAPTION,
        ),
        "cells": Table(
            title="Accuracy of each observer in each cell",
            frame=cells.table(),
            caption="A model that has no level of a factor, such as a duration, stands at each.",
        ),
    }
    warnings += [
        f'Some trials have no value of "{name}". They make a level of their own, which is blank.'
        for name in factors
        if cells.levels[name].eq("").any()
    ]
    found = Part(
        summary={
            "cell_means": means.to_dict("records"),
            "thresholds": thresholds.to_dict("records"),
        },
        headlines=tuple(_headlines(curves))[:_MOST_HEADLINES],
        tables={name: one for name, one in tables.items() if len(one.frame)},
        figures=dict(_figures(cells, curves)),
        warnings=tuple(warnings),
    )
    return merged(found, effects(cells.levels, people, "accuracy"))


def _headlines(curves: list[Curve]) -> Iterator[Headline]:
    for curve in curves:
        if not curve.at and np.isfinite((fit := curve.fit).threshold):
            outside = "outside the tested levels" if fit.outside else ""
            form = ".0f" if abs(fit.threshold) >= 100 else ".3g"
            limits = evidence(fit.low, fit.high, form) if np.isfinite(fit.high) else ""
            yield Headline(
                label=f"Threshold of {curve.factor}, {curve.observers}",
                value=f"{fit.threshold:{form}}",
                detail=details(limits, outside),
            )


def _figures(cells: Cells, curves: list[Curve]) -> Iterator[tuple[str, Plot]]:
    if len(cells.levels.columns):
        along, *across = shown = factor_figures.plotted_factors(cells.levels)
        rest = [name for name in cells.levels if name not in shown]
        plotted = cells.by([*across, along])
        plot = Plot(
            title=f"Accuracy: {' by '.join([*across, along])}",
            draw=partial(factor_figures.factor_panels, plotted),
            caption="Each group's mean, with its 95% interval over observers. Thin lines are "
            "single models." + (f" Averaged over {', '.join(map(str, rest))}." if rest else ""),
            size_in=factor_figures.size_in(
                len(plotted.levels[across].drop_duplicates()) if across else 1
            ),
        )
        yield "factors", plot
    if curves:
        plot = Plot(
            title="Psychometric functions",
            draw=partial(factor_figures.psychometric_panels, curves),
            caption="Points are means over observers. A diamond marks each threshold, with its 95% "
            "interval.",
            size_in=(max(5.2, 4 * len({curve.factor for curve in curves})), 4),
        )
        yield "psychometric", plot
