"""The model of the pairs' scores, and draws from its posterior by Gibbs sampling.

    true(a, b) = level + gain x (1 - exp(-|x_a - x_b|)) + t_a + t_b + w . terms(a, b) + own(a, b)
    score(a, b) ~ Normal(true(a, b), noise / weight)

x is an item's point and t its term. `terms` are the predictor's, if there are images. `own` is what
no structure explains: small for most pairs, and for a few as large as their trials say.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse, special

from popout_analysis.search.estimation.observations import Observations
from popout_analysis.search.estimation.space import Space, Target, apartness
from popout_analysis.stats.arrays import Floats, Ints

ROUNDS = 90  # the first third tune the sampler, and are not kept
_MOVES = 3  # in a round, between draws of the variances
_GAIN_SD = 4.0
# The points start at random, where they explain nothing. Left free, the gain would fall to 0, and
# then nothing would pull them into place. So it is held up for the first half of the tuning.
_STARTING_GAIN = 4.0
_TYPICAL_WEIGHT_VARIANCE = 0.04
_TYPICAL_OWN_SHARE = 0.05  # of the variance of the structure
_ODD_PRIOR = (1, 200)  # as if one pair had been odd, and 200 not
_ODD_VARIANCE = 1.0  # an odd pair may be off by as much as trials differ


@dataclass(frozen=True)
class ImageTerms:
    """`of(pairs)` gives the predictor's terms, whose first `channels` have one prior variance and
    the rest another."""

    of: Callable[[Ints], Floats]
    channels: int


@dataclass(frozen=True, kw_only=True)
class Posterior:
    """Draws along the first axis; and the mean and variance of each measured pair's true score."""

    component: Ints
    images: ImageTerms | None
    states: Floats
    gains: Floats
    levels: Floats
    weights: Floats
    own_variance: float
    noise_variance: float
    mean: Floats
    variance: Floats

    def unmeasured(self, pairs: Ints) -> tuple[Floats, Floats]:
        """The mean and variance of the true scores of pairs that have no trials."""
        mean, variance = np.empty((2, len(pairs)))
        for start in range(0, len(pairs), 5000):
            rows = slice(start, start + 5000)
            a, b = pairs[rows].T
            draws = self.levels[:, self.component[a]]
            if self.images:
                draws += self.weights @ self.images.of(pairs[rows]).T
            for draw, state, gain in zip(draws, self.states, self.gains, strict=True):
                one, other = state[a], state[b]
                draw += gain * apartness((one - other)[:, :-1])[0] + one[:, -1] + other[:, -1]
            mean[rows], variance[rows] = draws.mean(axis=0), draws.var(axis=0, ddof=1)
        return mean, variance + self.own_variance


def sample(
    seen: Observations,
    images: ImageTerms | None,
    rng: np.random.Generator,
    rounds: int = ROUNDS,
    progress: Callable[[float], None] = lambda fraction: None,
) -> Posterior:
    """Run one chain."""
    space = Space(seen.pairs, seen.item_count, rng)
    linear, variances = _Linear(seen, images, rng), _Variances(seen, rng)
    kept: dict[str, list[Floats | float]] = {}
    total, squares = np.zeros((2, len(seen.pairs)))
    for done in range(rounds):
        progress(done / rounds)
        tuning = done < rounds // 3
        least_gain = _STARTING_GAIN if done < rounds // 6 else 0
        own, noise = variances.own, variances.noise / seen.weight
        linear.weigh(precision := 1 / (own + noise))
        for _ in range(_MOVES):
            apart, terms = space.parts()
            fixed = linear.draw(seen.score - terms, apart, least_gain)
            space.move(Target(seen.score - fixed, precision, linear.gain), tuning=tuning)
        apart, terms = space.parts()
        structure = fixed + linear.gain * apart + terms
        if not tuning:
            mean = structure + own * precision * (seen.score - structure)
            total += mean
            squares += mean**2 + own * noise * precision
            draw: dict[str, Floats | float] = {
                "states": space.state,
                "gains": linear.gain,
                "levels": linear.levels,
                "weights": linear.weights,
                "own": variances.usual,
                "noise": variances.noise,
            }
            for name, value in draw.items():
                kept.setdefault(name, []).append(value)
        variances.draw(structure)
    draws, count = {name: np.array(values) for name, values in kept.items()}, len(kept["gains"])
    return Posterior(
        component=seen.component,
        images=images,
        states=draws["states"],
        gains=draws["gains"],
        levels=draws["levels"],
        weights=draws["weights"],
        own_variance=float(draws["own"].mean()),
        noise_variance=float(draws["noise"].mean()),
        mean=total / count,
        variance=np.maximum(squares / count - (total / count) ** 2, 0),
    )


class _Linear:
    """The parts that enter linearly: each component's level, the images' weights and the gain.

    They are drawn together, with the levels taken out first, as one would hold the others still.
    """

    def __init__(
        self, seen: Observations, images: ImageTerms | None, rng: np.random.Generator
    ) -> None:
        self._rng, count = rng, len(seen.pairs)
        self._home = seen.component[seen.pairs[:, 0]]
        self._shape = seen.component.max() + 1, count
        chunks = np.array_split(seen.pairs, -(-count // 5000))
        self._terms = np.zeros((count, 0), np.float32)
        if images:
            self._terms = np.concatenate([images.of(one).astype(np.float32) for one in chunks])
        self._group = (np.arange(self._terms.shape[1]) >= (images.channels if images else 0)) * 1
        self._prior = np.full(2, _TYPICAL_WEIGHT_VARIANCE)
        self.gain, self.levels, self.weights = 0.0, np.zeros(0), np.zeros(0)

    def weigh(self, precision: Floats) -> None:
        """Take each pair's precision, for the draws until the next call."""
        self._precision = precision
        self._totals = np.maximum(np.bincount(self._home, precision, self._shape[0]), 1e-9)
        entries = precision / self._totals[self._home], (self._home, np.arange(len(precision)))
        self._means = sparse.csr_array(entries, self._shape)
        self._gram = np.zeros((len(self._group),) * 2)
        usual = self._means.astype(np.float32) @ self._terms
        for start in range(0, len(precision), 5000):
            rows = slice(start, start + 5000)
            centred = self._terms[rows] - usual[self._home[rows]]
            centred *= np.sqrt(precision[rows, None], dtype=np.float32)
            self._gram += centred.T @ centred

    def draw(self, scores: Floats, apart: Floats, least_gain: float) -> Floats:
        """Draw them, and return what the levels and the images add to each pair."""
        rng, both = self._rng, np.column_stack([apart, scores])
        centred = both - (self._means @ both)[self._home]
        weighted = centred * self._precision[:, None]
        cross = (self._terms.T @ weighted.astype(np.float32)).astype(float)
        factor = linalg.cholesky(self._gram + np.diag(1 / self._prior[self._group]), lower=True)
        cross = linalg.solve_triangular(factor, cross, lower=True)
        information, evidence = (centred.T @ weighted - cross.T @ cross)[0]
        sd = (max(information, 0) + _GAIN_SD**-2) ** -0.5
        # From the positive side of a normal: items that are further apart are easier.
        tail = special.log_ndtr(evidence * sd) + np.log1p(-rng.random())
        self.gain = max(least_gain, float(sd * (evidence * sd - special.ndtri_exp(tail))))
        whitened = cross[:, 1] - self.gain * cross[:, 0] + rng.normal(size=len(cross))
        self.weights = linalg.solve_triangular(factor, whitened, lower=True, trans="T")
        squares = 0.3 * _TYPICAL_WEIGHT_VARIANCE + np.bincount(self._group, self.weights**2, 2)
        self._prior = squares / rng.chisquare(1 + np.bincount(self._group, minlength=2))
        looks = (self._terms @ self.weights.astype(np.float32)).astype(float)
        self.levels = self._means @ (scores - self.gain * apart - looks)
        self.levels += rng.normal(size=len(self.levels)) / np.sqrt(self._totals)
        return np.asarray(looks + self.levels[self._home])


class _Variances:
    """That of a trial's noise, and that of a pair's own part: the usual one, or an odd pair's."""

    def __init__(self, seen: Observations, rng: np.random.Generator) -> None:
        self._seen, self._rng = seen, rng
        self.noise = (0.7 * 5 + seen.scatter) / (5 + seen.scatter_df)
        self.usual, self._odd = 0.03, np.zeros(len(seen.pairs), dtype=bool)

    @property
    def own(self) -> Floats:
        return np.where(self._odd, _ODD_VARIANCE + self.usual, self.usual)

    def draw(self, structure: Floats) -> None:
        seen, rng = self._seen, self._rng
        squares, odd = (seen.score - structure) ** 2, _ODD_VARIANCE * self._odd

        def fit(variance: Floats) -> Floats:
            return -(squares / variance + np.log(variance)) / 2

        def near(value: float, reach: float) -> Floats:
            """Candidates, on a grid whose ends are at random, so that no value is favoured."""
            reach *= rng.choice([1, 0.2])
            steps = (np.arange(9) - rng.integers(9)) / 4
            return np.asarray(np.maximum(value * np.exp(reach * steps), 1e-9))

        def drawn(grid: Floats, log_odds: Floats) -> float:
            return float(grid[np.argmax(log_odds + rng.gumbel(size=len(grid)))])

        grid, typical = near(self.usual, 1.5), _TYPICAL_OWN_SHARE * max(structure.var(), 1e-6)
        odds = [fit(each + odd + self.noise / seen.weight).sum() for each in grid]
        self.usual = drawn(grid, odds - np.log(grid / typical) ** 2 / 2)
        grid = near(self.noise, 0.5)
        odds = [fit(self.usual + odd + each / seen.weight).sum() for each in grid]
        scatter = (0.1 + seen.scatter) / grid + (1 + seen.scatter_df) * np.log(grid)
        self.noise = drawn(grid, odds - scatter / 2)

        count, variance = self._odd.sum(), self.usual + self.noise / seen.weight
        share = rng.beta(_ODD_PRIOR[0] + count, _ODD_PRIOR[1] + len(squares) - count)
        log_odds = special.logit(share) + fit(variance + _ODD_VARIANCE) - fit(variance)
        self._odd = rng.logistic(size=len(squares)) < log_odds
