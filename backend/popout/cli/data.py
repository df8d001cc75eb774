"""`popout import` and `popout export`, on the installation's database."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import pandas as pd
import typer

from popout.cli.accounts import DataDir, transaction
from popout.cli.options import with_options
from popout.importing import importing
from popout.trials.exports.options import ExportOptions, Layout
from popout_analysis.reading import ReadOptions
from popout_stimuli.rewording import with_flags

if TYPE_CHECKING:
    from popout.trials.imports.schemas import ImportOut


def _possible_id(number: int) -> int:
    with importing():
        from popout.web.dependencies import MAX_ID

    if number > MAX_ID:
        raise typer.BadParameter(f"There is no study {number}.")
    return number


StudyId = Annotated[
    int, typer.Argument(help="The study's number, as in its address.", min=1, callback=_possible_id)
]
_BY_SUFFIX: dict[str, Layout] = {
    ".csv": "csv",
    ".jsonl": "jsonl",
    ".parquet": "parquet",
    ".zip": "tidy",
    ".h5": "rsatoolbox",
}


@with_options(reading=ReadOptions)
def import_trials(
    study: StudyId,
    trials: Annotated[list[Path], typer.Argument(help="Files of trials, or folders of them.")],
    reading: ReadOptions,
    preview: Annotated[
        bool, typer.Option("--preview", help="Show what would be imported, and store nothing.")
    ] = False,
    data_dir: DataDir = None,
) -> None:
    """Add trials from files to a study: all of them, or none. Sending a file twice adds nothing."""
    with importing():
        from popout.accounts.service import command_line_account
        from popout.erasure import delete_import
        from popout.settings import load_settings
        from popout.storage.tables.imports import ImportState
        from popout.storage.tables.studies import Role
        from popout.studies.access import authorise
        from popout.trials.imports import service as imports
        from popout.trials.imports.schemas import ImportOut
        from popout.trials.imports.uploads import read_paths
        from popout.trials.items import StudyItems

    with transaction(load_settings(data_dir=data_dir)) as db:
        account = command_line_account(db)
        db.commit()  # the account may be new, and SQLite's write lock must not wait on the files
        found, _ = authorise(db, study, account, Role.EDITOR)
        table = read_paths(trials, StudyItems(db, found), reading)
        batch = imports.stage(db, found, table)
        typer.echo(_described(ImportOut.model_validate(batch)))
        if preview:
            delete_import(db, account, found, batch)
            typer.echo("This was a preview: nothing was stored.")
        elif imports.commit(db, account, found, batch).state == ImportState.STORED:
            typer.echo(f'Stored in "{found.name}" as import {batch.id}.')


@with_options(options=ExportOptions)
def export_study(
    study: StudyId,
    out: Annotated[Path, typer.Option(help="The file to write.")],
    options: ExportOptions,
    layout: Annotated[
        Layout | None,
        typer.Option(
            "--format",
            help="By default the suffix of --out decides: .csv, .jsonl, .parquet, "
            ".zip (tidy) or .h5 (rsatoolbox).",
        ),
    ] = None,
    data_dir: DataDir = None,
) -> None:
    """Write a study's trials, a documented dataset of them in a zip, or its dissimilarities."""
    with importing():
        from popout.accounts.service import command_line_account
        from popout.settings import load_settings
        from popout.storage.migrate import open_storage
        from popout.trials.exports import service as exports

    layout = layout or _BY_SUFFIX.get(out.suffix.lower())
    if layout is None:
        raise typer.BadParameter(f"{out.name} does not tell the format. Give --format.")
    with (
        closing(open_storage(load_settings(data_dir=data_dir))) as storage,
        storage.snapshot() as snapshot,
    ):
        with storage.transaction() as db:
            made = exports.export(db, snapshot, command_line_account(db), study, layout, options)
        # An export that is cut short must not be taken for a whole one.
        out.parent.mkdir(parents=True, exist_ok=True)
        partial = out.with_name(f".{out.name}.partial")
        try:
            with partial.open("wb") as file:
                file.writelines(made.content)
            partial.replace(out)
        finally:
            partial.unlink(missing_ok=True)
    typer.echo(f"Wrote {out}.")


def _described(batch: ImportOut) -> str:
    if not batch.trials:
        return "The study already has all of these trials, so nothing was added."
    shown = batch.preview
    median = "" if shown.median_rt_s is None else f" The median time is {shown.median_rt_s:.3f} s."
    lines = [
        pd.DataFrame(shown.first_rows, columns=shown.columns).to_string(index=False),
        f"{batch.trials:,} trials, {shown.participants:,} participants, "
        f"{shown.items:,} items.{median}",
        *([f"Models: {', '.join(shown.models)}."] if shown.models else []),
        *([f"Images, for the study's stimulus set: {shown.images:,}."] if shown.images else []),
        *([f"Marked as simulated: {shown.simulated:,}."] if shown.simulated else []),
        *(f"Left out, {reason}: {count:,}." for reason, count in shown.left_out.items()),
        *(f"Warning: {with_flags(warning)}" for warning in shown.warnings),
    ]
    return "\n".join(lines)
