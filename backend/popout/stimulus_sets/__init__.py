"""Stimulus sets, kept in the database."""
