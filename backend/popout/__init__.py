"""Compare human and machine vision.

`analyze` runs an analysis on files or DataFrames, and `Client` on a server. Both give a `Result`.

>>> result = popout.analyze.search("trials.csv", images="images", models=["gist"])
>>> result.table("models")["model"].tolist()
['gist']
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from popout.client import Client
    from popout_analysis.datasets import read_trials
    from popout_analysis.planning.plans import plan
    from popout_analysis.predictor import Predictor
    from popout_analysis.reading import ReadOptions
    from popout_analysis.result import Result
    from popout_analysis.signatures import analyze
    from popout_stimuli.errors import PopoutError
    from popout_stimuli.sets import StimulusSet

    __version__: str

__all__ = [
    "Client",
    "PopoutError",
    "Predictor",
    "ReadOptions",
    "Result",
    "StimulusSet",
    "analyze",
    "plan",
    "read_trials",
]

# Imported on first use, so that `popout --help` does not wait for pandas.
_HOMES = {
    "Client": "popout.client",
    "PopoutError": "popout_stimuli.errors",
    "Predictor": "popout_analysis.predictor",
    "ReadOptions": "popout_analysis.reading",
    "Result": "popout_analysis.result",
    "StimulusSet": "popout_stimuli.sets",
    "analyze": "popout_analysis.signatures",
    "plan": "popout_analysis.planning.plans",
    "read_trials": "popout_analysis.datasets",
}


def __getattr__(name: str) -> object:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("popout")
    if name not in _HOMES:
        raise AttributeError(f"module 'popout' has no attribute '{name}'")
    if name in ("analyze", "read_trials"):  # which know a paradigm once it is registered
        importlib.import_module("popout.paradigms.registry")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
