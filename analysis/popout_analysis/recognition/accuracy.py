"""Accuracy by condition and against angle, and the gap between people and models."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from popout_analysis.recognition.answers import Answers, Counts
from popout_analysis.recognition.resampling import MIN_OBJECTS, interval
from popout_analysis.stats.arrays import Floats, Ints, known_mean, ratio
from popout_analysis.stats.bootstrap import draw_counts
from popout_analysis.stats.correlation import pearson
from popout_analysis.stats.inference import Estimate, group_estimates, mean_and_se

BY_CONDITION = "condition"
"""The one axis of a study whose items have no angles."""


@dataclass(frozen=True, kw_only=True)
class Point:
    """A place on a curve: an angle about an axis, or a condition."""

    axis: str
    level: float | str
    views: Ints


def points_of(answers: Answers) -> list[Point]:
    """A curve for each axis if every item has an angle; otherwise one over the conditions.

    At 0° the axes show the same picture, so those views begin every curve.
    """
    axis, angle = answers.views["axis"].to_numpy(), answers.views["angle"].to_numpy(float)
    if np.isnan(angle).any() or not angle.any():
        numbers = pd.to_numeric(pd.Series(list(answers.conditions)), errors="coerce")
        levels = numbers.tolist() if np.isfinite(numbers).all() else list(answers.conditions)
        return [
            Point(axis=BY_CONDITION, level=level, views=np.arange(views.start, views.stop))
            for level, views in zip(levels, answers.conditions.values(), strict=True)
        ]
    points = []
    for name in sorted(set(axis[angle != 0]), key=lambda a: (a != "yaw", a)):
        on_curve = (axis == name) | (angle == 0)
        for level in np.unique(angle[on_curve]).tolist():
            views = np.flatnonzero(on_curve & (angle == level))
            points.append(Point(axis=name or "rotation", level=level, views=views))
    return points


def observer_accuracy(answers: Answers, weights: Counts) -> pd.DataFrame:
    """Each observer's accuracy over all their trials, with its interval over objects."""
    accuracy = answers.accuracy()
    draws = ratio(weights @ answers.hits.T, weights @ answers.trials.T)
    low, high = interval(accuracy, draws, answers.object_count, lowest=0)
    trials = answers.trials.sum(axis=1, dtype=float).astype(int)
    return answers.observers.assign(
        trials=trials, accuracy=accuracy, accuracy_low=low, accuracy_high=high
    )


def by_condition(answers: Answers) -> pd.DataFrame:
    """A row for each observer and condition."""
    starts = [views.start for views in answers.conditions.values()]
    hits, trials = (
        np.add.reduceat(counts, starts, axis=1, dtype=float)
        for counts in (answers.hits, answers.trials)
    )
    observer, condition = cells = np.nonzero(trials)
    table = answers.observers.iloc[observer].reset_index(drop=True)
    return table.assign(
        condition=np.array(list(answers.conditions), object)[condition],
        trials=trials[cells].astype(int),
        accuracy=hits[cells] / trials[cells],
    )


class Gap:
    """People's mean accuracy less the models', on views that both groups saw.

    Its interval resamples the objects and the people. The models are the ones chosen, not a sample.
    """

    def __init__(self, answers: Answers, weights: Counts, rng: np.random.Generator) -> None:
        self._answers, self._weights = answers, weights
        human = answers.human
        self._shared = np.asarray(answers.seen[human].any(0) & answers.seen[~human].any(0))
        self._people = draw_counts(int(human.sum()), len(weights) if human.any() else 0, rng)

    def over(self, views: Ints) -> dict[str, float]:
        """The gap on these views, with its 95% interval."""
        answers, human = self._answers, self._answers.human
        views = views[self._shared[views]]
        if not len(views):
            return dict.fromkeys(("gap", "gap_low", "gap_high"), np.nan)
        accuracy, weights = answers.accuracy(views), self._weights[:, views]
        gap = float(known_mean(accuracy[human]) - known_mean(accuracy[~human]))
        drawn = ratio(weights @ answers.hits[:, views].T, weights @ answers.trials[:, views].T)
        counted = self._people * ~np.isnan(drawn[:, human])
        people = ratio(np.nansum(drawn[:, human] * counted, axis=1), counted.sum(axis=1))
        objects = len(np.unique(answers.objects[views]))
        gaps = people - known_mean(drawn[:, ~human], axis=1)
        low, high = interval(gap, gaps[:, None], max(objects, MIN_OBJECTS))[:, 0]
        return {"gap": gap, "gap_low": low, "gap_high": high}


@dataclass(frozen=True, kw_only=True)
class Curves:
    """`points` has each group's mean at each point, and `accuracy` is [observer, point]."""

    points: pd.DataFrame
    accuracy: Floats
    axes: pd.DataFrame
    overall_gap: dict[str, float]
    r_with_humans: Floats  # each observer's curve against the mean of the (other) people's


def curves(answers: Answers, trials: pd.DataFrame, gap: Gap) -> Curves:
    """Accuracy and response time along each axis, and how alike the groups' curves are."""
    points, human = points_of(answers), answers.human
    accuracy = np.column_stack([answers.accuracy(point.views) for point in points])
    rows = []
    for point, column in zip(points, accuracy.T, strict=True):
        row: dict[str, object] = {
            "axis": point.axis,
            "level": point.level,
            "items": len(point.views),
        }
        row["human"], row["human_sem"] = mean_and_se(column[human])
        row["model"], row["model_sem"] = mean_and_se(column[~human])
        row |= gap.over(point.views)
        rows.append(row)
    times = _response_times(answers, trials, points)
    table = pd.DataFrame(rows).assign(rt_s=times.value, rt_sem_s=times.se)
    axes = [
        {
            "axis": axis,
            **gap.over(np.concatenate([points[n].views for n in curve.index])),
            "curve_r": float(pearson(curve["human"], curve["model"])),
        }
        for axis, curve in table.groupby("axis", sort=False)
    ]
    # The origin stands on every axis, but is one measurement.
    distinct = accuracy[:, ~(table["level"].eq(0) & table["level"].duplicated()).to_numpy()]
    known = ~np.isnan(distinct) & human[:, None]
    people = np.where(known, distinct, 0)
    others = ratio(people.sum(axis=0) - people, known.sum(axis=0) - known)
    return Curves(
        points=table,
        accuracy=accuracy,
        axes=pd.DataFrame(axes),
        overall_gap=gap.over(np.arange(len(answers.views))),
        r_with_humans=pearson(distinct, others),
    )


def _response_times(answers: Answers, trials: pd.DataFrame, points: list[Point]) -> Estimate:
    """At each point, the mean of people's median times on correct trials."""
    observer, view = np.divmod(answers.cells, len(answers.views))
    times = pd.DataFrame({"observer": observer, "view": view, "rt_s": trials["rt_s"].to_numpy()})
    times = times[trials["correct"].to_numpy() & answers.human[observer]]
    places = pd.DataFrame({"view": np.concatenate([point.views for point in points])})
    places["point"] = np.arange(len(points)).repeat([len(point.views) for point in points])
    medians = times.merge(places).groupby(["point", "observer"])["rt_s"].median().reset_index()
    return group_estimates(medians["point"].to_numpy(), medians["rt_s"].to_numpy(), len(points))
