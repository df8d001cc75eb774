"""Checking what a Python caller gave, where no options record does."""

from typing import Any

from popout_stimuli.errors import InputError


def check_type(name: str, given: object, allowed: Any, wanted: str) -> None:
    """Refuse an argument that is not of an `allowed` type. `wanted` puts those in words."""
    if not isinstance(given, allowed):
        raise InputError(f"{name} must be {wanted}, not {type(given).__name__}.")
