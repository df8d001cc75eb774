"""A refusal in the words of the form that the reader sees: its labels, and numbers from 1."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, NamedTuple

from popout_stimuli.errors import WRONG_FORM

Schema = Mapping[str, Any]
Widget = Literal[
    "input", "textarea", "checkbox", "select", "checkboxes", "lines", "file", "group", "rows"
]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Field:
    name: str
    """The dotted path, as in a `FieldError`."""
    widget: Widget
    schema: Schema
    label: str
    value: Any
    required: bool
    children: tuple[Field, ...]


class Alert(NamedTuple):
    name: str
    """Of the field to go to, or empty if the whole form is at fault."""
    label: str
    message: str

    def __str__(self) -> str:
        return f"{self.label}: {self.message}" if self.label else self.message


def alerts_of(faults: Mapping[str, str], fields: Iterable[Field]) -> list[Alert]:
    """`faults` are a `FieldError`'s, whose paths may begin with a record that holds the form's."""
    known = _by_name(fields)
    return [_alert(path, message, known) for path, message in faults.items()]


def with_labels(text: str, fields: Iterable[Field]) -> str:
    """A text that names options, for the reader of their form."""
    return _relabelled(text, "", _by_name(fields))


def _by_name(fields: Iterable[Field]) -> dict[str, tuple[str, Field]]:
    return {field.name: (label, field) for label, field in _labelled(fields, "")}


def _in_words(path: str) -> str:
    """The label of a field that no model declares."""
    steps = re.sub(r"^options\.|_ids?\b", "", path).split(".")
    counted = (str(int(step) + 1) if re.fullmatch(r"\d{1,9}", step) else step for step in steps)
    words = " · ".join(counted).replace("_", " ")
    return words[:1].upper() + words[1:]


def _labelled(fields: Iterable[Field], within: str) -> Iterator[tuple[str, Field]]:
    for field in fields:
        label = field.label if within in ("", field.label) else f"{within} · {field.label}"
        yield label, field
        # A row's label, such as "Question 2", says enough, and "Options" says nothing.
        names_itself = field.widget == "rows" or field.name == "options"
        yield from _labelled(field.children, "" if names_itself else label)


def _alert(path: str, message: str, known: Mapping[str, tuple[str, Field]]) -> Alert:
    name, rest = _locate(path, known)
    # A group may have fields that its page draws by hand, as an analysis does its models.
    if name not in known or (rest and known[name][1].children):
        return Alert(
            re.sub(r"(\.\d+)+$", "", path), _in_words(path), _relabelled(message, "", known)
        )
    label, field = known[name]
    if wanted := field.schema.get("items", field.schema).get("wanted"):
        message = message.replace(f"'' {WRONG_FORM}", f"This cannot be empty. Type {wanted}")
        message = message.replace(WRONG_FORM, f"will not do. Type {wanted}")
    if field.children:
        message = _relabelled(message, f"{name}.", known)
    elif rest[:1] and rest[0].isdecimal():
        message = f"{'Row' if field.widget == 'file' else 'Line'} {int(rest[0]) + 1}: {message}"
        if field.widget == "lines" and re.search(r"'[^']*\w[,;] [^']*'", message):
            message += ". Put one on each line"
    return Alert(name, label, message)


def _locate(path: str, known: Mapping[str, object]) -> tuple[str, list[str]]:
    """The innermost field on a path, and the steps that go on inside it."""
    steps = path.split(".")
    for start in range(3):
        for end in range(len(steps), start, -1):
            if (name := ".".join(steps[start:end])) in known:
                return name, steps[end:]
    return "", []


def _relabelled(message: str, group: str, known: Mapping[str, tuple[str, Field]]) -> str:
    """With the label of each field of the group that it names. What it quotes is the user's."""

    def label(word: re.Match[str]) -> str:
        found = known.get(group + word[0])
        return f"“{found[0]}”" if found else word[0]

    message = re.sub(r""""[^"]*"|'[^']*'|`[^`]*`|\b[a-z]+(?:[_.][a-z]+)+\b""", label, message)
    # A check's message is written to follow a field's name. A file's name keeps its case.
    return message[0].upper() + message[1:] if re.match(r"[a-z]+ ", message) else message
