"""Models' predictions against people's dissimilarities and the noise ceiling."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from popout_analysis.search.measurement import Measurement
from popout_analysis.search.predictions import ALL_PAIRS, DIRECT, Prediction
from popout_analysis.search.reliability import explained, explained_paper
from popout_analysis.search.resampling import Statistic, estimate, resample, too_few_items
from popout_analysis.stats.arrays import Floats, known_mean
from popout_analysis.stats.bootstrap import bootstrap_correlation
from popout_analysis.stats.correlation import (
    WeightedPearson,
    from_moments,
    spearman,
    weighted_powers,
)
from popout_analysis.stats.inference import bonferroni, false_discovery_rate, fisher_z
from popout_analysis.stats.splits import small_tests

_R_DECIMALS = 10
FORMULA = (
    "explained is r² / ceiling with the sign of r, where the ceiling is the corrected split-half "
    "r; explained_paper is the paper's (r / ceiling)², which overstates it. Intervals are 95%, "
    "from a bootstrap over participants and images."
)


@dataclass(frozen=True)
class Comparison:
    """Each prediction's r, averaged over its tests, and the same in each bootstrap resample."""

    measured: Measurement
    predictions: Sequence[Prediction]
    r: Floats
    resampled: Floats

    def table(self, ceiling: Floats | float | None) -> pd.DataFrame:
        """A row for each prediction. `ceiling` is one for all, or one for each."""
        z = estimate(self.measured, fisher_z(self.r), fisher_z(self.resampled))
        low, high = np.tanh(z.interval)
        observed = self.measured.dissimilarity
        columns = ("model", "layer", "fit", "split", "headline")
        labels = {name: [getattr(p, name) for p in self.predictions] for name in columns}
        return pd.DataFrame(labels).assign(
            r=self.r,
            r_low=low,
            r_high=high,
            ceiling=np.nan if ceiling is None else ceiling,
            explained=explained(self.r, ceiling),
            explained_low=explained(low, ceiling),
            explained_high=explained(high, ceiling),
            explained_paper=explained_paper(self.r, ceiling),
            rmse=[
                np.nan if p.fit == DIRECT else p.held_out(observed).rmse for p in self.predictions
            ],
            pairs=[_pairs_scored(p) for p in self.predictions],
        )

    def differences(self, among: Sequence[int]) -> pd.DataFrame:
        """Paired bootstrap tests of r between these predictions, the better one first."""
        ranked = sorted((i for i in among if np.isfinite(self.r[i])), key=lambda i: -self.r[i])
        one, other = np.array(list(combinations(ranked, 2)), dtype=int).reshape(-1, 2).T
        # A line through a model's own layer has that layer's r. Rounding must not part the two.
        value, resampled = (
            np.round(r[..., one] - r[..., other], _R_DECIMALS) for r in (self.r, self.resampled)
        )
        gap = estimate(self.measured, value, resampled)
        p = np.where((gap.value == 0) & (gap.se == 0), 1, gap.p)
        labels = np.array([prediction.label for prediction in self.predictions], dtype=str)
        return pd.DataFrame({"better": labels[one], "worse": labels[other]}).assign(
            r_difference=gap.value,
            low=gap.interval[0],
            high=gap.interval[1],
            p=p,
            p_bonferroni=bonferroni(p),
            p_fdr=false_discovery_rate(p),
        )

    @property
    def warnings(self) -> tuple[str, ...]:
        undefined = (
            f"{p.label} ({p.layer}) has no r: fewer than three pairs, or values that do not vary."
            for p, r in zip(self.predictions, self.r, strict=True)
            if np.isnan(r) and p.tests
        )
        held_out = (p for p in self.predictions if p.split != ALL_PAIRS)
        small = dict.fromkeys(line for p in held_out for line in small_tests(p.split, p.tests))
        return (*undefined, *small)


def compare(measured: Measurement, predictions: Sequence[Prediction], resamples: int) -> Comparison:
    """Score the predictions, of which there is at least one. Nothing is refitted in a resample."""
    statistic = _mean_r(predictions)
    observed = measured.dissimilarity[None]
    r = statistic(observed, np.ones_like(observed))[0]
    return Comparison(measured, predictions, r, resample(measured, resamples, statistic))


def rank_correlations(
    measured: Measurement, predictions: Sequence[Prediction], resamples: int
) -> dict[str, Floats]:
    """Spearman's rho of each unfitted prediction, with an interval over images."""
    observed, pairs = measured.dissimilarity, measured.pairs
    rho, resampled = (
        np.full(len(predictions), np.nan),
        np.full((resamples, len(predictions)), np.nan),
    )
    for index, prediction in enumerate(predictions):
        if prediction.fit != DIRECT:
            continue
        rho[index] = spearman(observed, prediction.values[0])
        if not too_few_items(measured):
            rng = np.random.default_rng(measured.options.seed)
            resampled[:, index] = bootstrap_correlation(
                observed, prediction.values[0], pairs, resamples, rng, "spearman"
            )
    low, high = np.tanh(estimate(measured, fisher_z(rho), fisher_z(resampled)).interval)
    return {"rho": rho, "rho_low": low, "rho_high": high}


def _mean_r(predictions: Sequence[Prediction]) -> Statistic:
    """Predictions with the same tests are stacked, so that one matrix product serves them all."""
    alike = defaultdict(list)
    for index, prediction in enumerate(predictions):
        if prediction.tests:
            alike[tuple(rows.tobytes() for rows in prediction.tests)].append(index)
    stacks = [
        (
            which,
            predictions[which[0]].tests,
            [
                WeightedPearson(np.array(values))
                for values in zip(*(predictions[i].values for i in which), strict=True)
            ],
        )
        for which in alike.values()
    ]

    def statistic(observed: Floats, weights: Floats) -> Floats:
        r = np.full((len(weights), len(predictions)), np.nan)
        powers = weighted_powers(observed, weights)
        for which, tests, stacked in stacks:
            by_test = [
                values.moments(powers.take(rows, axis=0))
                for rows, values in zip(tests, stacked, strict=True)
            ]
            r[:, which] = known_mean(from_moments(*np.stack(by_test, axis=1)), axis=0).T
        return r

    return statistic


def _pairs_scored(prediction: Prediction) -> int:
    tests = zip(prediction.tests, prediction.values, strict=True)
    scored = np.concatenate([np.zeros(0, np.intp), *(rows[~np.isnan(v)] for rows, v in tests)])
    return int(np.count_nonzero(np.bincount(scored)))
