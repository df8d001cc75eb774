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

    def __getitem__(self, rows: Ints | Bools) -> "Examples":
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
    smaller of those two dimensions.
    """
    features = features.astype(float)
    means = np.array([features[kind].mean(axis=0) for kind in (~positive, positive)])
    within = features - means[positive.astype(int)]
    sd = np.maximum(within.std(axis=0), _LEAST_SD * np.abs(means[1] - means[0]))
    sd[np.ptp(features, axis=0) == 0] = np.inf
    z, gap = within / sd, (means[1] - means[0]) / sd
    n, p = z.shape
    gram = (z @ z.T if n < p else z.T @ z) / n
    mean_variance, squares = np.trace(gram) / p, np.sum(gram**2)
    spread = squares - p * mean_variance**2
    noise = (np.mean(np.sum(z**2, axis=1) ** 2) - squares) / n
    shrinkage = np.clip(noise / spread, _LEAST_SHRINKAGE, 1) if spread > 1e-12 else 1
    ridge, kept = shrinkage * (mean_variance or 1), 1 - shrinkage
    system = kept * gram + ridge * np.eye(len(gram))
    if n < p:
        weights = (gap - kept / n * z.T @ np.linalg.solve(system, z @ gap)) / ridge / sd
    else:
        weights = np.linalg.solve(system, gap) / sd
    return np.append(weights, -weights @ means.mean(axis=0))


def log_odds(weights: Floats, features: Floats) -> Floats:
    return np.asarray(features @ weights[:-1] + weights[-1])


@dataclass(frozen=True)
class Stack:
    """The three discriminants of one category."""

    network: Floats
    symmetry: Floats
    combined: Floats

    @classmethod
    def fit(cls, examples: Examples, folds: int, rng: np.random.Generator) -> "Stack":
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
