"""The columns that all exports have, and exports in the layouts of other tools."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from popout_analysis.analysis import Dataset
from popout_analysis.search.options import Outliers
from popout_stimuli.options import Options, option

ATTEMPT_COLUMNS = {
    "visit": "The participant's visit, from 1, in a study that has several.",
    "excluded": "Whether the participant was excluded, or screened out.",
    "phase": "practice, baseline or main. Only main trials are analysed.",
    "block": "The block, from 0.",
    "run": "The page load, from 1.",
    "seq": "The trial's place in its run, from 0.",
    "slot": "The planned trial of which this is an attempt, from 0.",
    "attempt": "1, or more for a repeat.",
    "expected": "The right response, if there is one.",
    "answer": "The response given, if any.",
    "spoiled_by": "Why the browser marked the trial as spoiled.",
    "overlap": "Whether another page load had already delivered this attempt.",
    "too_fast": "Whether the response came implausibly soon.",
    "refresh_hz": "The screen's measured refresh rate.",
    "dropped_frames": "Frames that the screen missed during the trial.",
    "struggling_computer": "Whether over 1% of frames were missed in the whole session.",
    "pixels_per_degree": "From the calibration in force.",
    "scale": "The size at which stimuli were drawn, as a fraction of their nominal degrees.",
    "details": "JSON: what was drawn where, the timing of each phase, and the calibration.",
}
"""What every export adds to the facts of a trial, which may not take these names."""

Files = Iterator[tuple[str, bytes | Iterable[bytes]]]
"""The files of a zip archive, each whole or in parts."""


class ToolOptions(Options):
    outliers: Outliers = option("none", "For rsatoolbox: the rule for outlying search times.")
    each_participant: bool = option(
        False, "For rsatoolbox: a matrix for each participant, in place of the group's."
    )


@dataclass(frozen=True)
class ToolExport:
    """`write` gets what an analysis would, without images. It gives one file, or a zip's."""

    filename: str
    write: Callable[[Dataset, ToolOptions], bytes | Files]
