"""Whose trials are wanted. It stands alone so that a command's help need not load the database."""

from typing import Literal

Participants = Literal["real", "simulated", "all"]
