"""Every analysis through the library, the command and the REST API, which must all agree.

    python -m benchmarks.analyses [--size SIZE...] [--analysis NAME...] [--interface NAME...]
        [--model NAME...] [--image-px N] [--inputs FOLDER]

The library's time runs from the files to the result, and the others' to the finished report. For
REST, a new server first gets the images and trials, untimed. Analyses that need a model get one
cheap classical model, unless `--model` names others for them all. `predictor` runs networks on
every image, so it must be asked for.
"""

import argparse
import json
import math
import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import popout
from benchmarks.inputs import Inputs, written
from benchmarks.measuring import Cost, add_sizes, command_cost, measured, print_row
from benchmarks.pages.servers import served
from popout.settings import Settings
from popout_analysis.registry import ANALYSES

Summary = dict[str, Any]
Run = Callable[[str, list[str]], tuple[Summary, Cost]]  # from an analysis and its models

MODELS = {name: ["colour-histogram"] for name in ("evaluation", "residuals", "symmetry")}


def files_of(name: str, inputs: Inputs) -> tuple[Path, Path | None]:
    """The analysis's trials and images."""
    search = ANALYSES[name].paradigm == "search"
    return (inputs.search, inputs.images) if search else (inputs.recognition, None)


def options_of(models: list[str]) -> dict[str, Any]:
    return {"models": models} if models else {}


@contextmanager
def command(inputs: Inputs, scratch: Path) -> Iterator[Run]:
    def run(name: str, models: list[str]) -> tuple[Summary, Cost]:
        trials, images = files_of(name, inputs)
        flags = [f"--images={images}"] * bool(images)
        flags += [f"--model={model}" for model in models]
        cost = command_cost("analyze", name, trials, *flags, "--out", scratch / name)
        return json.loads((scratch / name / "summary.json").read_text()), cost

    yield run


@contextmanager
def rest(inputs: Inputs, scratch: Path) -> Iterator[Run]:
    with ExitStack() as stack:
        http = stack.enter_context(served(Settings(data_dir=scratch, database_url=None))).client
        token = http.headers["Authorization"].removeprefix("Bearer ")
        client = stack.enter_context(popout.Client(str(http.base_url), token))
        stimuli = client.upload_stimuli("Simulated", inputs.images)["id"]
        studies = {
            "search": client.create_study("Simulated", "search", stimulus_set_id=stimuli)["id"],
            "recognition": client.create_study("Simulated", "recognition")["id"],
        }
        client.import_trials(studies["search"], inputs.search)
        client.import_trials(studies["recognition"], inputs.recognition)

        def run(name: str, models: list[str]) -> tuple[Summary, Cost]:
            study = studies[ANALYSES[name].paradigm]
            work = partial(client.analyze, study, name, participants="all", **options_of(models))
            result, cost = measured(work, children_only=True)
            return result.summary, cost

        yield run


@contextmanager
def library(inputs: Inputs, _: Path) -> Iterator[Run]:
    def run(name: str, models: list[str]) -> tuple[Summary, Cost]:
        trials, images = files_of(name, inputs)
        work = partial(popout.analyze, name, trials, images=images, **options_of(models))
        result, cost = measured(work)
        return result.document(), cost

    yield run


INTERFACES = {"command": command, "rest": rest, "library": library}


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


def compare(models: dict[str, list[str]], interfaces: Sequence[str], inputs: Inputs) -> None:
    first: dict[str, Summary] = {}
    for interface in interfaces:
        with (
            tempfile.TemporaryDirectory() as scratch,
            INTERFACES[interface](inputs, Path(scratch)) as run,
        ):
            for name in models:
                summary, cost = run(name, models[name])
                print_row(f"{name}, {interface}", cost)
                expected = first.setdefault(name, summary)
                if faults := [*summary["errors"], *differences(expected, summary)]:
                    sys.exit("\n".join(faults[:10]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_sizes(parser)
    quick = [name for name in ANALYSES if name != "predictor"]
    parser.add_argument("--analysis", nargs="+", choices=list(ANALYSES), default=quick)
    parser.add_argument("--interface", nargs="+", choices=list(INTERFACES), default=INTERFACES)
    parser.add_argument("--model", nargs="+")
    parser.add_argument("--image-px", type=int, default=128)
    parser.add_argument("--inputs", type=Path, help="a folder that keeps the inputs between runs")
    chosen = parser.parse_args()
    models = {name: chosen.model or MODELS.get(name, []) for name in chosen.analysis}
    with tempfile.TemporaryDirectory() as folder:
        for size in chosen.size:
            print(f"{size}, with images of {chosen.image_px} px")
            inputs = written(chosen.inputs or Path(folder), size, chosen.image_px)
            compare(models, list(chosen.interface), inputs)


if __name__ == "__main__":
    main()
