"""Write the stub from which editors complete `popout.analyze`. Run it when an option changes."""

import inspect
import subprocess
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from types import NoneType, UnionType
from typing import Annotated, Literal, Union, get_args, get_origin

import popout

STUB = Path(__file__).parents[1] / "analysis" / "popout_analysis" / "signatures.pyi"
_HEAD = """\
# Written by `python scripts/signatures.py`, from the analyses' options. Do not edit.

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from pandas import DataFrame

from popout_analysis.reading import ReadOptions, Sources
from popout_analysis.result import Result
from popout_stimuli.sets import StimulusSet

class _Analyze:
"""


def stub() -> str:
    """The stub's text, as the project's formatter leaves it."""
    functions = {"__call__": popout.analyze, **vars(popout.analyze)}
    methods = "".join(_method(name, function) for name, function in functions.items())
    source = f"{_HEAD}{textwrap.indent(methods, '    ')}\nanalyze: _Analyze\n"
    command = [sys.executable, "-m", "ruff", "format", "--stdin-filename", str(STUB)]
    return subprocess.check_output(command, input=source, encoding="utf-8")


def _method(name: str, function: Callable[..., object]) -> str:
    parameters = ["self"]
    for one in inspect.signature(function).parameters.values():
        if one.kind is one.KEYWORD_ONLY and "*" not in parameters:
            parameters.append("*")
        kind = "Sources | None" if one.name == "trials" else _spelled(one.annotation)
        stars = "**" if one.kind is one.VAR_KEYWORD else ""
        default = "" if one.default is one.empty else f" = {one.default!r}"
        parameters.append(f"{stars}{one.name}: {kind}{default}")
    summary = (inspect.getdoc(function) or "").partition("\n\n")[0]
    body = textwrap.indent(textwrap.fill(f'"""{summary}"""', 88), "    ")
    return f"def {name}({', '.join(parameters)}) -> Result:\n{body}\n"


def _spelled(annotation: object) -> str:
    """A type without its modules' names, and alike in every version of Python."""
    if get_origin(annotation) is Annotated:
        return _spelled(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return " | ".join(map(_spelled, get_args(annotation)))
    if get_origin(annotation) is Literal:
        return f"Literal{list(get_args(annotation))}"
    if inner := get_args(annotation):
        return f"{_spelled(get_origin(annotation))}[{', '.join(map(_spelled, inner))}]"
    return "None" if annotation is NoneType else getattr(annotation, "__name__", "...")


if __name__ == "__main__":
    STUB.write_text(stub(), encoding="utf-8", newline="\n")
