"""A session's plan as one table of small integers, so that thousands fit in memory at once."""

import io
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from popout.paradigms.records import Phase

NONE = -1
MAX_SESSION_TRIALS = 20_000
PHASES: tuple[Phase, ...] = get_args(Phase)
_BLOCK, _PHASE, _UNIT, _IMAGE, _OTHER = range(5)


class Slot(NamedTuple):
    """One planned trial, which may take several attempts. `unit` and `other` may be NONE."""

    block: int
    phase: Phase
    unit: int
    image: int
    other: int
    extra: list[int]


def block_of(
    phase: Phase, unit: ArrayLike, image: NDArray[Any], other: ArrayLike, *extra: ArrayLike
) -> NDArray[np.int64]:
    """A block's rows, from its columns. Scalars are repeated."""
    columns = np.broadcast_arrays(0, PHASES.index(phase), unit, image, other, *extra)
    return np.column_stack(columns).astype(np.int64)


@dataclass(frozen=True)
class SlotTable:
    rows: NDArray[np.signedinteger[Any]]

    @classmethod
    def of(cls, blocks: Sequence[NDArray[np.int64]]) -> "SlotTable":
        filled = [block for block in blocks if len(block)]
        rows = np.concatenate(filled)
        rows[:, _BLOCK] = np.repeat(np.arange(len(filled)), [len(block) for block in filled])
        return cls(rows.astype(np.min_scalar_type(-1 - rows.max())))

    @classmethod
    def from_bytes(cls, data: bytes) -> "SlotTable":
        return cls(np.load(io.BytesIO(zlib.decompress(data)), allow_pickle=False))

    def to_bytes(self) -> bytes:
        buffer = io.BytesIO()
        np.save(buffer, self.rows, allow_pickle=False)
        return zlib.compress(buffer.getvalue(), 1)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Slot:
        block, phase, unit, image, other, *extra = self.rows[index].tolist()
        return Slot(block, PHASES[phase], unit, image, other, extra)

    @property
    def blocks(self) -> int:
        return int(self.rows[-1, _BLOCK]) + 1

    @property
    def units(self) -> NDArray[np.signedinteger[Any]]:
        return self.rows[:, _UNIT]

    def in_phase(self, phase: Phase) -> NDArray[np.bool_]:
        return np.asarray(self.rows[:, _PHASE] == PHASES.index(phase))

    def in_block(self, block: int) -> range:
        start, stop = np.searchsorted(self.rows[:, _BLOCK], [block, block + 1])
        return range(start, stop)

    def images(self, block: int) -> list[int]:
        """A block's images in order of first use, which says nothing of what they show."""
        slots = self.in_block(block)
        used = self.rows[slots.start : slots.stop, [_IMAGE, _OTHER]].ravel().tolist()
        return [image for image in dict.fromkeys(used) if image != NONE]
