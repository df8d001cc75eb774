"""Finding rows by part of a name."""

import re
import unicodedata

import sqlalchemy as sa


def contains(column: sa.SQLColumnExpression[str], text: str) -> sa.ColumnElement[bool]:
    """In either case, in any script, and however accents are composed.

    SQLite knows the case of ASCII letters alone, and PostgreSQL that of its locale's.
    """
    if not text:
        return sa.true()
    return column.regexp_match("".join(map(_any_spelling, unicodedata.normalize("NFC", text))))


def _any_spelling(letter: str) -> str:
    cases = {letter, letter.lower(), letter.upper(), letter.casefold()}
    if "\N{GREEK CAPITAL LETTER SIGMA}" in cases:
        cases.add("\N{GREEK SMALL LETTER FINAL SIGMA}")
    spellings = {unicodedata.normalize(form, case) for case in cases for form in ("NFC", "NFD")}
    return f"(?:{'|'.join(map(re.escape, sorted(spellings)))})"
