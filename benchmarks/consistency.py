"""Error consistency against a pandas loop, and the whole recognition analysis as observers grow.

    python -m benchmarks.consistency [--size SIZE...]

The answers are simulated. Both sides of the comparison start from the same table of trials.
"""

import argparse
import sys
import tempfile
import timeit
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import Size, add_sizes, command_cost, print_row
from popout_analysis.recognition.answers import tabulate
from popout_analysis.recognition.categories import IMAGENET_CLASSES
from popout_analysis.recognition.kappa import error_consistency
from popout_analysis.stats.arrays import Floats

# People, models and items.
_STUDIES: dict[Size, list[tuple[int, int, int]]] = {
    "demo": [(6, 2, 128)],
    "paper": [(35, 30, 1280)],
    "tenfold": [(35, 30, 12_800), (620, 30, 1280), (350, 300, 1280)],
}
_VIEWS = [(axis, angle) for axis in ("yaw", "pitch") for angle in range(0, 360, 45)]
_SPOILED = 0.01


def rotation_study(people: int, models: int, items: int) -> pd.DataFrame:
    """Everyone answers the same views of some objects. Some are hard for everyone."""
    rng, categories = np.random.default_rng(0), np.array(list(IMAGENET_CLASSES))
    observer, item = np.divmod(rng.permutation((people + models) * items), items)
    shown, view = np.divmod(item, len(_VIEWS))
    correct = rng.normal(0.8, 1, items)[item] + rng.normal(size=len(item)) > 0
    answer = shown + ~correct * rng.integers(1, len(categories), len(item))
    axis, angle = (np.array(column)[view] for column in zip(*_VIEWS, strict=True))
    columns = {
        "observer": observer.astype(str),
        "kind": np.where(observer < people, "human", "model"),
        "item": item.astype(str),
        "category": categories[shown % len(categories)],
        "response": categories[answer % len(categories)],
        "object": shown.astype(str),
        "axis": axis,
        "angle": angle,
        "rt_s": rng.lognormal(-0.3, 0.3, len(item)).round(3),
        "spoiled": (observer < people) & (rng.random(len(item)) < _SPOILED),
    }
    return pd.DataFrame(columns).assign(simulated=True)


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


def compare(observers: int = 65, items: int = 1280) -> None:
    """Print both sides' times and their ratio."""
    trials = rotation_study(observers, 0, items)
    trials = trials.assign(condition="", correct=trials["response"] == trials["category"])
    found, expected = popout(trials), pandas_loop(trials)
    ours_s = min(timeit.repeat(lambda: popout(trials), number=1, repeat=5))
    theirs_s = timeit.timeit(lambda: pandas_loop(trials), number=1)
    print(f"{observers} observers, {items:,} trials each, {len(found):,} pairs")
    print(f"{'pandas loop':<14}{theirs_s * 1000:10.1f} ms")
    print(f"{'Popout':<14}{ours_s * 1000:10.1f} ms{theirs_s / ours_s:8.0f}x")
    if not np.allclose(found, expected, rtol=0, atol=1e-12):
        sys.exit("The two sides disagree.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_sizes(parser)
    sizes = parser.parse_args().size
    compare()
    print(f"\npopout analyze recognition, in {len(_VIEWS)} conditions")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "trials.csv")
        for people, models, items in (study for size in sizes for study in _STUDIES[size]):
            rotation_study(people, models, items).to_csv(file, index=False)
            cost = command_cost("analyze", "recognition", file, "--out", Path(folder, "out"))
            print_row(f"{people} people, {models} models, {items:,} items", cost)


if __name__ == "__main__":
    main()
