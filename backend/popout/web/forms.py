"""HTML forms from a model's JSON schema, and the way back from what was posted.

One definition, a pydantic model or an options record, gives the API's schema, the form's labels,
help and limits, and the checks. `shared/forms.html` draws what `Form.fields` returns.

A field's schema may add `"format": "textarea"`, or `"only_if": {"sibling": "choice"}` to be hidden
and back at its default otherwise. A list of records may add `"spare_rows": 3`. A text with a
pattern adds `"wanted"`, which ends the sentence "Type …" when the pattern is not met.
A table is drawn as a file input, which the page reads itself.
"""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, cast

from fastapi import Depends, Request, Response
from sqlalchemy.orm import Session
from starlette.datastructures import FormData, UploadFile

from popout.web.alerts import Alert, Field, Schema, Widget, alerts_of
from popout.web.errors import status_of
from popout.web.schemas import adapter, validated
from popout.web.templates import render
from popout_stimuli.errors import FieldError, PopoutError

_ALWAYS_SENT = ("input", "textarea", "select", "lines")


class Form[T]:
    """The form for `kind`, without the dotted paths in `omit`."""

    def __init__(self, kind: type[T], *, omit: Collection[str] = ()) -> None:
        self._kind = kind
        self._omit = omit
        document = adapter(kind).json_schema()
        self._schema = _simplified(document, document.get("$defs", {}))

    def fields(self, values: Mapping[str, Any] | None = None) -> tuple[Field, ...]:
        """The fields to draw, showing `values` where given and the defaults elsewhere."""
        return self._field("", self._schema, values or {}, required=False).children

    def read(self, posted: FormData) -> dict[str, Any]:
        """What was typed, unchecked, in the shape of the model: for `fields` or `check`."""
        return dict(self._read("", self._schema, posted))

    def check(self, values: Mapping[str, Any]) -> T:
        """The record, or a `FieldError` with a message for each field at fault."""
        return validated(self._kind, values)

    def _parts(self, name: str, schema: Schema) -> list[tuple[str, str, Schema]]:
        parts = schema.get("properties", {}).items()
        named = [(key, _path(name, key), part) for key, part in parts]
        return [each for each in named if each[1] not in self._omit]

    def _field(self, name: str, schema: Schema, value: Any, *, required: bool) -> Field:
        widget = _widget(schema)
        children: list[Field] = []
        if widget == "group":
            for key, path, part in self._parts(name, schema):
                shown = (value or {}).get(key, part.get("default"))
                # A spare row may stay empty, so the browser must not insist on its fields.
                needed = key in schema.get("required", ()) and not schema.get("is_row")
                children.append(self._field(path, part, shown, required=needed))
        elif widget == "rows":
            row_schema = {**schema["items"], "is_row": True, "description": ""}
            noun = _label(name, schema).removesuffix("s")
            rows: list[Any] = [*(value or ()), *[{}] * schema.get("spare_rows", 1)]
            children = [
                self._field(
                    f"{name}.{at}", row_schema | {"title": f"{noun} {at + 1}"}, row, required=False
                )
                for at, row in enumerate(rows)
            ]
        return Field(
            name=name,
            widget=widget,
            schema=schema,
            label=_label(name, schema),
            value=value,
            required=required,
            children=tuple(children),
        )

    def _read(self, name: str, schema: Schema, posted: FormData) -> Any:
        texts = [
            each.replace("\r\n", "\n") for each in posted.getlist(name) if isinstance(each, str)
        ]
        text = texts[0] if texts else ""
        match _widget(schema):
            case "group":
                return self._group(name, schema, posted)
            case "rows":
                return self._rows(name, schema["items"], posted)
            case "checkbox":
                return bool(text)
            case "checkboxes":
                return [_chosen(each, schema["items"]) for each in texts]
            case "lines":
                lines = [line.strip() for line in text.split("\n") if line.strip()]
                return lines or (None if schema.get("nullable") else [])
            case _:
                return (
                    None if schema.get("nullable") and not text.strip() else _chosen(text, schema)
                )

    def _group(self, name: str, schema: Schema, posted: FormData) -> dict[str, Any]:
        values = {}
        for key, path, part in self._parts(name, schema):
            widget = _widget(part)
            conditions = part.get("only_if", {}).items()
            if any(posted.get(_path(name, other)) != choice for other, choice in conditions):
                values[key] = part.get("default")
            # A checkbox that is off is not sent. Any other absent field is left as it was.
            elif widget != "file" and (path in posted or widget not in _ALWAYS_SENT):
                values[key] = self._read(path, part, posted)
        return values

    def _rows(self, name: str, schema: Schema, posted: FormData) -> list[dict[str, Any]]:
        """Without those marked for removal, and those in which nothing is typed or chosen."""
        first = next(iter(schema["properties"]))
        rows: list[dict[str, Any]] = []
        while f"{name}.{len(rows)}.{first}" in posted:
            rows.append(self._read(f"{name}.{len(rows)}", schema, posted))
        defaults = {key: part.get("default") for key, part in schema["properties"].items()}
        return [
            row
            for at, row in enumerate(rows)
            if f"{name}.{at}.remove" not in posted
            and any(str(value or "").strip() and value != defaults[k] for k, value in row.items())
        ]


def _path(group: str, key: str) -> str:
    return f"{group}.{key}" if group else key


def _simplified(schema: Schema, definitions: Schema) -> Schema:
    """With references followed, and `X | None` as X marked `nullable`."""
    own = {key: value for key, value in schema.items() if key not in ("$ref", "anyOf")}
    if "$ref" in schema:
        target = definitions[schema["$ref"].rpartition("/")[2]]
        return _simplified({**target, "title": "", **own}, definitions)  # not the class's name
    if "anyOf" in schema:
        nullable = {"type": "null"} in schema["anyOf"]
        return _simplified({**schema["anyOf"][0], **own, "nullable": nullable}, definitions)
    if "items" in own:
        own["items"] = _simplified(own["items"], definitions)
    if "properties" in own:
        parts = own["properties"].items()
        own["properties"] = {key: _simplified(part, definitions) for key, part in parts}
    return own


def _widget(schema: Schema) -> Widget:
    match schema:
        case {"properties": _}:
            return "group"
        case {"items": {"properties": _}}:
            return "rows"
        case {"items": {"type": "array" | "object"}}:
            return "file"
        case {"items": {"enum": _}}:
            return "checkboxes"
        case {"type": "array"}:
            return "lines"
        case {"enum": _}:
            return "select"
        case {"type": "boolean"}:
            return "checkbox"
    return "textarea" if schema.get("format") == "textarea" else "input"


def _label(name: str, schema: Schema) -> str:
    """The field's own title, or else its name in words, with any unit in brackets."""
    words = name.rpartition(".")[2].split("_")
    title: str = schema.get("title", "")
    if title and title != " ".join(words).title():
        return title
    if len(words) > 1 and words[-1] in ("px", "ms", "s", "deg", "cm"):
        words[-1] = f"({words[-1]})"
    return " ".join(words).capitalize()


def _chosen(text: str, schema: Schema) -> Any:
    """A choice may be a number, but a form sends only text."""
    return next((choice for choice in schema.get("enum", ()) if str(choice) == text), text)


def uploaded(posted: FormData, name: str) -> list[UploadFile]:
    """The files chosen in an input. One left empty is sent as a file with no name."""
    return [file for file in posted.getlist(name) if isinstance(file, UploadFile) and file.filename]


def refused(
    request: Request, db: Session, error: PopoutError, template: str, /, **context: Any
) -> Response:
    """The form's page again, with nothing stored and the reason beside the fields at fault."""
    db.rollback()
    faults = error.fields if isinstance(error, FieldError) else {"": str(error)}
    lists = (each for each in context.values() if isinstance(each, list | tuple))
    alerts = alerts_of(faults, (one for each in lists for one in each if isinstance(one, Field)))
    errors = {alert.name: alert.message for alert in alerts}
    posted = getattr(request.state, "posted", FormData())
    if any(uploaded(posted, name) for name in posted):
        alerts.append(Alert("", "", "Choose the files again too: a browser forgets them."))
    return render(request, template, status_of(error), errors=errors, alerts=alerts, **context)


async def _posted(request: Request) -> FormData:
    return cast(FormData, request.state.posted)


Posted = Annotated[FormData, Depends(_posted)]
"""As `popout.web.once.PageRoute` read it."""
