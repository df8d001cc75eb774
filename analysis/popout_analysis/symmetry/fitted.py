"""An augmented classifier or detector as a file: arrays and JSON, and nothing that runs."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np
import safetensors.numpy

from popout_analysis.models.symmetry.patches import Viewing
from popout_analysis.models.symmetry.scores import AXES_DEG
from popout_analysis.stats.arrays import Floats
from popout_analysis.symmetry.discriminants import Stack
from popout_stimuli import tables
from popout_stimuli.errors import InputError
from popout_stimuli.images import colour_hex, parse_colour

FILE_NAME = "augmented.safetensors"
_FORMAT = "popout symmetry 1"
_PARTS = ("network", "symmetry", "combined")


@dataclass(frozen=True, kw_only=True)
class Reading:
    """How a classifier's network was run. `background` is what padded its images."""

    model: str
    output: str
    weights_sha256: str
    background: str


@dataclass(frozen=True, kw_only=True)
class Fitted:
    """A stack for each category. A detector has no `reading`, and is keyed by `category_id`."""

    stacks: Mapping[str, Stack]
    viewing: Viewing
    reading: Reading | None = None

    def log_odds(self, output: Floats, scores: Floats) -> Floats:
        """The combined log odds, [example, category]."""
        return np.column_stack([one.log_odds(output, scores)[:, 2] for one in self.stacks.values()])

    def to_bytes(self) -> bytes:
        grounds = self.viewing.background, self.viewing.usual
        facts = {
            "format": _FORMAT,
            "categories": list(self.stacks),
            "subject": self.viewing.subject,
            "grounds": [colour and colour_hex(colour) for colour in grounds],
            "reading": self.reading and asdict(self.reading),
        }
        arrays = {p: np.array([getattr(one, p) for one in self.stacks.values()]) for p in _PARTS}
        arrays["facts"] = np.frombuffer(json.dumps(facts).encode(), np.uint8)
        return safetensors.numpy.save(arrays)

    @classmethod
    def load(cls, path: str | Path) -> Fitted:
        """From the file, or from the folder of the report that holds it."""
        file = tables.load(Path(path, FILE_NAME) if Path(path).is_dir() else path)
        try:
            arrays = safetensors.numpy.load(file.data)
            facts = json.loads(arrays["facts"].tobytes())
            widths = [arrays[part].shape[1] for part in _PARTS]
            if facts["format"] != _FORMAT or widths[1:] != [len(AXES_DEG) + 1, 3]:
                raise ValueError("another format")
            rows = zip(facts["categories"], *(arrays[part] for part in _PARTS), strict=True)
            background, usual = (colour and parse_colour(colour) for colour in facts["grounds"])
            return cls(
                stacks={str(name): Stack(*weights) for name, *weights in rows},
                viewing=Viewing(subject=facts["subject"], background=background, usual=usual),
                reading=facts["reading"] and Reading(**facts["reading"]),
            )
        except Exception as error:  # A file can be wrong in as many ways as it has fields.
            raise InputError(
                f"{file.name} is corrupt, or was not written by `popout symmetry`."
            ) from error
