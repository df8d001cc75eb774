"""An analysis's steps as parts of its job."""

import hashlib
import io
import json
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from popout.jobs import parts
from popout.jobs.attempts import Attempt
from popout_analysis.steps import Steps, StepValue

_ARRAY = "\0array"


class StoredSteps(Steps):
    """`inputs` identifies the data, since a step of other trials than today's must not be used."""

    def __init__(self, attempt: Attempt, inputs: str) -> None:
        self._attempt, self._inputs = attempt, inputs

    def run(self, key: str, compute: Callable[[], StepValue]) -> StepValue:
        if stored := parts.kept(self._attempt, self._name(key)):
            return unpack(stored)
        value = compute()
        parts.keep(self._attempt, self._name(key), pack(value))
        return value

    def share(self, computes: Mapping[str, Callable[[], StepValue]]) -> None:
        done = parts.kept_names(self._attempt)
        missing = {
            self._name(key): partial(self.run, key, compute)
            for key, compute in computes.items()
            if self._name(key) not in done
        }
        if missing and len(computes) > 1:
            raise parts.PartsNeeded(missing)

    def progress(self, fraction: float, message: str) -> None:
        self._attempt.progress(0.95 * fraction, message)  # the rest is for drawing the figures

    def _name(self, key: str) -> str:
        return hashlib.sha256(f"{self._inputs}/{key}".encode()).hexdigest()


def pack(value: StepValue) -> bytes:
    """JSON with its arrays beside it, in NumPy's format. Nothing is pickled."""
    arrays: list[Any] = []

    def set_aside(inner: Any) -> Any:
        if isinstance(inner, np.generic):
            return inner.item()
        arrays.append(inner)
        return {_ARRAY: len(arrays)}

    text = json.dumps(value, default=set_aside)
    file = io.BytesIO()
    np.savez(file, np.frombuffer(text.encode(), np.uint8), *arrays, allow_pickle=False)
    return file.getvalue()


def unpack(packed: bytes) -> StepValue:
    with np.load(io.BytesIO(packed)) as arrays:
        value: StepValue = json.loads(
            arrays["arr_0"].tobytes(),
            object_hook=lambda inner: arrays[f"arr_{inner[_ARRAY]}"] if _ARRAY in inner else inner,
        )
    return value
