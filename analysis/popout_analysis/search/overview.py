"""What every analysis of search trials says first: the counts, the ceiling and their caveats."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis.analysis import Dataset
from popout_analysis.models.metrics import METRICS
from popout_analysis.parts import Headline, Part, details, evidence, merged
from popout_analysis.search.measurement import Measurement
from popout_analysis.search.predictions import ALL_PAIRS, DIRECT, MEANINGS, metric_text

PAIR_COLUMNS = ("item_a", "item_b")


def overview(dataset: Dataset, measured: Measurement) -> Part:
    """The first part of a result."""
    reliability, trials = measured.reliability, measured.trials
    left_out = Counter(dataset.left_out) + Counter(measured.left_out)
    counts = {
        "participants": len(trials.participants),
        "items": measured.item_count,
        "pairs": len(measured.pairs),
        "trials": len(trials.value),
    }
    ceiling = reliability.corrected_r
    headlines = (
        Headline(label="Participants", value=f"{counts['participants']:,}"),
        Headline(label="Pairs", value=f"{counts['pairs']:,}", detail=f"{counts['items']:,} items"),
        Headline(
            label="Trials used" if trials.timed else "Values used",
            value=f"{counts['trials']:,}",
            detail=f"{left_out.total():,} left out",
        ),
        Headline(
            label="Noise ceiling",
            value="none" if ceiling is None else f"{ceiling:.2f}",
            detail=reliability.reason
            or details(
                f"split-half r {reliability.split_half_r:.2f}, corrected",
                evidence(*(reliability.corrected_interval or (np.nan, np.nan)), ".2f"),
            ),
        ),
    )
    summary = {
        **counts,
        "left_out": dict(left_out),
        "reliability": {
            "split_half_r": reliability.split_half_r,
            "split_half_interval": reliability.split_half_interval,
            "corrected_r": ceiling,
            "corrected_interval": reliability.corrected_interval,
            "pairs": reliability.pairs,
            "groups": len(np.unique(measured.groups)),
        },
    }
    own = Part(summary=summary, headlines=headlines, warnings=tuple(_caveats(dataset, measured)))
    return merged(measured.fast.notes(), own)


def model_headlines(rows: pd.DataFrame) -> tuple[Headline, ...]:
    """A card for each model among these rows of a comparison's table, at its best, best first."""
    best = rows.sort_values("r", ascending=False, kind="stable").drop_duplicates("model")
    return tuple(map(_model_headline, best.to_dict("records")))


def _model_headline(row: Mapping[Any, Any]) -> Headline:
    how = [MEANINGS[row["model"]]] if row["model"] in MEANINGS else []
    if row["fit"] != row["model"]:
        how.append(row["layer"] if row["fit"] == DIRECT else row["fit"])
    if row["metric"]:
        how.append(metric_text([row["metric"]]))
    if row["split"] != ALL_PAIRS:
        how.append(f"held out by {row['split']}")
    if np.isnan(row["r"]):
        return Headline(label=row["model"], value="no r", detail=", ".join(how))
    share = "" if np.isnan(row["explained"]) else f"explains {row['explained']:z.0%}"
    interval = evidence(row["r_low"], row["r_high"], "z.2f")
    others = ", ".join(
        f"{row[f'r_{metric}']:z.2f} by {metric}"
        for metric in METRICS
        if metric != row["metric"] and not np.isnan(row[f"r_{metric}"])
    )
    return Headline(
        label=row["model"],
        value=f"r = {row['r']:z.2f}",
        detail=details(", ".join(how), interval, share, others and f"r = {others}"),
    )


def _caveats(dataset: Dataset, measured: Measurement) -> Iterator[str]:
    reliability, options, pairs = measured.reliability, measured.options, len(measured.pairs)
    if not pairs:
        yield "No trial counts, so there are no dissimilarities."
    if reliability.reason:
        yield f"There is no noise ceiling, and so no explained variance: {reliability.reason}."
    if reliability.split_half_r is not None and reliability.split_half_interval is None:
        yield "The ceiling has no interval: leaving one participant out leaves too few pairs."
    if reliability.corrected_r and reliability.pairs < 0.95 * pairs:
        yield (
            f"The ceiling rests on the {reliability.pairs:,} of {pairs:,} pairs that were measured "
            "in both halves of an average split. The others are noisier than it suggests."
        )
    if (groups := len(np.unique(measured.groups))) > 1 and options.normalise == "none":
        habit = "speed" if measured.trials.timed else "use of the scale"
        yield (
            f"The participants fall into {groups} groups that saw different pairs, so differences "
            f"in their {habit} are part of the dissimilarities. The option normalise removes them."
        )
    if unmeasured := len(measured.accounting.unmeasured):
        yield f"{unmeasured:,} of the pairs got no dissimilarity: none of their trials counts."
    if returning := measured.accounting.returning:
        yield (
            f"{returning:,} participant names are in more than one experiment, and each is taken "
            "as one person."
        )
    if options.outliers != "none" and not measured.filtered:
        yield "The outlier rule is for search times, and was not applied to these dissimilarities."
    if (dropped := measured.left_out.get("outlier", 0)) > len(measured.unfiltered.value) / 5:
        yield (
            f"The outlier rule dropped {dropped / len(measured.unfiltered.value):.0%} of the "
            "trials. Where over half of a search's times are equal, it drops all the others."
        )
    simulated = dataset.trials.get("simulated")
    if simulated is not None and simulated.any() and not simulated.all():
        yield "Simulated and real participants are pooled."
