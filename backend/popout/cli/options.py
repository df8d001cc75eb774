"""Command-line flags from an options record."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, get_origin

import typer

from popout_stimuli.options import Options, choices, scalar_type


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
            parameters += [_flag(name, field) for field in dataclasses.fields(record)]

        @functools.wraps(command)
        def run(**values: Any) -> None:
            for name, record in records.items():
                given = {f.name: values.pop(f"{name}_{f.name}") for f in dataclasses.fields(record)}
                values[name] = record(**{k: v for k, v in given.items() if v is not None})
            command(**values)

        run.__dict__["__signature__"] = inspect.Signature(parameters)
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        return run

    return decorate


def _flag(record: str, field: "dataclasses.Field[Any]") -> inspect.Parameter:
    """The record checks every value, so a flag only has to give it the right type."""
    allowed = choices(field.type)
    kind = type(allowed[0]) if allowed else scalar_type(field.type)
    name = field.metadata["flag"] or "--" + field.name.replace("_", "-")
    repeats = get_origin(field.type) is tuple
    flag = typer.Option(
        f"{name}/--no-{name[2:]}" if kind is bool else name,
        help=field.metadata["description"] + " May be given several times." * repeats,
        metavar="|".join(map(str, allowed)) or (f"<{kind.__name__}>" if repeats else None),
    )
    annotation: Any = list[kind] if repeats else kind  # type: ignore[valid-type]
    return inspect.Parameter(
        f"{record}_{field.name}",
        inspect.Parameter.KEYWORD_ONLY,
        default=(list(field.default) or None) if repeats else field.default,  # type: ignore[arg-type]
        annotation=Annotated[annotation | None, flag],
    )
