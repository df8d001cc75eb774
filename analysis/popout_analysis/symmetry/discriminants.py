"""Linear discriminants, and the paper's stack of three (section 3.2.3)."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from popout_analysis.stats.arrays import Bools, Floats, Ints
from popout_analysis.symmetry.labels import deal

_LEAST_SHRINKAGE = 1e-6
_LEAST_SD = 1e-3  # of a feature's whole spread, for one that separates the classes perfectly


@dataclass(frozen=True)
class Examples:
    """Positive and negative examples of one category. A `group` is never split between folds."""

    output: Floats  # the network's, [example, feature]
    scores: Floats  # of symmetry, [example, axis]
    positive: Bools
    group: Ints

    def __getitem__(self, rows: Ints | Bools) -> Examples:
        return Examples(self.output[rows], self.scores[rows], self.positive[rows], self.group[rows])

    @property
    def both(self) -> Floats:
        return np.hstack([self.output, self.scores])

    @property
    def fewest_groups(self) -> int:
        return min(len(np.unique(self.group[kind])) for kind in (self.positive, ~self.positive))

    def folds(self, count: int, rng: np.random.Generator) -> list[Bools]:
        """Each fold's examples. Every fold has both kinds, so what is left stays balanced."""
        count = min(count, self.fewest_groups)
        # A group can hold both kinds, as one image holds hits and false alarms.
        holds = [np.isin(self.group, self.group[kind]) for kind in (self.positive, ~self.positive)]
        fold = deal(self.group, holds[0].astype(np.intp) - holds[1], count, rng)
        return [fold == number for number in range(count)]


def discriminant(features: Floats, positive: Bools) -> Floats:
    """Weights, then the intercept, of the log odds of `positive` under equal priors.

    Features are standardised, and their covariance is shrunk by Ledoit and Wolf's rule, without
    which it has no inverse when there are fewer examples than features. The work is done in the
    smaller of those two dimensions. With S the covariance of the standardised features within the
    classes, v its mean variance, and k the shrinkage:

        weights = ((1 - k) S + k v I)⁻¹ (positive mean - negative mean)
        intercept = -weights · (positive mean + negative mean) / 2

    The plain version is `discriminant` in tests/analysis/symmetry/oracles.py.
    """
    kinds = np.array([~positive, positive], dtype=float)
    z = np.subtract(features, features[0], dtype=float)  # A constant feature is now exactly 0.
    means = kinds @ z / kinds.sum(axis=1, keepdims=True)
    z -= kinds.T @ means
    n, p = z.shape
    sd = np.maximum(
        np.sqrt(np.einsum("ij,ij->j", z, z) / n), _LEAST_SD * np.abs(means[1] - means[0])
    )
    sd[sd == 0] = np.inf
    z *= 1 / sd
    gap, middle = (means[1] - means[0]) / sd, features[0] + means.mean(axis=0)
    gram = (z @ z.T if n < p else z.T @ z) / n
    mean_variance, squares = np.trace(gram) / p, np.vdot(gram, gram)
    spread = squares - p * mean_variance**2
    noise = (np.mean(np.vecdot(z, z) ** 2) - squares) / n
    shrinkage = np.clip(noise / spread, _LEAST_SHRINKAGE, 1) if spread > 1e-12 else 1
    ridge, kept = shrinkage * (mean_variance or 1), 1 - shrinkage
    gram *= kept
    gram.flat[:: len(gram) + 1] += ridge
    solved = np.linalg.solve(gram, z @ gap if n < p else gap)
    weights = ((gap - kept / n * (solved @ z)) / ridge if n < p else solved) / sd
    return np.append(weights, -weights @ middle)


def log_odds(weights: Floats, features: Floats) -> Floats:
    return np.asarray(features @ weights[:-1] + weights[-1])


@dataclass(frozen=True)
class Stack:
    """The three discriminants of one category."""

    network: Floats
    symmetry: Floats
    combined: Floats

    @classmethod
    def fit(cls, examples: Examples, folds: int, rng: np.random.Generator) -> Stack:
        """The third sees only out-of-fold posteriors: the network's own fit is near perfect."""
        inputs, positive = (examples.output, examples.scores), examples.positive
        odds = np.zeros((len(positive), 2))
        for held in examples.folds(folds, rng):
            for column, features in enumerate(inputs):
                fitted = discriminant(features[~held], positive[~held])
                odds[held, column] = log_odds(fitted, features[held])
        first, second = (discriminant(features, positive) for features in inputs)
        return cls(first, second, discriminant(special.expit(odds), positive))

    def log_odds(self, output: Floats, scores: Floats) -> Floats:
        """[example, 3]: by the network, by symmetry, and by the two combined."""
        odds = np.column_stack([log_odds(self.network, output), log_odds(self.symmetry, scores)])
        return np.column_stack([odds, log_odds(self.combined, special.expit(odds))])
