"""The modulation index (equation 5), with its intervals and tests.

Pairs that share an object are not independent, so the interval and test are those of
`stats.dyadic`, beside a permutation of the objects. The paper's rank-sum test and bootstrap, which
treat pairs as independent, are given too.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import batched, chain
from operator import add
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from popout_analysis.stats.arrays import Floats, Ints, known_mean, ratio
from popout_analysis.stats.bootstrap import draw_counts
from popout_analysis.stats.dyadic import Errors
from popout_analysis.stats.inference import (
    ALPHA,
    Estimate,
    bootstrap_se,
    independent_sum,
    rank_sum_p,
)
from popout_analysis.stats.influence import Influence, incidence, of_mean
from popout_analysis.symmetry.contrasts import Contrast

MIN_OBJECTS = 4  # and pairs, of each kind, for an interval
_DRAWS_AT_ONCE = 500_000  # This decides the order of the draws, and so what a seed gives.
_RESAMPLES_AT_ONCE, _PAIRS_AT_ONCE = 128, 256  # so that their weights stay in the cache


@dataclass(frozen=True)
class Modulation:
    """One contrast in several sources of distances."""

    contrast: Contrast
    table: pd.DataFrame  # a row for each source
    values: Floats  # the distances of the contrast's pairs, [pair, source]
    resampled: Floats | None  # by bootstrap, the index when objects are drawn, [resample, source]
    df: int  # 0 if there are too few objects or pairs for an interval

    @property
    def special(self) -> Floats:
        """The special pairs' distances."""
        return self.values[self.contrast.within]


def modulation_index(first: Floats, second: Floats) -> Floats:
    """(first - second) / (first + second), and NaN where both are zero."""
    return ratio(first - second, first + second)


def modulation(
    contrast: Contrast,
    distances: Floats,
    resamples: int,
    rng: np.random.Generator,
    *,
    bootstrap: bool = False,
) -> Modulation:
    """The contrast in each column of `distances`, which is [study's pair, source], NaN for gaps."""
    values = distances[contrast.rows]
    kinds = contrast.within, contrast.without
    special, other = (values[rows] for rows in kinds)
    index = modulation_index(known_mean(special, axis=0), known_mean(other, axis=0))
    every = _Pairs.of(contrast.ends, values)
    within, without = (_Pairs.of(contrast.ends[rows], values[rows]) for rows in kinds)
    # First, so that two orientations of the same objects are given the same draws.
    resampled = None
    if bootstrap:
        drawn = _blocks(_objects_drawn(contrast, resamples, rng))
        resampled = np.concatenate(
            [modulation_index(within.by_objects(n), without.by_objects(n)) for n in drawn]
        )
    null = np.concatenate(
        [
            modulation_index(every.by_objects(marked), every.by_objects(~marked))
            for marked in _blocks(_objects_permuted(contrast, resamples, rng))
        ]
    )
    papers = [
        modulation_index(within.drawn_anew(count, rng), without.drawn_anew(count, rng))
        for count in _batches(resamples, len(special) + len(other))
    ]
    fewest = min(within.independent, without.independent)
    df = fewest - 1 if fewest >= MIN_OBJECTS else 0
    permuted_p = _two_sided(index, null)
    if resampled is None:
        found = dyadic_index(index, df, (contrast, values, 1))
        p = np.where(np.isnan(found.p), permuted_p, found.p)
    else:
        found, p = Estimate(index, bootstrap_se(resampled), df), permuted_p
    low, high = found.interval
    paper = pd.DataFrame(np.concatenate(papers)).quantile([ALPHA / 2, 1 - ALPHA / 2]).to_numpy()
    columns = {
        f"{prefix}{name}": column
        for prefix, frame in (("", pd.DataFrame(special)), ("other_", pd.DataFrame(other)))
        for name, column in (("pairs", frame.count()), ("mean", frame.mean()), ("sd", frame.std()))
    }
    table = pd.DataFrame(columns).assign(
        index=index,
        low=low,
        high=high,
        p=p,
        permutation_p=permuted_p,
        paper_low=paper[0],
        paper_high=paper[1],
        paper_p=[rank_sum_p(*both) for both in zip(special.T, other.T, strict=True)],
    )
    return Modulation(contrast, table, values, resampled, df)


def difference(first: Modulation, one: int, second: Modulation, other: int) -> dict[str, float]:
    """The index of source `one` in `first`, less that of `other` in `second`, paired by object.

    The paper's test compares the special pairs' distances, which needs them in the same units.
    """
    value = first.table["index"].to_numpy()[one] - second.table["index"].to_numpy()[other]
    df = min(first.df, second.df)
    if first.resampled is None or second.resampled is None:
        sides = (
            (first.contrast, first.values[:, [one]], 1),
            (second.contrast, second.values[:, [other]], -1),
        )
        gap = dyadic_index(np.array([value]), df, *sides)
    else:
        gap = Estimate(
            value, bootstrap_se(first.resampled[:, one] - second.resampled[:, other]), df
        )
    found = {"difference": value, **gap.row()}
    if one == other:
        found["paper_p"] = rank_sum_p(first.special[:, one], second.special[:, other])
    return found


def dyadic_index(value: Floats, df: int, *sides: tuple[Contrast, Floats, int]) -> Estimate:
    """The error of a sum of indices, each given by its contrast, its distances and its sign.

    Contrasts of the same shapes share their objects. Special and other pairs share none.
    """
    shapes = list(dict.fromkeys(contrast.shapes for contrast, _, _ in sides))
    size = max(map(len, shapes))
    ends = [np.sort(one.ends, axis=1) + size * shapes.index(one.shapes) for one, _, _ in sides]
    keys, places = np.unique(np.vstack(ends) @ [size * len(shapes), 1], return_inverse=True)
    objects = incidence(np.column_stack(np.divmod(keys, size * len(shapes))), size * len(shapes))
    by_kind: tuple[list[Influence], list[Influence]] = [], []
    for (contrast, values, sign), rows in zip(
        sides, np.split(places, np.cumsum([len(own) for own in ends[:-1]], dtype=int)), strict=True
    ):
        means = np.full((2, values.shape[1], len(keys)), np.nan)
        for own, kind in zip(means, (contrast.within, contrast.without), strict=True):
            own[:, rows[kind]] = values[kind].T
        special, other = (of_mean(own, objects) for own in means)
        gain = sign * ratio(2, (special.value + other.value) ** 2)
        by_kind[0].append(special.times(gain * other.value))
        by_kind[1].append(other.times(-gain * special.value))
    errors = (Errors(reduce(add, own), objects, fewest_items=MIN_OBJECTS) for own in by_kind)
    found = independent_sum(value, *(one.estimate() for one in errors))
    return found if df else Estimate(value, found.se, 0)


@dataclass(frozen=True)
class _Pairs:
    """Pairs of objects, whose mean distance in each source is wanted under many weightings."""

    ends: Ints
    terms: Floats  # [pair, term]: each source's distance, then which are known
    known_in: Ints  # each source's term of the second kind. Those without gaps share one.

    @classmethod
    def of(cls, ends: Ints, values: Floats) -> _Pairs:
        known = ~np.isnan(values)
        gapped = ~known.all(axis=0)
        counted = np.column_stack([np.ones(len(values)), known[:, gapped]])
        known_in = values.shape[1] + gapped * np.cumsum(gapped)
        return cls(ends, np.hstack([np.nan_to_num(values), counted]), known_in)

    @property
    def independent(self) -> int:
        """The most independent values behind the mean: its objects, or its pairs if fewer."""
        return min(len(self.ends), len(np.unique(self.ends)))

    def by_objects(self, counts: NDArray[Any]) -> Floats:
        """The means [resample, source] when the objects have these counts, [object, resample]."""
        sums = np.zeros((counts.shape[1], self.terms.shape[1]))
        for start in range(0, len(self.ends), _PAIRS_AT_ONCE):
            rows = slice(start, start + _PAIRS_AT_ONCE)
            first, second = counts.take(self.ends[rows].T, axis=0)
            sums += (first * second).astype(float).T @ self.terms[rows]
        return self._means(sums)

    def drawn_anew(self, resamples: int, rng: np.random.Generator) -> Floats:
        """The means [resample, source] when the pairs themselves are drawn."""
        return self._means(draw_counts(len(self.ends), resamples, rng) @ self.terms)

    def _means(self, sums: Floats) -> Floats:
        return ratio(sums[:, : len(self.known_in)], sums[:, self.known_in])


def _batches(resamples: int, width: int) -> list[int]:
    size = max(1, _DRAWS_AT_ONCE // width)
    return [min(size, resamples - start) for start in range(0, resamples, size)]


def _blocks(batches: Iterable[NDArray[Any]]) -> Iterator[NDArray[Any]]:
    """From [resample, object] to [object, resample], so that an object's counts lie together."""
    for block in batched(chain.from_iterable(batches), _RESAMPLES_AT_ONCE, strict=False):
        yield np.ascontiguousarray(np.array(block).T)


def _objects_drawn(
    contrast: Contrast, resamples: int, rng: np.random.Generator
) -> Iterator[NDArray[np.int16]]:
    size = len(contrast.special)
    kinds = np.flatnonzero(contrast.special), np.flatnonzero(~contrast.special)
    places = np.argsort(np.concatenate(kinds))
    # By the objects and not their pairs, so that a missing pair leaves the draws as they are.
    for count in _batches(resamples, min(size**2, _DRAWS_AT_ONCE // 10)):
        counts = [draw_counts(len(own), count, rng).astype(np.int16) for own in kinds]
        yield np.hstack(counts).take(places, axis=1)


def _objects_permuted(
    contrast: Contrast, resamples: int, rng: np.random.Generator
) -> Iterator[NDArray[np.bool_]]:
    # numpy shuffles whole words faster than single bytes.
    special = contrast.special.astype(np.intp)
    for count in _batches(resamples, len(special)):
        yield rng.permuted(np.tile(special, (count, 1)), axis=1).astype(bool)


def _two_sided(observed: Floats, null: Floats) -> Floats:
    """Twice the smaller tail, counting the observed arrangement among the permutations."""
    tails = np.minimum(
        (null >= observed - 1e-12).sum(axis=0), (null <= observed + 1e-12).sum(axis=0)
    )
    p = np.minimum(2 * (tails + 1) / ((~np.isnan(null)).sum(axis=0) + 1), 1)
    return np.where(np.isnan(observed), np.nan, p)
