"""Frozen records of settings, from which flags, schemas and forms are derived."""

import dataclasses
import math
import operator
import types
from typing import Any, ClassVar, Literal, TypeVar, Union, get_args, get_origin

from popout_stimuli.errors import InputError

T = TypeVar("T")

_BOUNDS = {
    "ge": (operator.ge, "at least"),
    "gt": (operator.gt, "more than"),
    "le": (operator.le, "at most"),
    "lt": (operator.lt, "less than"),
}


def option(default: T, description: str, *, flag: str | None = None, **limits: float) -> T:
    """Declare a field of an `Options` record.

    `limits` are `ge`, `gt`, `le` and `lt` for numbers, and `max_length` for text and tuples; they
    are spelled as pydantic reads them from a field's metadata. `flag` names the command-line flag
    where it is not the field's name, as `--model` fills `models`.
    """
    # pydantic would hold a tuple itself to the bounds, which are meant for each of its values.
    shown = {k: v for k, v in limits.items() if k not in _BOUNDS or not isinstance(default, tuple)}
    metadata = {"description": description, "flag": flag, "limits": limits, **shown}
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """Base of the options records: `@dataclass(frozen=True, kw_only=True)` with `option` fields.

    A field is a bool, int, float, str or `Literal`, one of those or None, or `tuple[X, ...]`.
    Annotations must be real objects, so no `from __future__ import annotations`.
    """

    __pydantic_config__: ClassVar[dict[str, Any]] = {"extra": "forbid"}

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if get_origin(field.type) is tuple:
                value = (value,) if isinstance(value, str | int | float) else tuple(value)
                object.__setattr__(self, field.name, value)
            _check(field, value)


def scalar_type(annotation: Any) -> Any:
    """What a field holds, inside any `| None` or `tuple[..., ...]`."""
    if get_origin(annotation) in (tuple, Union, types.UnionType):
        return scalar_type(get_args(annotation)[0])
    return annotation


def choices(annotation: Any) -> tuple[Any, ...]:
    """The values that a `Literal` field may take; empty for any other field."""
    inner = scalar_type(annotation)
    return get_args(inner) if get_origin(inner) is Literal else ()


def _check(field: "dataclasses.Field[Any]", value: Any) -> None:
    if value is None:
        return
    limits = field.metadata.get("limits", {})
    most = limits.get("max_length")
    if most is not None and len(value) > most:
        raise InputError(f"{field.name} has a length of {len(value)}; the limit is {most}.")
    allowed = choices(field.type)
    for one in value if isinstance(value, tuple) else (value,):
        if allowed and one not in allowed:
            listed = ", ".join(map(str, allowed))
            raise InputError(f'{field.name} is "{one}"; it must be one of {listed}.')
        if isinstance(one, float) and not math.isfinite(one):
            raise InputError(f"{field.name} is {one}; it must be a finite number.")
        for key, (holds, words) in _BOUNDS.items():
            if key in limits and not holds(one, limits[key]):
                raise InputError(f"{field.name} is {one}; it must be {words} {limits[key]}.")
