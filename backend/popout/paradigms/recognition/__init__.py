"""Masked object recognition (Al-Tahan and others)."""
