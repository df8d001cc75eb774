"""The one reader of trials, behind the command line, the API and the dashboard."""

from popout_analysis.reading.blocks import TrialBlocks
from popout_analysis.reading.format import Column, TrialFormat
from popout_analysis.reading.numbers import CellError, parse_numbers
from popout_analysis.reading.options import ReadOptions
from popout_analysis.reading.sources import Sources, combine, read_blocks, read_trials, reconciled
from popout_analysis.reading.table import TrialTable
from popout_stimuli.tables import SUFFIXES, NamedBytes, read_items, read_table, read_text

__all__ = [
    "SUFFIXES",
    "CellError",
    "Column",
    "NamedBytes",
    "ReadOptions",
    "Sources",
    "TrialBlocks",
    "TrialFormat",
    "TrialTable",
    "combine",
    "parse_numbers",
    "read_blocks",
    "read_items",
    "read_table",
    "read_text",
    "read_trials",
    "reconciled",
]
