"""Ridge regression with a penalty for each of two groups of terms, tuned in inner folds."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
import scipy

from popout_analysis.stats.arrays import Floats
from popout_analysis.stats.splits import Split

# The penalty on the first group, and on the second.
_CANDIDATES = tuple(product((0.1, 0.5, 2.5, 25.0), (0.3, 1.0, 4.0, 100.0)))


@dataclass(frozen=True)
class _Problem:
    """The normal equations, which every candidate penalty shares."""

    gram: Floats
    moments: Floats
    term_means: Floats
    mean: float

    @classmethod
    def of(cls, terms: Floats, observed: Floats) -> "_Problem":
        means = terms.mean(axis=0)
        centred = terms - means
        return cls(centred.T @ centred, centred.T @ observed, means, observed.mean())

    def solve(self, first_group: int) -> tuple[Floats, Floats]:
        """A column of weights, and an intercept, for each candidate."""
        in_first = np.arange(len(self.gram)) < first_group
        columns = []
        for penalties in _CANDIDATES:
            penalised = self.gram + np.diag(np.where(in_first, *penalties))
            factor = scipy.linalg.cho_factor(penalised.T, overwrite_a=True, check_finite=False)
            columns.append(scipy.linalg.cho_solve(factor, self.moments, check_finite=False))
        weights = np.column_stack(columns)
        return weights, self.mean - self.term_means @ weights


def tuned_ridge(
    terms: Floats, observed: Floats, first_group: int, folds: Sequence[Split]
) -> tuple[Floats, float]:
    """The weights and intercept, averaged over the penalties by how well each does in `folds`.

    Each candidate counts by the Gaussian likelihood of its held-out errors. With many pairs the
    best takes nearly all; with few, where picking one would be luck, they share.
    """
    errors = np.full(len(_CANDIDATES), np.finfo(float).tiny)
    for fold in folds:
        problem = _Problem.of(terms[fold.train], observed[fold.train])
        weights, intercepts = problem.solve(first_group)
        misses = terms[fold.test] @ weights + intercepts - observed[fold.test, None]
        errors += np.square(misses).sum(axis=0)
    tested = len({row for fold in folds for row in fold.test.tolist()})
    shares = scipy.special.softmax(-tested / 2 * np.log(errors))
    weights, intercepts = _Problem.of(terms, observed).solve(first_group)
    return weights @ shares, float(intercepts @ shares)
