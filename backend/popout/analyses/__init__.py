"""Analyses of a study: asking for one, running it in the worker, and reading its result."""
