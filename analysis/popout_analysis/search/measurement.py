"""From search trials to a dissimilarity for each pair, and the reliability of them all."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from popout_analysis.search.groups import find_groups, normalised
from popout_analysis.search.halves import outlier_filter
from popout_analysis.search.options import MeasureOptions
from popout_analysis.search.ready_made import ESTIMATED
from popout_analysis.search.reliability import Reliability, random_halves, split_half
from popout_analysis.search.trials import Accounting, Trials, count_trials, judge_speed
from popout_analysis.stats.arrays import Bools, Floats, Ints, ratio
from popout_analysis.stats.dyadic import MIN_ITEMS, People
from popout_analysis.stats.inference import Estimate, group_estimates
from popout_analysis.stats.influence import incidence
from popout_analysis.too_fast import FastAnswers
from popout_stimuli.errors import InputError


@dataclass(frozen=True)
class Measurement:
    """A study's dissimilarities. Each statistic is computed when it is first asked for."""

    unfiltered: Trials
    groups: Ints  # of each participant: those who saw the same pairs
    accounting: Accounting
    fast: FastAnswers
    options: MeasureOptions
    estimated: bool = False  # whether the values are Popout's estimates, given back as data

    @property
    def items(self) -> tuple[str, ...]:
        return self.unfiltered.items

    @property
    def pairs(self) -> Ints:
        """[pair, 2], as indices into `items`."""
        return self.unfiltered.pairs

    @property
    def item_count(self) -> int:
        """The items that are in a measured pair."""
        return int(np.count_nonzero(np.bincount(self.pairs.ravel())))

    @property
    def too_few_items(self) -> tuple[str, ...]:
        """The warning for a study that is too small for intervals over images, if this one is."""
        if (count := self.item_count) >= MIN_ITEMS:
            return ()
        return (
            f"There are no intervals or tests: {count} images are too few; it takes {MIN_ITEMS}.",
        )

    @cached_property
    def ends(self) -> sparse.csr_array:
        """[pair, item], with a 1 at each pair's two items."""
        return incidence(self.pairs, len(self.items))

    @cached_property
    def people(self) -> People:
        """How far each participant pulls each pair's dissimilarity."""
        trials, pair = self.trials, self.trials.cell_pair
        count = np.asarray(self._mean.df) + 1.0
        gain = ratio(-(self.dissimilarity**2) if trials.timed else 1, np.sqrt(count * (count - 1)))
        pulls = np.nan_to_num((trials.cell_means() - self._mean.value[pair]) * gain[pair])
        shape = len(self.pairs), len(trials.participants)
        deviations = sparse.csr_array((pulls, (pair, trials.cell_participant)), shape)
        return People.of(deviations, self.dissimilarity)

    @property
    def filtered(self) -> bool:
        return self.options.outliers == "mad" and self.unfiltered.timed

    @cached_property
    def trials(self) -> Trials:
        """The trials that the dissimilarities come from."""
        trials = self.unfiltered
        return trials.only(outlier_filter(trials).kept()) if self.filtered else trials

    @property
    def left_out(self) -> Mapping[str, int]:
        dropped = len(self.unfiltered.value) - len(self.trials.value)
        return {**self.accounting.left_out, **({"outlier": dropped} if dropped else {})}

    @cached_property
    def _mean(self) -> Estimate:
        return group_estimates(self.trials.cell_pair, self.trials.cell_means(), len(self.pairs))

    @cached_property
    def dissimilarity(self) -> Floats:
        """1 / mean search time, in 1/s: over repeats, then directions, then participants."""
        return 1 / self._mean.value if self.trials.timed else self._mean.value

    @cached_property
    def reliability(self) -> Reliability:
        if self.estimated:
            return Reliability(participants=0, reason="these are estimates, which are smoothed")
        return split_half(
            self.unfiltered,
            self.groups,
            np.random.default_rng(self.options.seed),
            splits=self.options.splits,
            filtered=self.filtered,
        )

    def halves(self) -> tuple[Floats, Floats]:
        """The dissimilarities of the two halves of one seeded split, each filtered on its own."""
        first = random_halves(self.groups, np.random.default_rng(self.options.seed), 1)[0]
        return self.of_people(first).dissimilarity, self.of_people(~first).dissimilarity

    def of_people(self, chosen: Bools) -> Measurement:
        """These participants' trials alone, filtered on their own. Pairs keep their numbers."""
        return replace(self, unfiltered=self.unfiltered.only(chosen[self.unfiltered.owner]))

    @property
    def axis_label(self) -> str:
        return "dissimilarity (1/s)" if self.trials.timed else "dissimilarity"

    def pair_names(self) -> pd.DataFrame:
        """A table that begins `item_a`, `item_b`, with a row for each pair."""
        return self.trials.named(self.pairs)

    def table(self) -> pd.DataFrame:
        """Each pair's dissimilarity, its t interval over participants, and its counts."""
        trials, mean = self.trials, self._mean
        low, high = mean.interval
        if trials.timed:  # on the log scale, where times are near normal and stay positive
            factor = np.exp(ratio(mean.margin, mean.value))
            low, high = self.dissimilarity / factor, self.dissimilarity * factor
        table = self.pair_names().assign(
            dissimilarity=self.dissimilarity,
            low=low,
            high=high,
            participants=np.asarray(mean.df) + 1,
        )
        if not trials.timed:
            return table
        used, correct = (
            np.bincount(t.cell_pair[t.cell], minlength=len(table))
            for t in (trials, self.unfiltered)
        )
        return table.assign(
            mean_rt_s=mean.value,
            trials=used,
            errors=self.accounting.errors,
            timeouts=self.accounting.timeouts,
            outliers=correct - used,
        )


def measure(
    trials: pd.DataFrame,
    options: MeasureOptions | None = None,
    fast: FastAnswers | None = None,
    *,
    allow_estimates: bool = False,
) -> Measurement:
    """Measure a table of search trials, as `read_trials` gives it.

    `fast` is for a part of a table whose answers were already judged.
    """
    estimated = bool(ESTIMATED in trials and trials[ESTIMATED].any())
    if estimated and not allow_estimates:
        raise InputError(
            "These are estimates, and not measurements. Pooling smooths them, which inflates "
            "reliability and hides asymmetries, and networks may have helped to make them, so they "
            "cannot test a model. Analyse the trials that they came from. Estimates serve for "
            "maps (`structure`), and for choosing stimuli."
        )
    options = options or MeasureOptions()
    fast = fast or judge_speed(trials, options)
    counted, accounting = count_trials(trials, fast)
    groups = find_groups(counted)
    counted = normalised(counted, groups, options.normalise)
    return Measurement(counted, groups, accounting, fast, options, estimated)


def reliability_so_far(trials: pd.DataFrame) -> Reliability:
    """A quick estimate for a study that is still running. See its `participants_needed`."""
    return measure(trials, MeasureOptions(splits=100)).reliability
