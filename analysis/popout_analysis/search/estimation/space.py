"""Items as points, drawn from their posterior by Hamiltonian Monte Carlo (Neal 2011)."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from popout_analysis.stats.arrays import Floats, Ints

DIMENSIONS = 10
_LEAPS = 15
_ACCEPTED = 0.75  # the share of moves that the step is tuned to
_TYPICAL_VARIANCE = 0.05  # of the points along one dimension
_TYPICAL_TERM_VARIANCE = 0.003


def differences_of(pairs: Ints, item_count: int) -> sparse.csr_array:
    """[pair, item], with 1 at each pair's first item and -1 at its second."""
    entries = np.tile([1.0, -1.0], len(pairs)), (np.arange(pairs.size) // 2, pairs.ravel())
    return sparse.csr_array(entries, (len(pairs), item_count))


def apartness(differences: Floats) -> tuple[Floats, Floats]:
    """1 - exp(-distance), which levels off as search does; and the distances."""
    distance = np.sqrt(np.einsum("ij,ij->i", differences, differences) + 1e-4)  # smooth at 0
    return -np.expm1(-distance), distance


@dataclass(frozen=True)
class Target:
    """What the points are to explain: `scores` ≈ `gain` x apartness + the two items' terms."""

    scores: Floats
    precision: Floats
    gain: float


class Space:
    """Each row of `state` is an item's point, and then its term.

    Every dimension has a variance of its own, so that those which the data do not need shrink away.
    """

    def __init__(self, pairs: Ints, item_count: int, rng: np.random.Generator) -> None:
        self._rng = rng
        self._between = differences_of(pairs, item_count)
        self._to_items = self._between.T.tocsr()
        self._ends, self._own_pairs = abs(self._between), abs(self._to_items)
        self._variances = np.append(np.full(DIMENSIONS, _TYPICAL_VARIANCE), _TYPICAL_TERM_VARIANCE)
        self.state = rng.normal(size=(item_count, DIMENSIONS + 1)) * np.sqrt(self._variances) / 2
        self._step = 0.3

    def parts(self) -> tuple[Floats, Floats]:
        """Each measured pair's apartness, and the sum of its items' terms."""
        return apartness(self._between @ self.state[:, :-1])[0], self._ends @ self.state[:, -1]

    def move(self, target: Target, *, tuning: bool) -> None:
        """Draw the points and terms anew, and then their prior."""
        rng, state = self._rng, self.state.copy()
        sensitivity = self._variances / self._variances[:-1].sum() * (0.4 * target.gain) ** 2
        sensitivity[-1] = 1
        mass = np.outer(self._own_pairs @ target.precision, sensitivity)
        mass += 1 / self._variances
        momentum = rng.normal(size=state.shape) * np.sqrt(mass)
        force, energy = self._force(state, target)
        before = energy + (momentum**2 / mass).sum() / 2
        step = self._step * rng.uniform(0.7, 1.3)
        for _ in range(_LEAPS):
            momentum += step / 2 * force
            state += step * momentum / mass
            force, energy = self._force(state, target)
            momentum += step / 2 * force
        chance = np.exp(min(0, before - energy - (momentum**2 / mass).sum() / 2))
        if rng.random() < chance:
            self.state = state
        if tuning:
            self._step *= np.exp(0.3 * (chance - _ACCEPTED))
        self._draw_prior()

    def _force(self, state: Floats, target: Target) -> tuple[Floats, float]:
        """The gradient of the log posterior, and its negative."""
        differences = self._between @ state[:, :-1]
        apart, distance = apartness(differences)
        miss = target.scores - target.gain * apart - self._ends @ state[:, -1]
        pull = target.precision * miss
        differences *= (pull * target.gain * (1 - apart) / distance)[:, None]
        prior = state / self._variances
        force = np.column_stack([self._to_items @ differences, self._own_pairs @ pull]) - prior
        return force, float(pull @ miss + (prior * state).sum()) / 2

    def _draw_prior(self) -> None:
        rng, items = self._rng, len(self.state)
        usual = np.full(DIMENSIONS + 1, self._variances[:-1].mean() ** 0.9 * _TYPICAL_VARIANCE**0.1)
        usual[-1] = _TYPICAL_TERM_VARIANCE / 2
        squares = (self.state**2).sum(axis=0)
        self._variances = (2 * usual + squares) / rng.chisquare(2 + items, len(usual))
