"""Accuracy in each cell: an observer under one combination of the factors' levels."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from popout_analysis.factors.columns import combinations
from popout_analysis.reading.spellings import level
from popout_analysis.stats.arrays import Bools, Floats, Ints, group_sum, known_mean, ratio
from popout_analysis.stats.inference import group_estimates
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.mentions import mention

PREFIX = "column "
"""Before the name of a user's column in the table of trials, to keep it from the analysis's own."""
RESERVED = (
    *("observer", "kind", "trials", "accuracy", "chance", "observers", "count", "low", "high"),
    *("factor", "threshold", "outside", "lapse", "scale", "resampled"),
)
_MAX_SPREAD = 20_000_000


def spread(trials: pd.DataFrame, factors: Sequence[str]) -> pd.DataFrame:
    """The trials, where a model's that has no level of a factor stands at each of people's.

    A level that belongs to the image, such as its pose, is that at which people saw the image. One
    that is crossed with the images, such as a duration, is each in turn.
    """
    by, human = [PREFIX + name for name in factors], trials["kind"] == "human"
    people, models = trials[human], trials[~human]
    if people.empty or models.empty:
        return trials
    parts, cells = [people], people[by].drop_duplicates()
    for name in by:  # The item table may write 0.5 where people's trials have 0.50.
        spelled = {level(one): one for one in cells[name]}
        own_spelling = {one: spelled.get(level(one), one) for one in models[name].unique()}
        models = models.assign(**{name: models[name].map(own_spelling)})
    for blank, own in models.groupby([models[name] == "" for name in by]):
        missing = [name for name, lacks in zip(by, blank, strict=True) if lacks]
        shown = ["item", *(n for n in ("condition", "choices") if n in own and own[n].ne("").all())]
        crossed = [name for name in missing if _is_crossed(people, shown, name)]
        rows = own.drop(columns=missing)
        if missing and len(rows) * len(cells) > _MAX_SPREAD:
            raise LimitError(
                f"{len(rows):,} trials of models in each of {len(cells):,} cells are more than the "
                f"limit of {_MAX_SPREAD:,}. Choose fewer factors with {mention('by')}."
            )
        if tied := [name for name in missing if name not in crossed]:
            rows = rows.merge(people[shown + tied].drop_duplicates(), "left", shown)
            rows[tied] = rows[tied].fillna("")
        if crossed:
            given = [name for name in by if name not in crossed]
            rows = rows.merge(cells, "left", given) if given else rows.merge(cells, "cross")
            rows[crossed] = rows[crossed].fillna("")
        parts.append(rows)
    return pd.concat(parts, ignore_index=True)


def _is_crossed(people: pd.DataFrame, shown: list[str], factor: str) -> bool:
    """Whether most of the images that were shown again were shown at another level."""
    seen = people.groupby(shown)[factor].agg(["size", "nunique"])
    return bool(2 * seen["nunique"].gt(1).sum() > seen["size"].gt(1).sum())


@dataclass(frozen=True, kw_only=True)
class Cells:
    """Arrays [observer, combination], with NaN for no trial. `levels` has each combination's."""

    observers: pd.DataFrame
    groups: dict[str, Bools]  # each group's observers, people first
    levels: pd.DataFrame
    trials: Floats
    accuracy: Floats
    chance: Floats

    @property
    def human(self) -> Bools:
        return np.asarray(self.observers["kind"] == "human")

    def table(self) -> pd.DataFrame:
        """A row for each observer and combination."""
        observer, combination = at = np.nonzero(self.trials)
        who = self.observers[["name", "kind"]].rename(columns={"name": "observer"}).iloc[observer]
        parts = (one.reset_index(drop=True) for one in (who, self.levels.iloc[combination]))
        return pd.concat(parts, axis="columns").assign(
            trials=self.trials[at].astype(int), accuracy=self.accuracy[at], chance=self.chance[at]
        )

    def means(self) -> pd.DataFrame:
        """Each group's mean over its observers in each combination, with its t interval."""
        count, tables = len(self.levels), []
        for name, own in self.groups.items():
            combination = np.tile(np.arange(count), own.sum())
            mean = group_estimates(combination, self.accuracy[own].ravel(), count)
            low, high = np.clip(mean.interval, 0, 1)
            table = self.levels.assign(
                count=np.count_nonzero(self.trials[own], axis=0),
                accuracy=mean.value,
                low=low,
                high=high,
                chance=known_mean(self.chance[own], axis=0),
            )
            table.insert(0, "observers", name)
            tables.append(table[table["count"] > 0])
        return pd.concat(tables, ignore_index=True)

    def by(self, factors: Sequence[str]) -> Cells:
        """With each observer's cells averaged over the other factors."""
        levels, which = combinations(self.levels[list(factors)])
        member, seen = np.eye(len(levels))[which], self.trials > 0
        accuracy, chance = (
            ratio(np.where(seen, values, 0) @ member, seen @ member)
            for values in (self.accuracy, self.chance)
        )
        return Cells(
            observers=self.observers,
            groups=self.groups,
            levels=levels,
            trials=self.trials @ member,
            accuracy=accuracy,
            chance=chance,
        )


def cells_of(
    trials: pd.DataFrame, observers: pd.DataFrame, groups: dict[str, Bools], factors: Sequence[str]
) -> tuple[Cells, Ints]:
    """The cells of trials that have been `spread`, and the number of each trial's combination."""
    by = trials[[PREFIX + name for name in factors]].set_axis(list(factors), axis="columns")
    levels, combination = combinations(by)
    shape = len(observers), len(levels)
    observer = pd.Index(observers["name"]).get_indexer(pd.Index(trials["observer"]))
    count, hits, chance = (
        group_sum(observer * shape[1] + combination, values, shape[0] * shape[1]).reshape(shape)
        for values in (np.ones(len(trials)), trials["correct"], trials["chance"])
    )
    cells = Cells(
        observers=observers,
        groups=groups,
        levels=levels,
        trials=count,
        accuracy=ratio(hits, count),
        chance=ratio(chance, count).round(12),
    )
    return cells, combination


def groups_of(
    trials: pd.DataFrame, observers: pd.DataFrame, column: str | None
) -> dict[str, Bools]:
    """People and models, each divided by the column if one is named."""
    kind = observers["kind"].map({"human": "People", "model": "Models"})
    names = kind
    if column:
        stated = trials[["observer", PREFIX + column]].drop_duplicates()
        given = stated[stated[PREFIX + column] != ""].set_index("observer")[PREFIX + column]
        if len(twice := given.index[given.index.duplicated()]):
            first, second, *_ = given[twice[0]]
            raise InputError(
                f'Observers cannot be grouped by "{column}": {twice[0]} has both "{first}" and '
                f'"{second}". To compare levels within an observer, use {mention("by", column)}.'
            )
        own = observers["name"].map(given).fillna("").astype("str")
        shared = kind.groupby(own).transform("nunique") > 1
        rest = kind.mask(own.ne("").groupby(kind).transform("any"), "Other " + kind.str.lower())
        names = own.mask(shared, kind + ", " + own).mask(own == "", rest)
    return {name: np.asarray(names == name) for name in names.unique()}
