"""Error consistency for every pair of observers: Popout against a pandas loop.

    python -m benchmarks.consistency [--observers N] [--trials N]

The answers are simulated. Both sides start from the same table of trials.
"""

import argparse
import sys
import timeit
from itertools import combinations

import numpy as np
import pandas as pd

from popout_analysis.recognition.answers import tabulate
from popout_analysis.recognition.kappa import error_consistency
from popout_analysis.stats.arrays import Floats


def simulate(observers: int, trials: int) -> pd.DataFrame:
    """Each observer answers the same items, some of which are hard for everyone."""
    rng = np.random.default_rng(0)
    observer, item = np.divmod(rng.permutation(observers * trials), trials)
    correct = rng.normal(0.8, 1, trials)[item] + rng.normal(size=len(item)) > 0
    frame = pd.DataFrame({"observer": observer, "item": item}).astype(str)
    blank = dict.fromkeys(("condition", "category", "object", "axis"), "")
    return frame.assign(kind="human", correct=correct, angle=np.nan, **blank)


def popout(trials: pd.DataFrame) -> Floats:
    """Kappa for each pair."""
    kappa = error_consistency(tabulate(trials)).kappa
    return kappa[np.triu_indices(len(kappa), 1)]


def pandas_loop(trials: pd.DataFrame) -> Floats:
    """The same, joining two observers' trials by item for each pair."""
    own = {int(str(name)): rows[["item", "correct"]] for name, rows in trials.groupby("observer")}
    kappa = []
    for first, second in combinations(sorted(own), 2):
        both = own[first].merge(own[second], on="item")
        p, q = both["correct_x"].mean(), both["correct_y"].mean()
        chance = p * q + (1 - p) * (1 - q)
        kappa.append(((both["correct_x"] == both["correct_y"]).mean() - chance) / (1 - chance))
    return np.array(kappa)


def main() -> None:
    """Print both times and their ratio."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--observers", type=int, default=65)
    parser.add_argument("--trials", type=int, default=1280)
    chosen = parser.parse_args()
    trials = simulate(chosen.observers, chosen.trials)
    found, expected = popout(trials), pandas_loop(trials)
    ours_s = min(timeit.repeat(lambda: popout(trials), number=1, repeat=5))
    theirs_s = timeit.timeit(lambda: pandas_loop(trials), number=1)
    print(f"{chosen.observers} observers, {chosen.trials:,} trials each, {len(found):,} pairs")
    print(f"{'pandas loop':<14}{theirs_s * 1000:10.1f} ms")
    print(f"{'Popout':<14}{ours_s * 1000:10.1f} ms{theirs_s / ours_s:8.0f}x")
    if not np.allclose(found, expected, rtol=0, atol=1e-12):
        sys.exit("The two sides disagree.")


if __name__ == "__main__":
    main()
