"""Exports that only one paradigm's trials can fill, in the layout of another tool."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from popout_analysis.analysis import Dataset
from popout_analysis.search.options import Outliers
from popout_stimuli.options import Options, option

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
