"""The `popout` command. Only the command that was asked for is imported, so help is instant."""

import importlib
import io
import sys
from collections.abc import Sequence

import typer

from popout.importing import importing
from popout_stimuli.errors import PopoutError

# Each command: the function or Typer group that runs it, and its line in `popout --help`.
COMMANDS = {
    "demo": ("serve:demo", "Try both experiments, with simulated participants."),
    "serve": ("serve:serve", "Run the web app and a worker."),
    "worker": ("worker:worker", "Run analyses and renders for a server."),
    "analyze": ("analyze:app", "Analyse trials from files, with no server."),
    "plan": ("plan:app", "Find how many participants a study needs, and the cost."),
    "import": ("data:import_trials", "Add trials from files to a study."),
    "export": ("data:export_study", "Write a study's trials or dissimilarities to a file."),
    "stimuli": ("stimuli:app", "Draw or render a stimulus set."),
    "predictor": ("predictor:app", "Predict search for images that nobody has tested."),
    "symmetry": ("symmetry:app", "Score symmetry, and study it in people and networks."),
    "study": ("studies:app", "Create a study from a settings file."),
    "token": ("accounts:token_app", "Create an API token."),
    "account": ("accounts:app", "Invite a colleague, or reset a password."),
    "models": ("models:app", "List the models that analyses can run."),
    "migrate": ("operations:migrate", "Bring the database up to date."),
    "backup": ("operations:backup", "Copy an installation into one file."),
    "restore": ("operations:restore_backup", "Fill an empty database from a backup."),
    "doctor": ("operations:doctor", "Check the database, workers, device and weights."),
}


def _placeholder() -> None:
    """Stands in the list for a command that is not being run."""


def _application(wanted: str | None) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        context_settings={"help_option_names": ["--help", "-h"]},
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    app.callback(help="Compare human and machine vision.")(_placeholder)
    for name, (location, summary) in COMMANDS.items():
        if name != wanted:
            app.command(name, help=summary)(_placeholder)
            continue
        module, attribute = location.split(":")
        with importing():
            command = getattr(importlib.import_module(f"popout.cli.{module}"), attribute)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name, help=summary, no_args_is_help=True)
        else:
            app.command(name)(command)
    return app


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command, and return its exit status: 1 for bad input, 2 for bad usage."""
    _print_any_text()
    words = sys.argv[1:] if arguments is None else arguments
    wanted = next((word for word in words if not word.startswith("-")), None)
    try:
        # Given None, Typer reads the command line, and expands *.csv where the shell does not.
        _application(wanted)(None if arguments is None else list(arguments), prog_name="popout")
    except SystemExit as stop:
        return int(stop.code or 0)
    except (PopoutError, OSError) as error:
        print(f"Error: {_reason(error)}", file=sys.stderr)
        return 1
    return 0


def _print_any_text() -> None:
    """Windows gives a pipe or a file a code page, which lacks most of the world's letters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            encoding = stream.encoding if stream.isatty() else "utf-8"
            stream.reconfigure(encoding=encoding, errors="backslashreplace")


def _reason(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        is_locked = sys.platform == "win32" and isinstance(error, PermissionError)
        advice = " If another program has it open, close it there." if is_locked else ""
        return f"{error.filename2 or error.filename}: {error.strerror}.{advice}"
    from popout_stimuli.rewording import with_flags  # Its pydantic would double the time for help.

    return with_flags(str(error))
