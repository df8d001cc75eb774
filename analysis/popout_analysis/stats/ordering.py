"""The order in which people expect names with numbers in them."""

import re
from decimal import Decimal

# A dash is a minus sign only at the start, or after a space or an equals sign.
_WORDS_AND_NUMBER = re.compile(r"(.*?)((?:(?<![^\s=])-)?\d+(?:\.\d+)?|$)", re.DOTALL)


def natural_order(name: str) -> tuple[list[tuple[str, Decimal]], str]:
    """A sorting key that puts s2 before s10, c0.25 before c0.5, and -10 before -5."""
    pieces = _WORDS_AND_NUMBER.findall(name)
    return [(words, Decimal(digits or 0)) for words, digits in pieces], name
