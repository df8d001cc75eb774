"""Simulated search studies with known answers, for tests, benchmarks and planning a design."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from popout_analysis.stats.arrays import Floats, Ints


@dataclass(frozen=True, kw_only=True)
class Searchers:
    """How simulated people behave. Each spread is a standard deviation of log search time."""

    repeats: int = 1  # correct trials in each direction
    trial_sd: float = 0.35
    speed_sd: float = 0.2
    own_asymmetry_sd: float = 0.0


def item_name(number: int) -> str:
    return f"{number:05d}.png"


def simulate(
    pairs: Ints,
    dissimilarity: Floats,
    participants: range,
    rng: np.random.Generator,
    searchers: Searchers | None = None,
    asymmetry: Floats | float = 0.0,
) -> pd.DataFrame:
    """Correct trials of every pair by every participant, with a mean time of 1 / dissimilarity.

    With the first item as the target, the mean time is longer by the share `asymmetry`, and with
    the second it is as much shorter.
    """
    people = searchers or Searchers()
    shape = (len(participants), len(pairs), 2, people.repeats)

    def scatter(sd: float, axes: int) -> Floats:
        """Factors with a mean of 1, which vary along the first axes only."""
        return rng.lognormal(-(sd**2) / 2, sd, shape[:axes] + (1,) * (4 - axes))

    expected = (1 + np.outer(asymmetry, [1, -1])) / dissimilarity[:, None]
    rt_s = expected[..., None] * scatter(people.speed_sd, 1) * scatter(people.trial_sd, 4)
    rt_s *= scatter(people.own_asymmetry_sd, 3)
    who, pair, direction, _ = np.indices(shape).reshape(4, -1)
    items = pd.Index([item_name(number) for number in range(pairs.max() + 1)])
    return pd.DataFrame(
        {
            "participant": pd.Index([f"sim{number + 1:03d}" for number in participants])[who],
            "target": items[pairs[pair, direction]],
            "distractor": items[pairs[pair, 1 - direction]],
            "rt_s": rt_s.ravel(),
            "correct": True,
            "simulated": True,
        }
    )


def all_pairs(items: int) -> Ints:
    return np.column_stack(np.triu_indices(items, 1))


def paper_scale(rng: np.random.Generator, times: int = 1) -> pd.DataFrame:
    """Trials as many as Pramod and Arun's, or `times` that.

    There are 2,801 items, 26,675 pairs, and 269 participants in 32 experiments, who give about
    850,000 trials. A pair's true dissimilarity is a distance in a random space.
    """
    sizes = (2801 * times, 26_675 * times, 269 * times)
    shares = (np.array_split(np.arange(size), 32 * times) for size in sizes)
    places = rng.normal(size=(sizes[0], 6))
    experiments = []
    for index, (items, rows, people) in enumerate(zip(*shares, strict=True)):
        pairs = items[rng.permutation(all_pairs(len(items)))[: len(rows)]]
        truth = 0.2 + 0.25 * np.linalg.norm(places[pairs[:, 0]] - places[pairs[:, 1]], axis=1)
        searchers = Searchers(repeats=1 if index % 10 == 9 else 2)
        trials = simulate(pairs, truth, range(people[0], people[-1] + 1), rng, searchers)
        experiments.append(trials.assign(experiment=f"experiment {index + 1}"))
    return pd.concat(experiments, ignore_index=True)
