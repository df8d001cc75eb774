"""Simulated trials and images at each size, as files.

    python -m benchmarks.inputs FOLDER [--size SIZE...] [--image-px N]

| Size | Search | Recognition |
|---|---|---|
| demo | 49 images, 300 pairs, 12 participants | 8 observers, 128 trials each |
| paper | 2,801 images, 26,675 pairs, 269 participants | 65 observers, 1,280 trials each |
| tenfold | Ten times as many of each | 65 observers, 12,800 trials each |
"""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.drawing import draw_images
from benchmarks.measuring import Size, add_sizes
from popout_analysis.recognition.categories import IMAGENET_CLASSES
from popout_analysis.search.simulation import all_pairs, paper_scale, simulate

_RECOGNITION: dict[Size, tuple[int, int]] = {
    "demo": (8, 128),
    "paper": (65, 1280),
    "tenfold": (65, 12_800),
}


@dataclass(frozen=True, kw_only=True)
class Inputs:
    search: Path
    crossed: Path  # the same trials, each with a set size
    recognition: Path
    features: Path
    distances: Path
    images: Path  # of the search trials' items


def search_trials(size: Size) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    if size != "demo":
        return paper_scale(rng, 10 if size == "tenfold" else 1)
    pairs = rng.permutation(all_pairs(49))[:300]
    return simulate(pairs, rng.uniform(0.4, 1.6, len(pairs)), range(12), rng)


def recognition_trials(size: Size) -> pd.DataFrame:
    """Everyone answers the same items, in eight conditions. Some items are hard for everyone."""
    rng, (observers, items) = np.random.default_rng(0), _RECOGNITION[size]
    observer, item = np.divmod(rng.permutation(observers * items), items)
    correct = rng.normal(0.8, 1, items)[item] + rng.normal(size=len(item)) > 0
    categories = np.array(list(IMAGENET_CLASSES))
    answer = item + ~correct * rng.integers(1, len(categories), len(item))
    columns = {
        "observer": np.char.add("sim", observer.astype(str)),
        "item": np.char.add(item.astype(str), ".png"),
        "category": categories[item % len(categories)],
        "response": categories[answer % len(categories)],
        "condition": item // len(categories) % 8 * 45,
        "rt_s": rng.lognormal(-0.3, 0.3, len(item)),
    }
    return pd.DataFrame(columns).assign(simulated=True)


def with_set_sizes(trials: pd.DataFrame) -> pd.DataFrame:
    """Each item in the array adds 10 ms."""
    sizes = np.random.default_rng(0).choice([8, 16, 32], len(trials))
    return trials.assign(set_size=sizes, rt_s=trials["rt_s"] + sizes / 100)


def feature_table(trials: pd.DataFrame) -> pd.DataFrame:
    """A model of 100 random features."""
    items = pd.Index(trials["target"].unique(), name="item")
    values = np.random.default_rng(0).normal(size=(len(items), 100))
    return pd.DataFrame(values, items).add_prefix("unit").reset_index()


def distance_table(trials: pd.DataFrame) -> pd.DataFrame:
    """A model that has a random distance for each measured pair."""
    forwards = trials[trials["target"] < trials["distractor"]]
    pairs = forwards[["target", "distractor"]].drop_duplicates()
    distances = np.random.default_rng(0).random(len(pairs))
    return pairs.set_axis(["item_a", "item_b"], axis=1).assign(distance=distances)


def written(folder: Path, size: Size, image_px: int = 512) -> Inputs:
    """The files of that size under `folder`. Those that are there from an earlier call are kept."""
    own = folder / size
    inputs = Inputs(
        search=own / "search.csv",
        crossed=own / "crossed.csv",
        recognition=own / "recognition.csv",
        features=own / "features.csv",
        distances=own / "distances.csv",
        images=own / f"images-{image_px}",
    )
    inputs.images.mkdir(parents=True, exist_ok=True)
    search = cache(partial(search_trials, size))
    tables: dict[Path, Callable[[], pd.DataFrame]] = {
        inputs.search: search,
        inputs.crossed: lambda: with_set_sizes(search()),
        inputs.recognition: partial(recognition_trials, size),
        inputs.features: lambda: feature_table(search()),
        inputs.distances: lambda: distance_table(search()),
    }
    for file, table in tables.items():
        if not file.exists():
            table().to_csv(file, index=False, float_format="%.4f")
    names = pd.read_csv(inputs.search, usecols=["target"], dtype="category")["target"].unique()
    files = (inputs.images / name for name in names)
    draw_images([file for file in files if not file.exists()], image_px)
    return inputs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--image-px", type=int, default=512)
    add_sizes(parser)
    chosen = parser.parse_args()
    for size in chosen.size:
        print(written(chosen.folder, size, chosen.image_px))


if __name__ == "__main__":
    main()
