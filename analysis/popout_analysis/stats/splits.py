"""The three ways of holding data out from a fitted model, and the score on what was held out.

`pairs` is always an [n, 2] array of item indices. `identities` has one label for each item, equal
for identical images (their digests, say), so that a copy cannot carry an image into both folds.
"""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from popout_analysis.stats.arrays import Floats, Ints, group_mean, known_mean, pieces
from popout_analysis.stats.correlation import MIN_POINTS, pearson
from popout_stimuli.sets import StimulusSet

REPEATS = 30
EXPERIMENT_FOLDS = 32
_SMALL_TEST_PAIRS = 10
# In simulation, 95% intervals covered 94% or more from this size up, and 25% on tests of 3 pairs.
_PAIRS_FOR_AN_INTERVAL = 6


@dataclass(frozen=True)
class Split:
    """The rows of the pair table to fit on, and those to test on."""

    name: str
    train: Ints
    test: Ints


@dataclass(frozen=True)
class HeldOut:
    """A model's predictions for each split's test pairs, and the values that were observed."""

    splits: Sequence[Split]
    predictions: Sequence[Floats]
    observed: Floats

    @property
    def r_by_split(self) -> Floats:
        return np.array([pearson(observed, guess) for observed, guess in self._tests()])

    @property
    def r(self) -> float:
        """The mean over splits, or NaN. Pooling the splits' predictions would bias it."""
        return float(known_mean(self.r_by_split))

    @property
    def rmse(self) -> float:
        errors = [known_mean((observed - guess) ** 2) for observed, guess in self._tests()]
        return float(known_mean(np.sqrt(errors)))

    @property
    def mean_predictions(self) -> Floats:
        """Each pair's mean over the splits that tested it. For showing, not for scoring."""
        rows = np.concatenate([np.empty(0, np.intp), *(split.test for split in self.splits)])
        return group_mean(rows, np.concatenate([[], *self.predictions]), len(self.observed))

    def _tests(self) -> list[tuple[Floats, Floats]]:
        observed = (self.observed[split.test] for split in self.splits)
        return list(zip(observed, self.predictions, strict=True))


def hold_out(
    observed: Floats, splits: Sequence[Split], predict: Callable[[Split], Floats]
) -> HeldOut:
    """Score `predict`, which fits on a split's training pairs and predicts its test pairs.

    Splits that have one and the same `train` share one fit.
    """
    sharing: dict[int, list[int]] = {}
    for k, split in enumerate(splits):
        sharing.setdefault(id(split.train), []).append(k)
    predictions: dict[int, Floats] = {}
    for places in sharing.values():
        tests = [splits[k].test for k in places]
        values = predict(replace(splits[places[0]], test=np.concatenate(tests)))
        predictions.update(zip(places, pieces(values, map(len, tests)), strict=True))
    return HeldOut(splits, [predictions[k] for k in range(len(splits))], observed)


def image_identities(stimuli: StimulusSet) -> Ints:
    """A number for each item that depends on its pixels, and not on how its file was saved."""

    def digest(name: str) -> str:
        picture = stimuli.picture(name)
        return f"{picture.size} {hashlib.sha256(picture.tobytes()).hexdigest()}"

    return np.asarray(pd.factorize(np.array(list(stimuli.map(digest)), dtype=object))[0])


def by_image(
    pairs: Ints,
    identities: ArrayLike,
    rng: np.random.Generator,
    repeats: int = REPEATS,
    share: float = 0.3,
) -> list[Split]:
    """Hold out a share of the images: test on pairs of two of them, fit on pairs with none.

    Splits that leave too few pairs on either side are dropped, so the list may be empty.
    """
    images = _images(pairs, identities)
    count = int(images.max(initial=-1)) + 1
    splits = []
    for repeat in range(repeats):
        unseen = (rng.permutation(count) < round(share * count))[images].sum(axis=1)
        splits.append(Split(str(repeat + 1), *(np.flatnonzero(unseen == k) for k in (0, 2))))
    return _usable(splits)


def by_pair(
    pairs: Ints,
    identities: ArrayLike,
    rng: np.random.Generator,
    repeats: int = REPEATS,
    folds: int = 5,
) -> list[Split]:
    """The paper's 80/20 split. Each run of `folds` splits tests every pair exactly once."""
    distinct = _distinct_pairs(pairs, identities)
    splits = []
    for repeat in range(repeats):
        if repeat % folds == 0:
            fold = rng.permutation(int(distinct.max(initial=-1)) + 1)[distinct] % folds
        tested = fold == repeat % folds
        splits.append(Split(str(repeat + 1), np.flatnonzero(~tested), np.flatnonzero(tested)))
    return _usable(splits)


def by_experiment(
    pairs: Ints, identities: ArrayLike, experiments: Mapping[str, Ints]
) -> list[Split]:
    """Test on each experiment's rows in turn, and fit on the pairs that it did not measure.

    Past `EXPERIMENT_FOLDS` experiments, they are dealt into that many folds, and a fit leaves out
    a whole fold. The work would otherwise grow with the square of the data.
    """
    distinct, tests, trains = _distinct_pairs(pairs, identities), list(experiments.values()), []
    for fold in range(min(len(tests), EXPERIMENT_FOLDS)):
        held = np.zeros(len(pairs), dtype=bool)
        held[distinct[np.concatenate(tests[fold::EXPERIMENT_FOLDS])]] = True
        trains.append(np.flatnonzero(~held[distinct]))
    splits = list(map(Split, experiments, cycle(trains), tests))
    return _usable(splits)


def small_tests(split: str, tests: Sequence[Ints]) -> tuple[str, ...]:
    """A warning, if the tests of this kind of split have too few pairs for their r to mean much."""
    if not tests or (size := np.mean([len(rows) for rows in tests])) >= _SMALL_TEST_PAIRS:
        return ()
    return (
        f"Held out by {split}, a test has only {size:.1f} pairs on average. With so few, r is "
        "unsteady and biased, and cannot be compared with an r on all pairs or with the ceiling."
        + ("" if allow_an_interval(tests) else " By default it has no interval."),
    )


def allow_an_interval(tests: Sequence[Ints]) -> bool:
    """Whether leaving a pair or an image out of such tests shows how far their r would vary."""
    return sum(map(len, tests)) >= _PAIRS_FOR_AN_INTERVAL * len(tests)


def _images(pairs: Ints, identities: ArrayLike) -> Ints:
    """The pairs with their distinct images numbered from 0, in order of first item."""
    _, first, label = np.unique(np.asarray(identities), return_index=True, return_inverse=True)
    return np.unique(first[label][pairs], return_inverse=True)[1].reshape(pairs.shape)


def _distinct_pairs(pairs: Ints, identities: ArrayLike) -> Ints:
    images = np.sort(_images(pairs, identities), axis=1)
    codes: Ints = images[:, 0] * images.size + images[:, 1]
    return np.unique(codes, return_inverse=True)[1]


def _usable(splits: list[Split]) -> list[Split]:
    return [split for split in splits if min(len(split.train), len(split.test)) >= MIN_POINTS]
