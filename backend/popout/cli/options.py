"""Command-line flags from an options record."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from popout_stimuli.options import Options, choices, scalar_type
from popout_stimuli.rewording import flag_of


def with_options(**records: type[Options]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Decorate a command, replacing each named parameter by the flags of its record.

    @app.command()
    @with_options(settings=RenderOptions)
    def rotate(out: Path, settings: RenderOptions) -> None: ...
    """

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = inspect.signature(command).parameters.values()
        parameters = [p.replace(kind=p.KEYWORD_ONLY) for p in own if p.name not in records]
        for name, record in records.items():
            parameters += [_flag(name, *field) for field in record.model_fields.items()]

        @functools.wraps(command)
        def run(**values: Any) -> None:
            encoding = values.get("reading_encoding")
            for name, record in records.items():
                given = {field: values.pop(f"{name}_{field}") for field in record.model_fields}
                values[name] = _made(record, given, encoding)
            command(**values)

        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        return run

    return decorate


def _made(record: type[Options], flags: dict[str, Any], encoding: str | None) -> Options:
    given = {name: value for name, value in flags.items() if value is not None}
    if any(isinstance(value, Path) for value in given.values()):
        from popout_analysis.option_tables import with_rows  # and pandas, which few commands need

        given = with_rows(record, given, encoding)
    return record(**given)


def _flag(record: str, key: str, field: FieldInfo) -> inspect.Parameter:
    """The record checks every value, so a flag only has to give it the right type."""
    allowed = choices(field.annotation)
    kind = type(allowed[0]) if allowed else scalar_type(field.annotation)
    name = flag_of(key, field)
    repeats = get_origin(field.annotation) is tuple
    metavar = "|".join(map(str, allowed)) or (f"<{kind.__name__}>" if repeats else None)
    default = (list(field.default) or None) if repeats else field.default
    if repeats and get_origin(get_args(field.annotation)[0]) is tuple:  # the rows of a table
        kind, repeats, metavar, default = Path, False, "FILE", None
    flag = typer.Option(
        f"{name}/--no-{name[2:]}" if kind is bool else name,
        help=f"{field.description} May be given several times." if repeats else field.description,
        metavar=metavar,
    )
    annotation: Any = list[kind] if repeats else kind  # type: ignore[valid-type]
    return inspect.Parameter(
        f"{record}_{key}",
        inspect.Parameter.KEYWORD_ONLY,
        default=default,
        annotation=Annotated[annotation | None, flag],
    )
