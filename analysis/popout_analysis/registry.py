"""Every analysis, by name. Adding one here adds its command, REST schema and dashboard form."""

from typing import Any

from popout_analysis.analysis import Analysis
from popout_analysis.recognition import ANALYSIS as RECOGNITION
from popout_analysis.search.analysis import ANALYSIS as SEARCH
from popout_analysis.search.evaluation.analysis import ANALYSIS as EVALUATION
from popout_analysis.search.predictor import ANALYSIS as PREDICTOR
from popout_analysis.search.residuals.analysis import ANALYSIS as RESIDUALS
from popout_analysis.search.structure.analysis import ANALYSIS as STRUCTURE
from popout_analysis.symmetry.analysis import ANALYSIS as SYMMETRY
from popout_stimuli.errors import InputError

_ALL: tuple[Analysis[Any], ...] = (
    SEARCH,
    EVALUATION,
    RESIDUALS,
    STRUCTURE,
    SYMMETRY,
    RECOGNITION,
    PREDICTOR,
)
ANALYSES = {analysis.name: analysis for analysis in _ALL}


def lookup(name: str) -> Analysis[Any]:
    """The analysis of that name."""
    if name not in ANALYSES:
        raise InputError(f'There is no analysis "{name}". Choose from {", ".join(ANALYSES)}.')
    return ANALYSES[name]
