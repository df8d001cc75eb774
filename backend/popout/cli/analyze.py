"""`popout analyze`: one command for each registered analysis."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import popout.paradigms.registry  # noqa: F401 (each paradigm registers its analyses)
from popout.cli.options import with_options
from popout.cli.progress import progress_bar
from popout_analysis import datasets, registry, running
from popout_analysis.analysis import Analysis, Steps
from popout_analysis.reading import ReadOptions
from popout_analysis.result import Result, reworded
from popout_stimuli.options import Options
from popout_stimuli.rewording import with_flags

app = typer.Typer()

Trials = Annotated[list[Path] | None, typer.Argument(help="Files of trials, or folders of them.")]
Out = Annotated[Path, typer.Option(help="The folder for the report, tables and figures.")]
Images = Annotated[Path | None, typer.Option(help="A folder that holds the items' images.")]
Items = Annotated[Path | None, typer.Option(help="An item table: `item`, and facts about each.")]
Background = Annotated[
    str | None,
    typer.Option(
        metavar="COLOUR",
        help="The colour behind the images. By default, the commonest along their borders.",
    ),
]


class ShownSteps(Steps):
    """An analysis's steps, reported to a progress bar."""

    def __init__(self, report: Callable[[float, str], None]) -> None:
        self._report = report

    def progress(self, fraction: float, message: str) -> None:
        self._report(fraction, message)


def write_report(result: Result, out: Path) -> None:
    """Save a result and print its headlines. Exit with 1 if an image or model was at fault."""
    result = reworded(result, with_flags)
    report = result.save(out)
    typer.echo(f"{result.text()}\nReport: {report}")
    for error in result.errors:
        typer.echo(f"Error: {error}", err=True)
    if result.errors:
        raise typer.Exit(1)


def add_command(group: typer.Typer, name: str, analysis: Analysis[Any]) -> None:
    """Give the group a command that runs the analysis on files."""

    @group.command(name, help=analysis.description, short_help=analysis.description)
    @with_options(options=analysis.options, reading=ReadOptions)
    def command(
        *,
        trials: Trials = None,
        out: Out,
        images: Images = None,
        items: Items = None,
        background: Background = None,
        options: Options,
        reading: ReadOptions,
    ) -> None:
        with progress_bar("Reading the trials") as report:
            dataset = datasets.load(
                trials or None,
                analysis.paradigm,
                images=images,
                items=items,
                background=background,
                reading=reading,
                options=options,
            )
            out.mkdir(parents=True, exist_ok=True)  # fail now, not after an hour of work
            result = running.run(analysis, dataset, options, ShownSteps(report))
        write_report(result, out)


for _analysis in registry.ANALYSES.values():
    add_command(app, _analysis.name, _analysis)
