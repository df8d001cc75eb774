"""The search trials that count, coded as arrays, and an account of those that do not."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from popout_analysis.search.presence import target_present
from popout_analysis.stats.arrays import Bools, Floats, Ints, group_mean, known_mean, members
from popout_analysis.stats.ordering import natural_order
from popout_analysis.too_fast import FastAnswers, TooFastOptions, fast_answers
from popout_stimuli.errors import LimitError

MAX_PAIRS = 2_000_000


@dataclass(frozen=True, kw_only=True)
class Trials:
    """Correct trials, in cells: a cell is one participant's trials of one unordered pair.

    Trials are in order of cell and cells in order of pair, whatever the order of the input.
    `direction` is 0 when the pair's first item was the target. `value` is the search time in
    seconds or, if not `timed`, a ready-made dissimilarity.
    """

    participants: tuple[str, ...]
    items: tuple[str, ...]
    pairs: Ints
    cell_pair: Ints
    cell_participant: Ints
    cell: Ints
    direction: Ints
    value: Floats
    timed: bool

    @property
    def side(self) -> Ints:
        """For each trial, the number of its cell and direction."""
        return 2 * self.cell + self.direction

    @property
    def owner(self) -> Ints:
        """For each trial, the number of its participant."""
        return self.cell_participant[self.cell]

    @property
    def ordered_pair(self) -> Ints:
        """For each trial, the number of its target and distractor."""
        return 2 * self.cell_pair[self.cell] + self.direction

    def side_means(self) -> Floats:
        """The mean over repeats, [cell, direction]; NaN for a direction with no trial."""
        return group_mean(self.side, self.value, 2 * len(self.cell_pair)).reshape(-1, 2)

    def cell_means(self) -> Floats:
        """The mean over repeats and then over the two directions."""
        return known_mean(np.ascontiguousarray(self.side_means().T), axis=0)

    def only(self, kept: Bools) -> Trials:
        """These trials alone. Cells keep their numbers, so some may be empty."""
        return dataclasses.replace(
            self, cell=self.cell[kept], direction=self.direction[kept], value=self.value[kept]
        )

    def named(self, pairs: Ints) -> pd.DataFrame:
        """The columns `item_a` and `item_b` for pairs of item numbers."""
        names = pd.Index(self.items, dtype="str")
        return pd.DataFrame({"item_a": names[pairs[:, 0]], "item_b": names[pairs[:, 1]]})


@dataclass(frozen=True, kw_only=True)
class Accounting:
    """What became of the rows. `errors` and `timeouts` are for each of the counted pairs."""

    left_out: Mapping[str, int]
    errors: Ints
    timeouts: Ints
    unmeasured: pd.DataFrame  # pairs that were tried, but never answered correctly
    experiments: Mapping[str, Ints]  # the pairs that each experiment measured
    returning: int  # participants who are in more than one experiment


def judge_speed(frame: pd.DataFrame, options: TooFastOptions) -> FastAnswers:
    """The too-fast answers among the trials that are neither practice nor spoiled."""
    sound = ~(_flag(frame, "practice", False) | _flag(frame, "spoiled", False))
    return fast_answers(frame, "participant", sound, options, keep_zero=False)


def count_trials(frame: pd.DataFrame, fast: FastAnswers) -> tuple[Trials, Accounting]:
    """Code a table of trials, leaving out practice, spoiled, too-fast, wrong and timed-out ones."""
    timed = "rt_s" in frame
    value = frame["rt_s" if timed else "dissimilarity"].to_numpy(dtype=float)
    items, (target, distractor) = _coded(frame["target"], frame["distractor"], blank=False)
    key = np.minimum(target, distractor) * len(items) + np.maximum(target, distractor)
    blank = "timed out" if timed else "no value"
    counted, dropped = _sort_out(
        {
            "practice": _flag(frame, "practice", False),
            "spoiled": _flag(frame, "spoiled", False),
            "target absent": ~target_present(frame),
            "mixed distractors": _mixed(frame),
            "no target or distractor": np.minimum(target, distractor) < 0,
            "target same as distractor": target == distractor,
            **fast.left_out,
            blank: np.isnan(value),
            "wrong": ~_flag(frame, "correct", True),
        }
    )
    participants, (participant,) = _coded(frame["participant"][counted])
    pair, keys = pd.factorize(key[counted], sort=True)
    if len(keys) > MAX_PAIRS:
        raise LimitError(f"The trials have {len(keys):,} pairs; the limit is {MAX_PAIRS:,}.")
    side = 2 * (pair * len(participants) + participant) + (target > distractor)[counted]
    order = np.argsort(side)
    side = side[order]
    starts = np.diff(side // 2, prepend=-1) > 0
    trials = Trials(
        participants=participants,
        items=items,
        pairs=np.column_stack(np.divmod(keys, len(items))),
        cell_pair=pair[order[starts]],
        cell_participant=participant[order[starts]],
        cell=np.cumsum(starts) - 1,
        direction=side % 2,
        value=value[counted][order],
        timed=timed,
    )
    failures = pd.DataFrame(
        {
            "errors": pd.Series(key[dropped["wrong"]]).value_counts(),
            "timeouts": pd.Series(key[dropped[blank]]).value_counts(),
        }
    )
    failures = failures.fillna(0).astype(int).sort_index()
    measured = failures.reindex(keys, fill_value=0)
    never = failures[~failures.index.isin(keys)]
    never_pairs = np.column_stack(np.divmod(never.index.to_numpy(dtype=int), len(items)))
    experiments, returning = _experiments(frame, counted, pair, participant)
    return trials, Accounting(
        left_out={reason: int(rows.sum()) for reason, rows in dropped.items() if rows.any()},
        errors=measured["errors"].to_numpy(),
        timeouts=measured["timeouts"].to_numpy(),
        unmeasured=trials.named(never_pairs).join(never.reset_index(drop=True)),
        experiments=experiments,
        returning=returning,
    )


def _mixed(frame: pd.DataFrame) -> Bools:
    if "distractors" not in frame:
        return np.zeros(len(frame), dtype=bool)
    return frame["distractors"].astype("str").str.contains("|", regex=False).to_numpy(dtype=bool)


def _flag(frame: pd.DataFrame, column: str, default: bool) -> Bools:
    return frame[column].to_numpy(dtype=bool) if column in frame else np.full(len(frame), default)


def _sort_out(reasons: Mapping[str, Bools]) -> tuple[Bools, dict[str, Bools]]:
    """The rows that no reason applies to, and the others under the first reason that does."""
    left = np.ones_like(next(iter(reasons.values())))
    dropped = {}
    for reason, rows in reasons.items():
        dropped[reason] = left & rows
        left = left & ~rows
    return left, dropped


def _coded(*columns: pd.Series[str], blank: bool = True) -> tuple[tuple[str, ...], list[Ints]]:
    """The columns' names in natural order, and each column as numbers into them.

    Unless `blank` is a name, an empty cell is -1.
    """
    factors = [pd.factorize(column) for column in columns]
    distinct = {str(name) for _, found in factors for name in found if blank or name != ""}
    names = sorted(distinct, key=natural_order)
    index = pd.Index(names, dtype="str")
    return tuple(names), [index.get_indexer(found.astype("str"))[code] for code, found in factors]


def _experiments(
    frame: pd.DataFrame, counted: Bools, pair: Ints, participant: Ints
) -> tuple[dict[str, Ints], int]:
    if "experiment" not in frame or not counted.any():
        return {}, 0
    names, (experiment,) = _coded(frame["experiment"][counted])
    rows = (np.sort(pd.unique(pair[trials])) for trials in members(experiment))
    visits = pd.unique(participant * len(names) + experiment) // len(names)
    return dict(zip(names, rows, strict=True)), int(np.sum(np.bincount(visits) > 1))
