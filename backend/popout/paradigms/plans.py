"""A session's plan as one table of small integers, so that thousands fit in memory at once."""

import io
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, get_args

import numpy as np
import orjson
from numpy.typing import ArrayLike, NDArray

from popout.paradigms.records import Phase

NONE = -1
MAX_SESSION_TRIALS = 20_000
PHASES: tuple[Phase, ...] = get_args(Phase)
_BLOCK, _PHASE, _UNIT, _FIRST_FIELD = range(4)


class Slot(NamedTuple):
    """One planned trial, which may take several attempts. Its paradigm names its fields."""

    block: int
    phase: Phase
    unit: int
    """NONE for a trial that measures nothing, such as one of practice."""
    images: dict[str, int]
    """The number of each image, such as `target`, or NONE where this trial has none."""
    numbers: dict[str, list[int]]
    """Whatever else varies by trial: a place on the screen, a factor's level, a table's row."""


@dataclass(frozen=True)
class SlotTable:
    """A row for each slot: its block, phase and unit, and then the named fields."""

    rows: NDArray[np.signedinteger[Any]]
    image_columns: Mapping[str, int]
    number_columns: Mapping[str, Sequence[int]]
    """The first column of each field, and the one after its last."""

    @classmethod
    def block(
        cls,
        phase: Phase,
        unit: ArrayLike,
        images: Mapping[str, ArrayLike],
        numbers: Mapping[str, Sequence[ArrayLike]] | None = None,
    ) -> SlotTable:
        """One block, from a column for each image and a list of columns for each other field.

        A single value is repeated for every slot.
        """
        columns = [0, PHASES.index(phase), unit, *images.values()]
        number_columns = {}
        for name, own in (numbers or {}).items():
            number_columns[name] = [len(columns), len(columns) + len(own)]
            columns += own
        rows = np.column_stack(np.broadcast_arrays(*columns)).astype(np.int64)
        return cls(rows, {name: at for at, name in enumerate(images, _FIRST_FIELD)}, number_columns)

    def split(self, most: int) -> list[SlotTable]:
        """This block as the fewest of nearly equal length that have at most `most` slots each."""
        parts = np.array_split(self.rows, max(1, -(-len(self) // most)))
        return [SlotTable(rows, self.image_columns, self.number_columns) for rows in parts]

    @classmethod
    def of(cls, blocks: Sequence[SlotTable]) -> SlotTable:
        """A plan of these blocks, which have the same fields. Empty ones are left out."""
        filled = [block.rows for block in blocks if len(block)]
        rows = np.concatenate(filled)
        rows[:, _BLOCK] = np.repeat(np.arange(len(filled)), [len(block) for block in filled])
        small = rows.astype(np.min_scalar_type(-1 - rows.max()))
        return cls(small, blocks[0].image_columns, blocks[0].number_columns)

    @classmethod
    def from_bytes(cls, data: bytes) -> SlotTable:
        buffer = io.BytesIO(zlib.decompress(data))
        fields = orjson.loads(buffer.readline())
        return cls(np.load(buffer, allow_pickle=False), fields["images"], fields["numbers"])

    def to_bytes(self) -> bytes:
        """A line of JSON that names the columns, and then the rows in NumPy's format."""
        buffer = io.BytesIO()
        fields = {"images": self.image_columns, "numbers": self.number_columns}
        buffer.write(orjson.dumps(fields, option=orjson.OPT_APPEND_NEWLINE))
        np.save(buffer, self.rows, allow_pickle=False)
        return zlib.compress(buffer.getvalue(), 1)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, index: int) -> Slot:
        row = self.rows[index].tolist()
        images = {name: row[at] for name, at in self.image_columns.items()}
        numbers = {name: row[start:stop] for name, (start, stop) in self.number_columns.items()}
        return Slot(row[_BLOCK], PHASES[row[_PHASE]], row[_UNIT], images, numbers)

    @property
    def blocks(self) -> int:
        return int(self.rows[-1, _BLOCK]) + 1

    @property
    def units(self) -> NDArray[np.signedinteger[Any]]:
        return self.rows[:, _UNIT]

    def numbers(self, name: str) -> NDArray[np.signedinteger[Any]]:
        """Each slot's first number of this name."""
        return self.rows[:, self.number_columns[name][0]]

    def in_phase(self, phase: Phase) -> NDArray[np.bool_]:
        return np.asarray(self.rows[:, _PHASE] == PHASES.index(phase))

    def in_block(self, block: int) -> range:
        start, stop = np.searchsorted(self.rows[:, _BLOCK], [block, block + 1])
        return range(start, stop)

    def images(self, block: int) -> list[int]:
        """A block's images in order of first use, which says nothing of what they show."""
        slots = self.in_block(block)
        used = self.rows[slots.start : slots.stop, list(self.image_columns.values())]
        return [image for image in dict.fromkeys(used.ravel().tolist()) if image != NONE]
