"""The search statistics: Popout against pandas, statsmodels and rsatoolbox.

    python -m benchmarks.statistics [--size SIZE...]

The trials are simulated. At paper scale they are also laid out in other designs than the paper's.
The peers are timed on a sample of the splits, pairs and resamples, on which both sides must agree,
and their times are scaled up.
"""

import argparse
import sys
from collections.abc import Iterator
from importlib import import_module
from typing import Any, Literal

import numpy as np
import pandas as pd

from benchmarks.inputs import search_trials
from benchmarks.measuring import Size, add_sizes, timed
from popout_analysis.search.asymmetry import asymmetries
from popout_analysis.search.halves import correlate_halves
from popout_analysis.search.measurement import Measurement, measure
from popout_analysis.search.options import MeasureOptions, Outliers
from popout_analysis.search.reliability import random_halves
from popout_analysis.search.simulation import all_pairs, simulate
from popout_analysis.stats.arrays import Floats
from popout_analysis.stats.bootstrap import bootstrap_correlation

# The tests' plain implementations are the peers. They have no type annotations.
oracles: Any = import_module("tests.analysis.search.oracles")
SPLITS = RESAMPLES = 1000
SAMPLED_SPLITS, SAMPLED_PAIRS, SAMPLED_RESAMPLES, ITEMS = 3, 30, 100, 92


def report(work: str, ours_s: float, peer: str, theirs_s: float, found: Any, expected: Any) -> None:
    print(f"{work:<50}{ours_s:8.3f} s  {peer:<20}{theirs_s:8.1f} s{theirs_s / ours_s:8.0f}x")
    if not np.allclose(found, expected, rtol=1e-7, atol=1e-10):
        sys.exit("The two sides disagree.")


def statistics(design: str, trials: pd.DataFrame, outliers: Outliers) -> None:
    """Dissimilarities, 1,000 split halves and both ANOVAs. Only Popout also gives intervals."""

    def popout() -> tuple[Measurement, pd.DataFrame, pd.DataFrame]:
        measured = measure(trials, MeasureOptions(outliers=outliers, splits=SPLITS))
        assert measured.reliability.split_half_r is not None
        return measured, measured.table(), asymmetries(measured.unfiltered)

    (measured, pairs, anovas), ours_s = timed(popout)
    clean = oracles.without_outliers if outliers == "mad" else lambda half: half
    # Categories, as a careful user of pandas would have them.
    names = dict.fromkeys(["participant", "target", *oracles.PAIR], "category")
    plain = oracles.with_pairs(trials)
    coded = plain.astype(names)
    expected, theirs_s = timed(lambda: list(oracles.dissimilarities(clean(coded))))

    first = random_halves(measured.groups, np.random.default_rng(0), SAMPLED_SPLITS)
    people, halves = np.array(measured.trials.participants), np.stack([first, ~first])
    r, _ = correlate_halves(
        measured.unfiltered, measured.groups, halves, filtered=measured.filtered, reciprocal=True
    )
    their_r, splits_s = timed(
        lambda: [oracles.split_half_r(coded, people[h], clean) for h in first]
    )

    # statsmodels' Type II test does not hold where someone searched in one direction only.
    whole = anovas["participants"] == np.bincount(measured.unfiltered.cell_pair)
    sample = anovas[whole].dropna(subset="f").sample(SAMPLED_PAIRS, random_state=0).sort_index()
    groups = [rows for _, rows in plain.merge(sample[oracles.PAIR]).groupby(oracles.PAIR)]
    tests = (oracles.repeated_measures, oracles.fixed_effect)
    their_f, anovas_s = timed(lambda: [test(rows)[0] for rows in groups for test in tests])

    theirs_s += splits_s * SPLITS / SAMPLED_SPLITS + anovas_s * len(pairs) / SAMPLED_PAIRS
    found = [*pairs["dissimilarity"], *r, *sample[["f", "paper_f"]].to_numpy().ravel()]
    work = f"{design}, outliers {outliers}"
    report(work, ours_s, "pandas, statsmodels", theirs_s, found, expected + their_r + their_f)


def bootstrap(method: Literal["pearson", "spearman"]) -> None:
    """1,000 comparisons of a model with people, on 92 items."""
    pairs = all_pairs(ITEMS)
    people, noise = np.random.default_rng(0).random((2, len(pairs)))
    model = people + noise

    def popout() -> Floats:
        rng = np.random.default_rng(1)
        return bootstrap_correlation(people, model, pairs, RESAMPLES, rng, method)

    found, ours_s = popout(), min(timed(popout)[1] for _ in range(3))
    draws = np.random.default_rng(1).integers(ITEMS, size=(SAMPLED_RESAMPLES, ITEMS))
    expected, theirs_s = timed(lambda: oracles.rsa_bootstrap(people, model, draws, method))
    theirs_s *= RESAMPLES / SAMPLED_RESAMPLES
    work = f"1,000 bootstrap comparisons, {method}"
    report(work, ours_s, "rsatoolbox", theirs_s, found[:SAMPLED_RESAMPLES], expected)


def designs(size: Size) -> Iterator[tuple[str, pd.DataFrame]]:
    """The usual trials of that size and, at paper scale, about as many in other designs."""
    trials = search_trials(size)
    yield "Groups of 8 to 12", trials
    if size != "paper":
        return
    yield "The same with 15% missing", trials.sample(frac=0.85, random_state=0)
    rng = np.random.default_rng(0)
    pairs, truth = rng.permutation(all_pairs(232))[:26_675], rng.uniform(0.4, 1.6, 26_675)
    for people in (20, 269):
        each = slice(len(trials) // (2 * people))
        yield f"One group of {people}", simulate(pairs[each], truth[each], range(people), rng)
    samples = (rng.permutation(len(pairs))[: len(trials) // (2 * 269)] for _ in range(269))
    own = [simulate(pairs[s], truth[s], range(k, k + 1), rng) for k, s in enumerate(samples)]
    yield "269 with samples of their own", pd.concat(own, ignore_index=True)


def main() -> None:
    """Print each time, its peer's, and their ratio."""
    parser = argparse.ArgumentParser(description=__doc__)
    add_sizes(parser)
    for size in parser.parse_args().size:
        print(f"Dissimilarities, 1,000 split halves and both ANOVAs: {size} size")
        for design, trials in designs(size):
            statistics(design, trials, "none")
            statistics(design, trials, "mad")
    bootstrap("pearson")
    bootstrap("spearman")


if __name__ == "__main__":
    main()
