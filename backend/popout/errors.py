"""Refusals that services raise. `popout.web.errors` gives each its HTTP status."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

from popout_stimuli.errors import InputError, PopoutError


class NotSignedInError(PopoutError):
    """The request carries no valid credential."""


class ForbiddenError(PopoutError):
    """The account's role does not allow this."""


class NotFoundError(PopoutError):
    """It does not exist, or the account may not know that it does."""


class ConflictError(PopoutError):
    """The present state does not allow this."""


class ThrottledError(PopoutError):
    """There were too many attempts."""


class UnavailableError(PopoutError):
    """The database cannot be used just now."""


class FieldError(InputError):
    """Bad input, with a message for each field at fault, by its dotted path."""

    def __init__(self, fields: Mapping[str, str]) -> None:
        self.fields = dict(fields)
        super().__init__(
            "; ".join(f"{path}: {text}" if path else text for path, text in fields.items())
        )

    @classmethod
    def from_details(cls, details: Iterable[Mapping[str, Any]], *prefix: str) -> "FieldError":
        """From the `errors()` of pydantic's `ValidationError`."""
        fields = {}
        for detail in islice(details, 20):
            path = ".".join(map(str, (*prefix, *detail["loc"])))
            fields[path] = _plainly(detail)
        return cls(fields)


def _plainly(detail: Mapping[str, Any]) -> str:
    """pydantic's message, in words that suit a form as well as a program."""
    message: str = detail["msg"]
    if detail["type"] == "string_pattern_mismatch":
        return f"{str(detail['input'])[:60]!r} does not have the form that is needed here"
    if detail["type"] in ("int_parsing", "float_parsing", "bool_parsing", "literal_error"):
        message = f"{message.partition(', unable')[0]}, not {str(detail['input'])[:60]!r}"
    message = _PLAINER.get(message, message).removeprefix("Value error, ")
    return re.sub(r"^(Input|String) should", "This should", message)


_PLAINER = {
    "Field required": "This is required",
    "Extra inputs are not permitted": "There is no such field",
    "String should have at least 1 character": "This cannot be empty",
}
