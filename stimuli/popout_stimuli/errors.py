"""The errors that Popout reports to its users, as a message and without a traceback."""

import re
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

WRONG_FORM = "does not have the form that is needed here"


class PopoutError(Exception):
    """The root of every error whose message is written for the user.

    Example:
        >>> try:
        ...     popout.analyze.search("trials.csv", splits=0)
        ... except popout.PopoutError as error:
        ...     print(error)
        splits: This should be at least 1, not 0
    """


class InputError(PopoutError, ValueError):
    """A file, name or setting is wrong. The message says where, what, and what to do."""


class LimitError(InputError):
    """The input is past a stated limit."""


class FieldError(InputError):
    """Bad input, with a message for each field at fault, by its dotted path."""

    def __init__(self, fields: Mapping[str, str]) -> None:
        self.fields = dict(fields)
        super().__init__(
            "; ".join(f"{path}: {text}" if path else text for path, text in fields.items())
        )

    @classmethod
    def from_details(cls, details: Iterable[Mapping[str, Any]], *prefix: str) -> FieldError:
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
        return f"{str(detail['input'])[:60]!r} {WRONG_FORM}"
    if detail["type"] in _QUOTED:
        text = str(detail["input"])[:60]
        quoted = repr(text) if isinstance(detail["input"], str) else text
        message = f"{message.partition(', unable')[0]}, not {quoted}"
        message = message.replace("greater than or equal to", "at least", 1)
        message = message.replace("less than or equal to", "at most", 1)
    if detail["type"].endswith("_parsing") and detail["input"] == "":
        return "This cannot be empty. Type a number" if "bool" not in detail["type"] else message
    message = message.replace("a valid integer", "a whole number")
    message = _PLAINER.get(message, message).removeprefix("Value error, ")
    return re.sub(r"^(Input|String) should", "This should", message)


_QUOTED = (
    *("int_parsing", "float_parsing", "bool_parsing", "literal_error", "finite_number"),
    *("greater_than", "greater_than_equal", "less_than", "less_than_equal"),
)
_PLAINER = {
    "Field required": "This is required",
    "Extra inputs are not permitted": "There is no such field",
    "String should have at least 1 character": "This cannot be empty",
}
