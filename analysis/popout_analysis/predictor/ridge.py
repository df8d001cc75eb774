"""Linear fits, each with its predictions in inner folds, and the blend of several."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import scipy

from popout_analysis.stats.arrays import Floats, Ints
from popout_analysis.stats.splits import Split

# The penalty on the first group, and on the second.
_CANDIDATES = tuple(product((0.1, 0.5, 2.5, 25.0), (0.3, 1.0, 4.0, 100.0)))
_ONE_GROUP = tuple((penalty, penalty) for penalty in (0.1, 0.3, 1.0, 4.0))
_NON_NEGATIVE_PENALTY = 0.1  # for each pair, on terms of unit variance
_EQUAL_SHARES_PAIRS = 2  # how many pairs' worth of evidence pulls a blend towards equal shares

Penalties = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Fit:
    """`held_out` has its predictions for each inner fold's test pairs, when fitted without them."""

    weights: Floats
    intercept: float
    held_out: Sequence[Floats]


@dataclass(frozen=True)
class _Problem:
    """The normal equations, which every candidate penalty shares."""

    gram: Floats
    moments: Floats
    term_means: Floats
    mean: float

    @classmethod
    def of(cls, terms: Floats, observed: Floats) -> _Problem:
        means = terms.mean(axis=0)
        centred = terms - means
        return cls(centred.T @ centred, centred.T @ observed, means, observed.mean())

    def solve(self, first_group: int, candidates: Penalties) -> tuple[Floats, Floats]:
        """A column of weights, and an intercept, for each candidate."""
        in_first = np.arange(len(self.gram)) < first_group
        columns = []
        for penalties in candidates:
            penalised = self.gram + np.diag(np.where(in_first, *penalties))
            factor = scipy.linalg.cho_factor(penalised.T, overwrite_a=True, check_finite=False)
            columns.append(scipy.linalg.cho_solve(factor, self.moments, check_finite=False))
        weights = np.column_stack(columns)
        return weights, self.mean - self.term_means @ weights


def tuned_ridge(terms: Floats, observed: Floats, first_group: int, folds: Sequence[Split]) -> Fit:
    """Ridge regression with one penalty for the first `first_group` terms and one for the rest.

    The fits are averaged over the penalties, each counting by the Gaussian likelihood of its errors
    in `folds`. With many pairs the best takes nearly all; with few, where picking one would be
    luck, they share.
    """
    candidates = _CANDIDATES if first_group else _ONE_GROUP
    errors, held_out = np.full(len(candidates), np.finfo(float).tiny), []
    for fold in folds:
        problem = _Problem.of(terms[fold.train], observed[fold.train])
        weights, intercepts = problem.solve(first_group, candidates)
        held_out.append(terms[fold.test] @ weights + intercepts)
        errors += np.square(held_out[-1] - observed[fold.test, None]).sum(axis=0)
    tested = len({row for fold in folds for row in fold.test.tolist()})
    shares = scipy.special.softmax(-tested / 2 * np.log(errors))
    weights, intercepts = _Problem.of(terms, observed).solve(first_group, candidates)
    return Fit(weights @ shares, float(intercepts @ shares), [one @ shares for one in held_out])


def non_negative(terms: Floats, observed: Floats, folds: Sequence[Split]) -> Fit:
    """A sum of distances, none of which may count against dissimilarity."""

    def fit(rows: Ints | slice) -> tuple[Floats, float]:
        own, values = terms[rows], observed[rows]
        means, spreads = own.mean(axis=0), own.std(axis=0).clip(1e-3)
        pull = np.sqrt(_NON_NEGATIVE_PENALTY * len(own)) * spreads
        weights = _pulled(own - means, values - values.mean(), pull, 0)
        return weights, float(values.mean() - means @ weights)

    inner = ((fold, *fit(fold.train)) for fold in folds)
    held_out = [terms[fold.test] @ weights + intercept for fold, weights, intercept in inner]
    return Fit(*fit(slice(None)), held_out)


def blend(fits: Sequence[Fit], observed: Floats, folds: Sequence[Split]) -> Floats:
    """Each fit's share, by non-negative regression on its held-out predictions (Breiman, 1996).

    Each fold is centred, since a fit's mean moves against that of the pairs that it left out.
    """
    equal = np.full(len(fits), 1 / len(fits))
    if not folds:
        return equal
    blocks = [
        np.column_stack([observed[fold.test], *(fit.held_out[number] for fit in fits)])
        for number, fold in enumerate(folds)
    ]
    centred = np.vstack([block - block.mean(axis=0) for block in blocks])
    pull = np.full(len(fits), np.sqrt(_EQUAL_SHARES_PAIRS) * observed.std())
    shares = _pulled(centred[:, 1:], centred[:, 0], pull, 1 / len(fits))
    return shares if shares.any() else equal


def _pulled(terms: Floats, observed: Floats, pull: Floats, towards: float) -> Floats:
    """Non-negative least squares, with the penalty (pull × (weight - towards))² on each weight."""
    problem = np.vstack([terms, np.diag(pull)]), np.concatenate([observed, pull * towards])
    return np.asarray(scipy.optimize.nnls(*problem)[0])
