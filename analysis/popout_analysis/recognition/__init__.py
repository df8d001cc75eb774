"""Recognition in people and models: accuracy, error consistency, and what makes a model robust."""

from popout_analysis.recognition.analysis import ANALYSIS
from popout_analysis.recognition.options import RecognitionOptions

__all__ = ["ANALYSIS", "RecognitionOptions"]
