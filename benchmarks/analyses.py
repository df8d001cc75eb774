"""Every analysis, planning and distorting, through the library, the command and the REST API.

    python -m benchmarks.analyses [--size SIZE...] [--work NAME...] [--interface NAME...]
        [--model NAME...] [--image-px N] [--inputs FOLDER]

The three must agree. The library's time runs from the files to the result, and the others' to the
finished report. For REST, a new server first gets the images and trials, untimed. Analyses that
need a model get one cheap classical model, unless `--model` names others for them all. `predictor`
runs networks on every image, so it must be asked for; `estimate` is told not to.
"""

import argparse
import math
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from operator import methodcaller
from pathlib import Path
from typing import Any

from benchmarks.inputs import Inputs, written
from benchmarks.interfaces import INTERFACES, Interface, Outcome, Summary
from benchmarks.measuring import add_sizes, print_row

Work = Callable[[Interface], Outcome]


def every_work(models: Sequence[str] | None) -> dict[str, Work]:
    """By name. Trials are named by their field of `Inputs`."""

    def analysis(name: str, trials: str = "search", **options: Any) -> Work:
        if models and name not in ("slopes", "estimate"):
            options["models"] = models
        return methodcaller("analyze", name, trials, options)

    cheap, own = ["colour-histogram"], ["features:features.csv", "distances:distances.csv"]
    return {
        "search": analysis("search"),
        "search-by": analysis("search", "crossed", by=["set_size"]),
        "partial": analysis("search", models=own, given=own[1:], partition=own),
        "slopes": analysis("slopes", "crossed"),
        "estimate": analysis("estimate", use_images=False),
        "structure": analysis("structure"),
        "symmetry": analysis("symmetry", models=cheap),
        "residuals": analysis("residuals", models=cheap),
        "evaluation": analysis("evaluation", models=cheap),
        "predictor": analysis("predictor"),
        "recognition": analysis("recognition", "recognition"),
        "recognition-by": analysis("recognition", "recognition", by=["condition"]),
        "plan": methodcaller("plan"),
        "distort": methodcaller("distort", {"contrast": [0.3]}),
    }


def differences(one: Any, other: Any, place: str = "") -> Iterator[str]:
    """Where two summaries do not hold the same numbers."""
    if isinstance(one, dict) and isinstance(other, dict):
        for key in one.keys() - {"provenance", "warnings"}:
            yield from differences(one[key], other.get(key), f"{place}/{key}")
    elif isinstance(one, list) and isinstance(other, list) and len(one) == len(other):
        for index, pair in enumerate(zip(one, other, strict=True)):
            yield from differences(*pair, f"{place}/{index}")
    elif not (math.isclose(one, other) if type(one) is type(other) is float else one == other):
        yield f"{place} is {other}, and was {one}"


def compare(works: Mapping[str, Work], interfaces: Sequence[str], inputs: Inputs) -> None:
    first: dict[str, Summary] = {}
    for way in interfaces:
        with ExitStack() as stack:
            interface = INTERFACES[way](inputs, stack)
            for name, work in works.items():
                summary, cost = work(interface)
                print_row(f"{name}, {way}", cost)
                if summary is None:
                    continue
                expected = first.setdefault(name, summary)
                if faults := [*summary.get("errors", ()), *differences(expected, summary)]:
                    sys.exit("\n".join(faults[:10]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_sizes(parser)
    names = list(every_work(None))
    quick = [name for name in names if name != "predictor"]
    parser.add_argument("--work", "--analysis", nargs="+", choices=names, default=quick)
    parser.add_argument("--interface", nargs="+", choices=list(INTERFACES), default=INTERFACES)
    parser.add_argument("--model", nargs="+")
    parser.add_argument("--image-px", type=int, default=128)
    parser.add_argument("--inputs", type=Path, help="a folder that keeps the inputs between runs")
    chosen = parser.parse_args()
    works = {name: every_work(chosen.model)[name] for name in chosen.work}
    with tempfile.TemporaryDirectory() as folder:
        for size in chosen.size:
            print(f"{size}, with images of {chosen.image_px} px")
            inputs = written((chosen.inputs or Path(folder)).resolve(), size, chosen.image_px)
            compare(works, list(chosen.interface), inputs)


if __name__ == "__main__":
    main()
