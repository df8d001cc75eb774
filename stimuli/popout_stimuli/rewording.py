"""A message's mentions of options, as the command line and the dashboard name them."""

import json
import re
import shlex
from collections.abc import Callable, Iterator

from pydantic.fields import FieldInfo

from popout_stimuli.mentions import Value
from popout_stimuli.options import Options, Use

_TEXT = r'"(?:[^"\\\x00-\x1f]|\\["\\bfnrt]|\\u[0-9a-f]{4})*"'  # as JSON writes it
_MENTION = re.compile(rf"`([a-z_]+)=({_TEXT}|0|[1-9][0-9]{{0,17}}|True|)`")
# These are parameters of functions and of their commands, and so in no record of options.
_PARAMETERS = ("detections", "truth", "with_flips", "without_flips")


def flag_of(option: str, field: FieldInfo | None) -> str:
    """The option's name on the command line."""
    return (field and Use.of(field).flag) or "--" + option.replace("_", "-")


def with_flags(message: str) -> str:
    """The message for the command line, with values quoted for a shell."""

    def say(option: str, field: FieldInfo | None, value: Value) -> str:
        given = [] if value is None or value is True else [shlex.quote(str(value))]
        return " ".join([flag_of(option, field), *given])

    return _reworded(message, say)


def with_labels(message: str) -> str:
    """The message for the dashboard, whose forms label each option."""

    def say(option: str, field: FieldInfo | None, value: Value) -> str:
        label = f"“{(field and field.title) or option.replace('_', ' ').capitalize()}”"
        if value is None:
            return label
        return f"{label} ticked" if value is True else f"{label} set to {value}"

    return _reworded(message, say)


def _reworded(message: str, say: Callable[[str, FieldInfo | None, Value], str]) -> str:
    def reword(found: re.Match[str]) -> str:
        option, given = found.groups()
        field = next(_fields(Options, option), None)
        if field is None and option not in _PARAMETERS:  # a user's own text
            return found[0]
        return say(option, field, given == "True" or json.loads(given or "null"))

    return _MENTION.sub(reword, message)


def _fields(record: type[Options], option: str) -> Iterator[FieldInfo]:
    for kind in record.__subclasses__():
        # The application's own records, such as a study's settings, use some names otherwise.
        if option in kind.model_fields and not kind.__module__.startswith("popout."):
            yield kind.model_fields[option]
        yield from _fields(kind, option)
