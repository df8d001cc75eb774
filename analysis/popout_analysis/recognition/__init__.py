"""Recognition in people and models: accuracy, error consistency, and what makes a model robust."""

from popout_analysis.recognition.analysis import ANALYSIS, RecognitionOptions

__all__ = ["ANALYSIS", "RecognitionOptions"]
