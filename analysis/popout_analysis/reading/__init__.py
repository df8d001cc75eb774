"""The one reader of tables and trials, behind the command line, the API and the dashboard."""

from popout_analysis.reading.files import SUFFIXES, read_items, read_table
from popout_analysis.reading.format import Column, TrialFormat
from popout_analysis.reading.options import ReadOptions
from popout_analysis.reading.pooling import reconciled
from popout_analysis.reading.sources import Sources, read_trials
from popout_analysis.reading.table import TrialTable
from popout_stimuli.tables import NamedBytes, read_text
from popout_stimuli.tables.numbers import CellError, parse_numbers

__all__ = [
    "SUFFIXES",
    "CellError",
    "Column",
    "NamedBytes",
    "ReadOptions",
    "Sources",
    "TrialFormat",
    "TrialTable",
    "parse_numbers",
    "read_items",
    "read_table",
    "read_text",
    "read_trials",
    "reconciled",
]
