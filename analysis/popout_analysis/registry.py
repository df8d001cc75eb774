"""Trial formats and analyses, by name. Each analysis gets a command, a REST schema and a form."""

from typing import Any

from popout_analysis.analysis import Analysis
from popout_analysis.reading import TrialFormat
from popout_analysis.recognition import ANALYSIS as RECOGNITION
from popout_analysis.recognition.format import FORMAT as RECOGNITION_TRIALS
from popout_analysis.search.analysis import ANALYSIS as SEARCH
from popout_analysis.search.estimation.analysis import ANALYSIS as ESTIMATE
from popout_analysis.search.evaluation.analysis import ANALYSIS as EVALUATION
from popout_analysis.search.format import FORMAT as SEARCH_TRIALS
from popout_analysis.search.predictor import ANALYSIS as PREDICTOR
from popout_analysis.search.residuals.analysis import ANALYSIS as RESIDUALS
from popout_analysis.search.slopes.analysis import ANALYSIS as SLOPES
from popout_analysis.search.structure.analysis import ANALYSIS as STRUCTURE
from popout_analysis.symmetry.analysis import ANALYSIS as SYMMETRY
from popout_stimuli.errors import InputError

FORMATS: dict[str, TrialFormat] = {}
ANALYSES: dict[str, Analysis[Any]] = {}


def register(trial_format: TrialFormat, *analyses: Analysis[Any]) -> None:
    """Make a paradigm's files readable by its name, and its analyses available by theirs."""
    FORMATS[trial_format.name] = trial_format
    ANALYSES.update({analysis.name: analysis for analysis in analyses})


register(SEARCH_TRIALS, SEARCH, ESTIMATE, EVALUATION, RESIDUALS, STRUCTURE, SYMMETRY, PREDICTOR)
register(SEARCH_TRIALS, SLOPES)
register(RECOGNITION_TRIALS, RECOGNITION)


def trial_format(paradigm: str) -> TrialFormat:
    """The format of that paradigm's trials."""
    if paradigm not in FORMATS:
        raise InputError(f'Trials of "{paradigm}" cannot be read, only of {" or ".join(FORMATS)}.')
    return FORMATS[paradigm]


def lookup(name: str) -> Analysis[Any]:
    """The analysis of that name."""
    if name not in ANALYSES:
        raise InputError(f'There is no analysis "{name}". Choose from {", ".join(ANALYSES)}.')
    return ANALYSES[name]
