"""Bases and field types for the bodies of requests and responses."""

from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, cast

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, TypeAdapter, ValidationError

from popout.web.dependencies import MAX_ID
from popout_stimuli.errors import FieldError

# PostgreSQL's text cannot hold a NUL.
Name = Annotated[
    str,
    StringConstraints(
        strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$"
    ),
]
Prose = Annotated[str, StringConstraints(max_length=20_000, pattern=r"^[^\x00]*$")]
SearchText = Annotated[str, StringConstraints(max_length=200, pattern=r"^[^\x00]*$")]
RowId = Annotated[int, Field(ge=1, le=MAX_ID)]


class In(BaseModel):
    """A request's body. A misspelt field is an error, not a silent default."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


class Out(BaseModel):
    """A response's body, which can be read from a table's row."""

    model_config = ConfigDict(from_attributes=True, use_attribute_docstrings=True)


def validated[T](kind: type[T], values: object, *prefix: str) -> T:
    """A model or options record from values that did not come as a request's JSON body."""
    try:
        return cast(T, adapter(kind).validate_python(values))
    except ValidationError as error:
        raise FieldError.from_details(error.errors(), *prefix) from None


adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
