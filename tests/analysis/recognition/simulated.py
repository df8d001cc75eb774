"""Simulated observers, and the analysis run on their trials."""

import numpy as np
import pandas as pd

from popout_analysis.analysis import Dataset, Steps
from popout_analysis.recognition import ANALYSIS, RecognitionOptions


def trials_of(outcomes, **columns):
    """A trial for each outcome (1 right, 0 wrong). Names that begin with "net" are models."""
    frames = [
        pd.DataFrame(
            {
                "observer": name,
                "kind": "model" if name.startswith("net") else "human",
                "item": [f"{n}.png" for n in range(len(correct))],
                "category": "cat",
                "response": np.where(correct, "cat", "dog"),
                **columns,
            }
        )
        for name, correct in outcomes.items()
    ]
    return pd.concat(frames, ignore_index=True)


def alike(rng, names, items):
    """Half right each, on a shared difficulty that correlates them at 0.5: kappa is 1/3."""
    difficulty = rng.normal(size=items)
    return {name: difficulty + rng.normal(size=items) > 0 for name in names}


def analysed(trials, stimuli=None, items=None, steps=None, **options):
    dataset = Dataset(trials=trials, stimuli=stimuli, items=items)
    return ANALYSIS.run(dataset, RecognitionOptions(**options), steps or Steps())


def observer(result, name):
    return next(one for one in result.summary["observers"] if one["name"] == name)
