"""The one reader of trials, behind the command line, the API and the dashboard."""

from popout_analysis.reading.options import ReadOptions
from popout_analysis.reading.sources import Sources, combine, read_trials
from popout_analysis.reading.table import TrialTable

__all__ = ["ReadOptions", "Sources", "TrialTable", "combine", "read_trials"]
