"""The part-sum model of two-part objects (Pramod & Arun 2016).

    d(AB, CD) = c(A,C) + c(B,D) + x(A,D) + x(B,C) + w(A,B) + w(C,D) + k

The tables c, x and w are symmetric, and zero for equal parts.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse

from popout_analysis.search.structure.parts import PartCodes
from popout_analysis.stats.arrays import Floats, Ints, members, ratio
from popout_analysis.stats.correlation import pearson
from popout_analysis.stats.graphs import connected
from popout_analysis.stats.splits import HeldOut, Split, by_image, by_pair, hold_out

MAX_PARTS = 40
_RIDGE = 1e-9
TABLES = ("corresponding", "opposite", "within")
# For each table, the two places among A, B, C and D of each of its two terms.
_TERMS = (((0, 2), (1, 3)), ((0, 3), (1, 2)), ((0, 1), (2, 3)))


@dataclass(frozen=True, kw_only=True)
class PartSum:
    """The fit to one set of parts. A weight that cannot be identified is NaN, with a reason."""

    name: str
    observed: Floats
    fitted: Floats
    weights: pd.DataFrame
    rank: int
    by_image: HeldOut
    by_pair: HeldOut

    @property
    def r(self) -> float:
        """On the pairs that it was fitted to, as published."""
        return float(pearson(self.observed, self.fitted))


def part_sets(codes: PartCodes, pairs: Ints) -> dict[str, Ints]:
    """The rows of each set's pairs: by the item table's `set`, or else by the parts that meet."""
    parts = codes.parts[pairs].reshape(-1, 4)
    complete = np.flatnonzero((parts >= 0).all(axis=1))
    if any(codes.sets):
        names, of_part = np.unique(codes.sets, return_inverse=True)
        found = of_part[parts[complete]]
        rows = {str(name): complete[(found == k).all(axis=1)] for k, name in enumerate(names)}
        return {name or "no set": own for name, own in rows.items() if len(own)}
    links = parts[complete][:, [0, 1, 1, 2, 2, 3]].reshape(-1, 2)
    groups = members(connected(links, len(codes.names))[parts[complete, 0]])
    sets = [complete[group] for group in groups if len(group)]
    return {f"set {number + 1}": own for number, own in enumerate(sets)}


def fit_part_sum(
    name: str, codes: PartCodes, pairs: Ints, observed: Floats, identities: ArrayLike, seed: int
) -> PartSum:
    """Least squares on one set's pairs, and its score on unseen images and on unseen pairs."""
    used, parts = np.unique(codes.parts[pairs], return_inverse=True)
    design = _design(parts.reshape(-1, 4), len(used))
    occurs = design.sum(axis=0) > 0
    design = design[:, occurs]

    def predict(split: Split) -> Floats:
        return np.asarray(design[split.test] @ _solved(design[split.train], observed[split.train]))

    products = (design.T @ design).toarray()
    inverse = np.linalg.pinv(products, rcond=1e-10, hermitian=True)
    solution = inverse @ (design.T @ observed)
    fitted = design @ solution
    # A weight is identified when it lies wholly in the space that the pairs span.
    spanned = np.vecdot(inverse, products)
    rank = round(spanned.sum())
    variance = ratio(np.sum((observed - fitted) ** 2), len(observed) - rank)
    identified = spanned > 1 - 1e-6
    weights = _terms([codes.names[part] for part in used])
    weights.loc[occurs, "weight"] = np.where(identified, solution, np.nan)
    weights.loc[occurs, "se"] = np.where(identified, np.sqrt(variance * np.diag(inverse)), np.nan)
    weights["unidentified"] = "in no pair"
    weights.loc[occurs, "unidentified"] = np.where(identified, "", "confounded with other weights")
    unseen_images, unseen_pairs = (
        hold_out(observed, divide(pairs, identities, np.random.default_rng(seed)), predict)
        for divide in (by_image, by_pair)
    )
    return PartSum(
        name=name,
        observed=observed,
        fitted=fitted,
        weights=weights,
        rank=rank,
        by_image=unseen_images,
        by_pair=unseen_pairs,
    )


def _design(parts: Ints, count: int) -> sparse.csr_array:
    """How often each weight enters each pair, whose parts are A, B, C, D. The constant is last."""
    first, second = np.triu_indices(count, 1)
    number = np.zeros((count, count), dtype=np.intp)
    number[first, second] = number[second, first] = np.arange(len(first))
    rows, columns = [np.arange(len(parts))], [np.full(len(parts), 3 * len(first))]
    for table, terms in enumerate(_TERMS):
        for one, other in terms:
            rows.append(np.flatnonzero(parts[:, one] != parts[:, other]))
            columns.append(
                table * len(first) + number[parts[rows[-1], one], parts[rows[-1], other]]
            )
    places = np.concatenate(rows), np.concatenate(columns)
    return sparse.csr_array((np.ones(len(places[0])), places))


def _terms(names: list[str]) -> pd.DataFrame:
    two = list(zip(*np.triu_indices(len(names), 1), strict=True))
    rows = [(table, names[a], names[b]) for table in TABLES for a, b in two]
    return pd.DataFrame([*rows, ("constant", "", "")], columns=["table", "part_a", "part_b"])


def _solved(design: sparse.csr_array, observed: Floats) -> Floats:
    """The shortest weights with the least squared error, at a small part of an inverse's cost.

    A slight ridge makes the equations solvable, and fitting what is left takes its pull out again.
    """
    from scipy.linalg import cho_factor, cho_solve

    products = (design.T @ design).toarray()
    products[np.diag_indices_from(products)] += _RIDGE * len(observed)
    factor, weights = cho_factor(products.T, overwrite_a=True), np.zeros(len(products))
    for _ in range(4):
        weights += cho_solve(factor, design.T @ (observed - design @ weights), check_finite=False)
    return weights
