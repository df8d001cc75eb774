"""Models' predictions against people's dissimilarities and the noise ceiling."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from popout_analysis.models.metrics import METRICS
from popout_analysis.search.measurement import Measurement
from popout_analysis.search.options import ModelOptions
from popout_analysis.search.predictions import ALL_PAIRS, DIRECT, Prediction
from popout_analysis.search.reliability import explained, explained_paper
from popout_analysis.search.resampling import BootstrapErrors, bootstrap_z
from popout_analysis.search.uncertainty import DyadicErrors
from popout_analysis.stats.arrays import Floats
from popout_analysis.stats.correlation import (
    pearson,
    spearman,
)
from popout_analysis.stats.dyadic import Errors
from popout_analysis.stats.inference import Estimate, bonferroni, false_discovery_rate
from popout_analysis.stats.influence import of_spearman
from popout_analysis.stats.splits import small_tests

_R_DECIMALS = 10
FORMULA = (
    "explained is r² / ceiling with the sign of r, where the ceiling is the corrected split-half "
    "r; explained_paper is the paper's (r / ceiling)², which overstates it. Intervals are 95%, "
    "over participants and images. r_euclidean and its like are the headline layer's r under each "
    "metric."
)


@dataclass(frozen=True)
class Comparison:
    """Each prediction's r, averaged over its tests, and how it would vary."""

    measured: Measurement
    predictions: Sequence[Prediction]
    r: Floats
    errors: DyadicErrors | BootstrapErrors

    def table(self, ceiling: Floats | float | None) -> pd.DataFrame:
        """A row for each prediction. `ceiling` is one for all, or one for each."""
        low, high = np.tanh(self.errors.correlations().interval)
        share_low, share_high = explained(np.tanh(self.errors.against_ceiling().interval), ceiling)
        observed = self.measured.dissimilarity
        columns = ("model", "layer", "fit", "split", "headline", "metric")
        labels = {name: [getattr(p, name) for p in self.predictions] for name in columns}
        return pd.DataFrame(labels).assign(
            r=self.r,
            r_low=low,
            r_high=high,
            **{
                f"r_{metric}": [
                    float(pearson(observed, p.by_metric[metric]))
                    if metric in p.by_metric
                    else np.nan
                    for p in self.predictions
                ]
                for metric in METRICS
            },
            ceiling=np.nan if ceiling is None else ceiling,
            explained=explained(self.r, ceiling),
            explained_low=share_low,
            explained_high=share_high,
            explained_paper=explained_paper(self.r, ceiling),
            rmse=[
                np.nan if p.fit == DIRECT else p.held_out(observed).rmse for p in self.predictions
            ],
            pairs=[_pairs_scored(p) for p in self.predictions],
        )

    def differences(self, among: Sequence[int]) -> pd.DataFrame:
        """Paired tests of r between these predictions, the better one first."""
        ranked = sorted((i for i in among if np.isfinite(self.r[i])), key=lambda i: -self.r[i])
        one, other = np.array(list(combinations(ranked, 2)), dtype=int).reshape(-1, 2).T
        gap = self.errors.differences(one, other)
        # A line through a model's own layer has that layer's r. Rounding must not part the two.
        same = np.round(gap.value, _R_DECIMALS) == 0
        gap = Estimate(np.where(same, 0, gap.value), np.where(same, 0 * gap.se, gap.se), gap.df)
        p = np.where(gap.se == 0, 1, gap.p)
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


def compare(
    measured: Measurement, predictions: Sequence[Prediction], options: ModelOptions
) -> Comparison:
    """Score the predictions, of which there is at least one."""
    errors: DyadicErrors | BootstrapErrors
    if options.intervals == "bootstrap":
        errors = BootstrapErrors.of(measured, predictions, options.resamples)
    else:
        errors = DyadicErrors.of(measured, predictions)
    return Comparison(measured, predictions, errors.r, errors)


def rank_correlations(
    measured: Measurement, predictions: Sequence[Prediction], options: ModelOptions
) -> dict[str, Floats]:
    """Spearman's rho of each unfitted prediction, with its interval."""
    found, observed = np.full((3, len(predictions)), np.nan), measured.dissimilarity
    for index, prediction in enumerate(predictions):
        if prediction.fit != DIRECT:
            continue
        (values,) = prediction.values
        if options.intervals == "bootstrap":
            z = bootstrap_z(observed, values, measured.pairs, options, "spearman")
        else:
            influence = of_spearman(values[None], observed, measured.ends)
            z = Errors(influence, measured.ends, measured.people).correlations()
        found[:, index] = spearman(observed, values), *np.tanh(z.interval).ravel()
    return dict(zip(("rho", "rho_low", "rho_high"), found, strict=True))


def _pairs_scored(prediction: Prediction) -> int:
    tests = zip(prediction.tests, prediction.values, strict=True)
    scored = np.concatenate([np.zeros(0, np.intp), *(rows[~np.isnan(v)] for rows, v in tests)])
    return int(np.count_nonzero(np.bincount(scored)))
