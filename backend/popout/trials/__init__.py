"""Saving trials exactly once, and reading them back as tables."""
