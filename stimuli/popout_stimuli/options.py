"""Frozen records of settings, from which flags, schemas and forms are derived."""

import types
from dataclasses import dataclass
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    Literal,
    Union,
    cast,
    get_args,
    get_origin,
)

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic.fields import FieldInfo

from popout_stimuli.errors import FieldError

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)


@dataclass(frozen=True)
class Use:
    """How a field is used, beyond what pydantic knows of it. `option` describes each."""

    flag: str | None = None
    names_model: bool = False

    @staticmethod
    def of(field: FieldInfo) -> Use:
        return next((each for each in field.metadata if isinstance(each, Use)), Use())


def option[T](
    default: T | types.EllipsisType,
    description: str,
    *,
    flag: str | None = None,
    names_model: bool = False,
    **more: Any,
) -> T:
    """Declare a field of an `Options` record. A default of `...` makes it required.

    `flag` names the command-line flag where it is not the field's name, as `--model` fills
    `models`. With `names_model`, the values are models' names, and a server refuses one that points
    at a file. The rest goes to pydantic's `Field`: `title`, `ge`, `gt`, `le`, `lt`, `max_length`.
    """
    field: Any = Field(default, description=description, **more)
    field.metadata.append(Use(flag, names_model))
    return cast(T, field)


class _Checked(ModelMetaclass):
    def __call__(cls: Any, /, **values: Any) -> Any:  # noqa: N805
        """A record made in Python. Unlike a form, a program has no reason to give 100 as "100"."""
        try:
            record = cls.model_validate(values)
        except ValidationError as error:
            raise FieldError.from_details(error.errors()) from None
        for name, given in values.items():
            read = getattr(record, name)
            if isinstance(given, str) and isinstance(read, int | float):
                raise FieldError({name: f"Give this as {read}, not as the text {given!r}"})
            if isinstance(given, bool) and type(read) in (int, float):
                raise FieldError({name: f"This should be a number, not {given}"})
        return record


class Options(BaseModel, metaclass=_Checked):
    """The base of every record of settings, whose fields are declared with `option`.

    To have a flag, a field is a bool, int, float, str or `Literal`, one of those or None, or
    `tuple[X, ...]`. A wrong value raises `InputError`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _one_of_several(cls, value: Any, info: ValidationInfo) -> Any:
        several = get_origin(cls.model_fields[info.field_name or ""].annotation) is tuple
        return (value,) if several and isinstance(value, str | int | float) else value

    def model_names(self) -> dict[str, tuple[str, ...]]:
        """The names of models in each field that declares them."""
        fields = type(self).model_fields
        named = {name: value for name, value in self if Use.of(fields[name]).names_model and value}
        return {name: (v,) if isinstance(v, str) else tuple(v) for name, v in named.items()}


def scalar_type(annotation: Any) -> Any:
    """What a field holds, inside any `Annotated`, `| None` or `tuple[..., ...]`."""
    if get_origin(annotation) in (Annotated, tuple, Union, types.UnionType):
        return scalar_type(get_args(annotation)[0])
    return annotation


def choices(annotation: Any) -> tuple[Any, ...]:
    """The values that a `Literal` field may take; empty for any other field."""
    inner = scalar_type(annotation)
    return get_args(inner) if get_origin(inner) is Literal else ()
