"""The slopes analysis: a line through each participant's times, for each combination of levels."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from popout_analysis.analysis import Analysis, Dataset, Steps
from popout_analysis.factors import columns, differences
from popout_analysis.factors.effects import effects
from popout_analysis.factors.options import FactorOptions
from popout_analysis.parts import Headline, Part, Plot, Table, details, evidence
from popout_analysis.result import Result, joined
from popout_analysis.search.presence import PRESENT, presence_of
from popout_analysis.search.slopes.figure import search_functions
from popout_analysis.search.trials import judge_speed
from popout_analysis.stats.arrays import Bools, Floats, Ints, group_mean, known_mean, ratio
from popout_analysis.stats.inference import Estimate, group_estimates
from popout_analysis.stats.ordering import natural_order
from popout_analysis.too_fast import TooFastOptions
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.mentions import mention
from popout_stimuli.options import option

_TITLE = "Search slopes"
_SET_SIZE = "set_size"
_RESERVED = (
    *("slope_ms", "low", "high", "intercept_ms", "participants", "trials", "error_rate"),
    *("participant", "rt_ms"),
)
_MOST_HEADLINES = 12
_MAX_MEANS = 20_000_000


class SlopesOptions(TooFastOptions, FactorOptions):
    """Options of the slopes analysis."""

    same_participants: bool = option(
        False, "Participants of one name in different experiments are one person."
    )


@dataclass(frozen=True, kw_only=True)
class Means:
    """Arrays [participant, cell, set size], with NaN where there is no trial to average."""

    participants: list[str]
    cells: pd.DataFrame
    sizes: Floats
    rt_ms: Floats  # of correct trials
    error_rate: Floats
    correct_trials: Ints

    def lines(self) -> tuple[Floats, Floats]:
        """The least-squares slope and intercept [participant, cell]; NaN below two set sizes."""
        sizes = np.where(np.isnan(self.rt_ms), np.nan, self.sizes)
        size, time = known_mean(sizes, axis=2), known_mean(self.rt_ms, axis=2)
        centred = sizes - size[..., None]
        slope = ratio(np.nansum(centred * self.rt_ms, axis=2), np.nansum(centred**2, axis=2))
        return slope, time - slope * size


def run(dataset: Dataset, options: SlopesOptions, steps: Steps) -> Result:
    trials = dataset.trials
    if "rt_s" not in trials or _SET_SIZE not in trials:
        raise InputError(
            "Slopes need response times and a column set_size: the number of items in each array. "
            f"If it has another name, read the file with {mention('columns', 'set_size=NAME')}."
        )
    fast = judge_speed(trials, options)
    flags = {
        name: trials[name].to_numpy(bool) for name in ("practice", "spoiled") if name in trials
    }
    sizes, counted = _set_sizes(trials), np.ones(len(trials), dtype=bool)
    left_out = dict(dataset.left_out)
    for reason, rows in {**flags, **fast.left_out, "no set size": np.isnan(sizes)}.items():
        if count := int(np.sum(counted & rows)):
            left_out[reason] = left_out.get(reason, 0) + count
        counted &= ~rows
    levels = _levels(dataset, options, counted)
    factors = levels.columns.tolist()
    summary = {"factors": factors, "columns_used": [*factors, _SET_SIZE], "left_out": left_out}
    if not counted.any():
        reason = "Every trial is practice, spoiled or too fast, so there is nothing to analyse."
        nothing = summary | {"participants": 0, "trials": 0, "slopes": []}
        return joined(_TITLE, Part(summary=nothing, warnings=(reason,)), fast.notes())
    means = _means(trials[counted], levels, sizes[counted])
    tests = effects(means.cells, means.lines()[0], "slopes")
    blank = left_out.get("no set size")
    warnings = (f"Trials with no set_size are left out: {blank:,}.",) if blank else ()
    account = Part(summary=summary, warnings=warnings)
    return joined(_TITLE, _found(means), tests, account, fast.notes())


def _set_sizes(trials: pd.DataFrame) -> Floats:
    text = columns.values_of(_SET_SIZE, trials, None, "target")
    sizes = columns.as_numbers(text.categories.tolist())
    if len(bad := text.categories[~(sizes >= 0) & ~text.categories.isin(["", "NA", "NaN"])]):
        raise InputError(f'A set_size is "{bad[0]}". It must be the number of items in the array.')
    return np.asarray(sizes[text.codes])


def _levels(dataset: Dataset, options: SlopesOptions, counted: Bools) -> pd.DataFrame:
    """An item's level is that of the target or, on a trial that names none, the distractor."""
    names = columns.factor_names(dataset, options.by, _RESERVED)
    names = [name for name in names if not columns.same_name(name, _SET_SIZE)]
    trials = dataset.trials[counted]
    if PRESENT in trials and not any(columns.same_name(name, PRESENT) for name in names):
        names.append(PRESENT)
    if dataset.items is not None and (unnamed := trials["target"] == "").any():
        trials = trials.assign(target=np.where(unnamed, trials["distractor"], trials["target"]))
    found = {name: columns.values_of(name, trials, dataset.items, "target") for name in names}
    return pd.DataFrame(found, index=pd.RangeIndex(len(trials)))


def _means(trials: pd.DataFrame, levels: pd.DataFrame, sizes: Floats) -> Means:
    cells, cell = columns.combinations(levels)
    person, found = pd.factorize(trials["participant"])
    names = sorted(found.tolist(), key=natural_order)
    person = pd.Index(names).get_indexer(found.tolist())[person]
    size, distinct = pd.factorize(sizes, sort=True)
    shape = len(names), len(cells), len(distinct)
    if (total := int(np.prod(shape))) > _MAX_MEANS:
        raise LimitError(
            f"{shape[0]:,} participants, {shape[1]:,} combinations and {shape[2]:,} set sizes make "
            f"{total:,} means; the limit is {_MAX_MEANS:,}."
        )
    place, rt_ms = np.ravel_multi_index((person, cell, size), shape), 1000 * trials["rt_s"].array
    right = ~np.isnan(rt_ms) & np.asarray(trials.get("correct", True), dtype=bool)
    return Means(
        participants=names,
        cells=cells,
        sizes=np.asarray(distinct),
        rt_ms=group_mean(place[right], np.asarray(rt_ms[right]), total).reshape(shape),
        error_rate=group_mean(place, 1.0 - right, total).reshape(shape),
        correct_trials=np.bincount(place[right], minlength=total).reshape(shape),
    )


def _over_people(values: Floats) -> Estimate:
    """The mean over the first axis, flattened."""
    size = values[0].size
    return group_estimates(np.tile(np.arange(size), len(values)), values.ravel(), size)


def _found(means: Means) -> Part:
    (slope, intercept), cells = means.lines(), means.cells
    mean, person, cell = _over_people(slope), *np.nonzero(~np.isnan(slope))
    slopes = cells.assign(
        slope_ms=mean.value,
        low=mean.interval[0],
        high=mean.interval[1],
        intercept_ms=known_mean(intercept, axis=0),
        error_rate=known_mean(known_mean(means.error_rate, axis=2), axis=0),
        participants=np.sum(~np.isnan(slope), axis=0),
        trials=means.correct_trials.sum(axis=(0, 2)),
    )
    own = cells.iloc[cell].assign(
        slope_ms=slope[person, cell], intercept_ms=intercept[person, cell]
    )
    own.insert(0, "participant", np.array(means.participants)[person])
    points, names = _points(means), _names(cells)
    tables = {
        "slopes": Table(
            title="Slopes",
            frame=slopes,
            caption="slope_ms is in ms an item: the mean of the participants' slopes, with its 95% "
            "t interval. trials counts the correct ones, which give the times.",
        ),
        "slope_differences": Table(
            title="Differences between slopes",
            frame=differences.differences(cells, slope, "difference_ms"),
            caption=differences.CAPTION,
        ),
        "set_sizes": Table(
            title="Times and errors at each set size",
            frame=points.reset_index(drop=True),
            caption="Means over participants, with standard errors. No answer counts as an error.",
        ),
        "participant_slopes": Table(
            title="Each participant's slopes", frame=own.reset_index(drop=True)
        ),
    }
    plot = Plot(
        title="Search time and errors against set size",
        draw=partial(search_functions, points, slopes, names),
        caption="Points are means over participants, with standard errors. Lines are the means of "
        "their fits to correct trials.",
        size_in=(8.4, 3.8 + 0.1 * min(len(cells), 16)),
    )
    counts = {"participants": len(means.participants), "trials": int(slopes["trials"].sum())}
    return Part(
        summary=counts | {"slopes": slopes.to_dict("records")},
        headlines=tuple(_headlines(slopes, names))[:_MOST_HEADLINES],
        tables={name: one for name, one in tables.items() if len(one.frame)},
        figures={"slopes": plot},
        warnings=tuple(_warnings(means, slope, names)),
    )


def _points(means: Means) -> pd.DataFrame:
    """A row for each cell and set size, whose index is the cell's number."""
    times, errors = _over_people(means.rt_ms), _over_people(means.error_rate)
    cells = means.cells.iloc[np.arange(len(means.cells)).repeat(len(means.sizes))]
    points = cells.assign(
        set_size=np.tile(means.sizes, len(means.cells)),
        rt_ms=times.value,
        rt_sem_ms=times.se,
        error_rate=errors.value,
        error_rate_sem=errors.se,
    )
    return points[~np.isnan(errors.value)]


def _names(cells: pd.DataFrame) -> list[str]:
    """The cells in words, such as "orientation upright, target absent"."""
    worded = cells.copy()
    for name in cells:
        if columns.same_name(str(name), PRESENT):
            truth = presence_of(pd.Categorical(cells[name]))
            worded[name] = cells[name].mask(truth == 1, "present").mask(truth == 0, "absent")
            worded = worded.rename(columns={name: "target"})
    return [name or "all trials" for name in columns.labels(worded)]


def _headlines(slopes: pd.DataFrame, names: list[str]) -> Iterator[Headline]:
    for name, row in zip(names, slopes.to_dict("records"), strict=True):
        if row["participants"]:
            yield Headline(
                label=f"Slope, {name}",
                value=f"{row['slope_ms']:z.1f} ms an item",
                detail=details(
                    evidence(row["low"], row["high"], ".1f"), f"{row['error_rate']:.1%} errors"
                ),
            )


def _warnings(means: Means, slope: Floats, names: list[str]) -> Iterator[str]:
    tried, people = ~np.isnan(means.error_rate).all(axis=2), np.sum(~np.isnan(slope), axis=0)
    if lacking := int(np.sum(tried & np.isnan(slope))):
        yield (
            f"There is no slope in {lacking:,} of the participants' {tried.sum():,} cells: a slope "
            "needs correct trials at two set sizes."
        )
    if (people == 1).any():
        alone = names[np.argmax(people == 1)]
        yield f"An interval needs two participants, and there is only one with a slope for {alone}."


ANALYSIS = Analysis(
    name="slopes",
    title=_TITLE,
    description="How search time and errors grow with the number of items, in each condition.",
    paradigm="search",
    options=SlopesOptions,
    run=run,
)
