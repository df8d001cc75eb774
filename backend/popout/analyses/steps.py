"""An analysis's steps, kept in the database so that another worker can carry on from them."""

import hashlib
import io
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from popout.jobs import service as jobs
from popout.jobs.claims import Claim
from popout.storage.tables.jobs import FileRole
from popout_analysis.steps import Steps, StepValue

_MAX_STEP_BYTES = 64 * 2**20  # a larger one would hold SQLite's write lock too long
_ARRAY = "\0array"


class StoredSteps(Steps):
    """`inputs` identifies the data, since a step of other trials than today's must not be used."""

    def __init__(self, claim: Claim, inputs: str) -> None:
        self._claim, self._inputs = claim, inputs

    def run(self, key: str, compute: Callable[[], StepValue]) -> StepValue:
        name = hashlib.sha256(f"{self._inputs}/{key}".encode()).hexdigest()
        with self._claim.storage.session() as db:
            stored = jobs.find_files(db, self._claim.job.id, FileRole.STEP, [name])
        if stored:
            return unpack(stored[name])
        value = compute()
        packed = pack(value)
        with self._claim.writing() as (db, job):
            if len(packed) <= _MAX_STEP_BYTES:
                jobs.add_files(db, job.id, FileRole.STEP, {name: packed})
        return value

    def progress(self, fraction: float, message: str) -> None:
        self._claim.progress(0.95 * fraction, message)  # the rest is for drawing the figures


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
