"""Compare human and machine vision.

result = popout.analyze("search", "trials.csv", images="images/", models=["vgg16"])
client = popout.Client("http://localhost:8000", token)
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from popout.client import Client
    from popout_analysis.datasets import read_trials
    from popout_analysis.reading import ReadOptions
    from popout_analysis.result import Result
    from popout_analysis.running import analyze
    from popout_stimuli.errors import PopoutError
    from popout_stimuli.sets import StimulusSet

__all__ = [
    "Client",
    "PopoutError",
    "ReadOptions",
    "Result",
    "StimulusSet",
    "analyze",
    "read_trials",
]

# Imported on first use, so that `popout --help` does not wait for pandas.
_HOMES = {
    "Client": "popout.client",
    "PopoutError": "popout_stimuli.errors",
    "ReadOptions": "popout_analysis.reading",
    "Result": "popout_analysis.result",
    "StimulusSet": "popout_stimuli.sets",
    "analyze": "popout_analysis.running",
    "read_trials": "popout_analysis.datasets",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'popout' has no attribute '{name}'")
    if name in ("analyze", "read_trials"):  # which know a paradigm once it is registered
        importlib.import_module("popout.paradigms.registry")
    return getattr(importlib.import_module(_HOMES[name]), name)
