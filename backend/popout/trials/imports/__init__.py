"""Trials from files: read, previewed, and then stored whole or not at all."""
