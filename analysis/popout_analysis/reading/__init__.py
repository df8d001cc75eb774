"""The one reader of trials, behind the command line, the API and the dashboard."""

from popout_analysis.reading.blocks import TrialBlocks
from popout_analysis.reading.options import ReadOptions
from popout_analysis.reading.sources import Sources, combine, read_blocks, read_trials
from popout_analysis.reading.table import TrialTable

__all__ = [
    "ReadOptions",
    "Sources",
    "TrialBlocks",
    "TrialTable",
    "combine",
    "read_blocks",
    "read_trials",
]
