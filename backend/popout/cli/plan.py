"""`popout plan`: one command for each paradigm."""

from pathlib import Path
from typing import Annotated

import typer

from popout.cli.options import with_options
from popout_analysis import datasets
from popout_analysis.planning.plans import PLANNERS, make_plan
from popout_analysis.planning.questions import PlanOptions
from popout_analysis.reading import ReadOptions
from popout_analysis.result import reworded
from popout_stimuli.rewording import with_flags

app = typer.Typer()

Pilot = Annotated[
    list[Path] | None,
    typer.Argument(help="A pilot's trials. Without them, typical values are assumed."),
]
Out = Annotated[Path | None, typer.Option(help="A folder for the report, tables and curves.")]


def _add_command(paradigm: str) -> None:
    @app.command(paradigm, help=f"The participants, hours and cost of a {paradigm} study.")
    @with_options(options=PLANNERS[paradigm].options, reading=ReadOptions)
    def command(
        *, pilot: Pilot = None, out: Out = None, options: PlanOptions, reading: ReadOptions
    ) -> None:
        dataset = datasets.load(pilot, paradigm, reading=reading) if pilot else None
        result = reworded(make_plan(paradigm, options, dataset), with_flags)
        typer.echo(result.text() + (f"\nReport: {result.save(out)}" if out else ""))


for _paradigm in PLANNERS:
    _add_command(_paradigm)
