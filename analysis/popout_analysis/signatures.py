"""A function for each analysis, as `analyze.search`, whose signature lists every option.

They are made from the options records. An editor cannot run this, and reads signatures.pyi, which
`python scripts/signatures.py` writes from them.
"""

import inspect
import textwrap
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from popout_analysis.analysis import Analysis
from popout_analysis.reading import ReadOptions
from popout_analysis.registry import ANALYSES
from popout_analysis.result import Result
from popout_analysis.running import analyze
from popout_stimuli.options import Use

__all__ = ["analyze"]

_INPUTS = ("trials", "images", "items", "background")
_WITH_MODEL = '"trials.csv", images="images", models=["pixels"]'
# The arguments of each one's example, what it then asks, and the answer.
_EXAMPLES = {
    "search": ('"trials.csv", outliers="mad"', 'len(result.table("pairs"))', "66"),
    "evaluation": (_WITH_MODEL, 'set(result.table("models")["model"])', "{'pixels'}"),
    "residuals": (_WITH_MODEL, 'result.summary["pairs"]', "66"),
    "estimate": ('"trials.csv"', 'result.summary["items"]', "12"),
    "structure": ('"trials.csv"', 'result.summary["items"]', "12"),
    "symmetry": ('"trials.csv", images="images"', "result.errors", "()"),
    "predictor": (
        '"trials.csv", images="images"',
        "list(result.files)",
        "['predictor.safetensors']",
    ),
    "slopes": ('"sizes.csv"', 'round(result.summary["slopes"][0]["slope_ms"])', "30"),
    "recognition": ('"answers.csv"', 'len(result.table("observers"))', "3"),
}


def _function(analysis: Analysis[Any]) -> Callable[..., Result]:
    def run(trials: Any = None, **options: Any) -> Result:
        return analyze(analysis.name, trials, **options)

    fields: dict[str, FieldInfo] = analysis.options.model_fields | ReadOptions.model_fields
    general = inspect.signature(analyze)
    parameters = [general.parameters[name] for name in _INPUTS]
    parameters += [_parameter(name, field) for name, field in fields.items()]
    run.__dict__["__signature__"] = general.replace(parameters=parameters)
    run.__name__ = analysis.name.replace("-", "_")
    run.__qualname__ = f"analyze.{run.__name__}"
    run.__doc__ = _help(analysis.description, fields) + _example(run.__name__)
    return run


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    kind: Any = field.annotation
    if get_origin(kind) is tuple:  # given as a list, or as one value
        one = get_args(kind)[0]
        one = get_args(one)[0] if get_origin(one) is Annotated else one
        # A model or a table may also be a file or a DataFrame.
        kind = Any if Use.of(field).names_model or _is_record(one) else Sequence[one] | one
    default = inspect.Parameter.empty if field.is_required() else field.default
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind)


def _is_record(kind: Any) -> bool:
    return get_origin(kind) is not Literal and kind not in (str, int, float, bool)


def _help(description: str, fields: dict[str, FieldInfo]) -> str:
    lines = [f"{', '.join(_INPUTS)}: As for `popout.analyze`."]
    lines += [f"{name}: {field.description}{_limits(field)}" for name, field in fields.items()]
    indents = {"initial_indent": " " * 4, "subsequent_indent": " " * 8}
    return "\n".join(
        [textwrap.fill(description, 88), "", "Args:"]
        + [textwrap.fill(line, 88, **indents) for line in lines]
    )


def _example(name: str) -> str:
    if name not in _EXAMPLES:
        return ""
    arguments, asked, answer = _EXAMPLES[name]
    lines = [f">>> result = popout.analyze.{name}({arguments})", f">>> {asked}", answer]
    return "\n\nExample:\n" + textwrap.indent("\n".join(lines), " " * 4)


def _limits(field: FieldInfo) -> str:
    words = {"ge": "at least", "gt": "over", "le": "at most", "lt": "under"}
    limits = [
        f"{word} {getattr(rule, key):,}"
        for rule in field.metadata
        for key, word in words.items()
        if getattr(rule, key, None) is not None
    ]
    return f" {', '.join(limits).capitalize()}." if limits else ""


vars(analyze).update({one.__name__: one for one in map(_function, ANALYSES.values())})
