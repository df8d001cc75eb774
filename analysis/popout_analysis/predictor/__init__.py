"""Predict search for images that nobody has tested."""

from popout_analysis.predictor.model import FILE_NAME, Predictor, nearest

__all__ = ["FILE_NAME", "Predictor", "nearest"]
