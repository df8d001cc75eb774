"""What every analysis of search trials says first: the counts, the ceiling and their caveats."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from popout_analysis.analysis import Dataset
from popout_analysis.result import Headline, Part
from popout_analysis.search.measurement import Measurement
from popout_analysis.search.predictions import ALL_PAIRS, DIRECT
from popout_analysis.search.resampling import measured_items

PAIR_COLUMNS = ("item_a", "item_b")
_MODEL_HEADLINES = 4


def overview(dataset: Dataset, measured: Measurement) -> Part:
    """The first part of a result."""
    reliability, trials = measured.reliability, measured.trials
    left_out = Counter(dataset.left_out) + Counter(measured.left_out)
    counts = {
        "participants": len(trials.participants),
        "items": measured_items(measured),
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
            or f"split-half r {reliability.split_half_r:.2f}, corrected"
            + _interval_text(reliability.corrected_interval),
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
    return Part(summary=summary, headlines=headlines, warnings=_caveats(dataset, measured))


def model_headlines(rows: pd.DataFrame) -> tuple[Headline, ...]:
    """The best few rows of a comparison's table."""
    lines = []
    for row in rows.nlargest(_MODEL_HEADLINES, "r").to_dict("records"):
        kind = [row["layer"] if row["fit"] == DIRECT else row["fit"]] * (row["fit"] != row["model"])
        kind += [f"held out by {row['split']}"] * (row["split"] != ALL_PAIRS)
        share = "" if np.isnan(row["explained"]) else f"; explains {row['explained']:z.0%}"
        detail = ", ".join(kind)
        lines.append(
            Headline(
                label=row["model"],
                value=f"r = {row['r']:z.2f}",
                detail=detail + _interval_text((row["r_low"], row["r_high"])) + share,
            )
        )
    return tuple(lines)


def _interval_text(interval: Any) -> str:
    """An interval to follow a figure in a headline, or nothing if there is none."""
    if interval is None or np.isnan(interval[0]):
        return ""
    return f"; 95% interval {interval[0]:.2f} to {interval[1]:.2f}"


def _caveats(dataset: Dataset, measured: Measurement) -> tuple[str, ...]:
    reliability, options, pairs = measured.reliability, measured.options, len(measured.pairs)
    groups, unmeasured = len(np.unique(measured.groups)), len(measured.tally.unmeasured)
    simulated = dataset.trials.get("simulated")
    caveats = {
        "No trial counts, so there are no dissimilarities.": not pairs,
        f"There is no noise ceiling, and so no explained variance: {reliability.reason}.": (
            reliability.reason
        ),
        "The ceiling has no interval: leaving one participant out leaves too few pairs.": (
            reliability.split_half_r is not None and reliability.split_half_interval is None
        ),
        f"The ceiling rests on the {reliability.pairs:,} of {pairs:,} pairs that were measured in "
        "both halves of an average split. The others are noisier than it suggests.": (
            reliability.corrected_r and reliability.pairs < 0.95 * pairs
        ),
        f"The participants fall into {groups} groups that saw different pairs, so differences in "
        "their speed are part of the dissimilarities. The option normalise removes them.": (
            groups > 1 and options.normalise == "none"
        ),
        f"{unmeasured:,} pairs have no dissimilarity, since none of their trials counts.": (
            unmeasured
        ),
        f"{measured.tally.returning:,} participant names are in more than one experiment, and each "
        "is taken as one person. If they are different people, give them different names.": (
            measured.tally.returning
        ),
        "The outlier rule is for search times, and was not applied to these dissimilarities.": (
            options.outliers != "none" and not measured.filtered
        ),
        "Simulated and real participants are pooled.": (
            simulated is not None and simulated.any() and not simulated.all()
        ),
    }
    return tuple(text for text, applies in caveats.items() if applies)
