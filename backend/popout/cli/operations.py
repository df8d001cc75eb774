"""`popout migrate`, `popout backup`, `popout restore` and `popout doctor`."""

from pathlib import Path
from typing import Annotated

import typer

from popout.cli.accounts import DataDir
from popout.cli.progress import progress_bar
from popout.operations.archive import Manifest
from popout.operations.backup import back_up
from popout.operations.doctor import examine
from popout.operations.installation import address_of
from popout.operations.restore import restore
from popout.settings import load_settings
from popout.storage.migrate import known_revisions, open_storage


def migrate(data_dir: DataDir = None) -> None:
    """Create the database's tables, or bring them up to date. `serve` and `worker` do so too."""
    settings = load_settings(data_dir=data_dir)
    open_storage(settings).close()
    typer.echo(f"{address_of(settings)} is at revision {known_revisions()[0]}.")


def backup(
    file: Annotated[Path, typer.Argument(help="A new file, such as popout.zip.")],
    data_dir: DataDir = None,
) -> None:
    """Copy the whole installation into one file. Studies can go on meanwhile."""
    with progress_bar("Starting") as progress:
        manifest = back_up(load_settings(data_dir=data_dir), file, progress)
    typer.echo(f"Wrote {_contents(manifest)} to {file} ({file.stat().st_size / 1e6:,.1f} MB).")


def restore_backup(
    file: Annotated[Path, typer.Argument(help="A file from `popout backup`.")],
    data_dir: DataDir = None,
) -> None:
    """Fill an empty database, SQLite or PostgreSQL, from a backup of either."""
    settings = load_settings(data_dir=data_dir)
    with progress_bar("Starting") as progress:
        manifest = restore(settings, file, progress)
    typer.echo(
        f"Restored {_contents(manifest)} into {address_of(settings)}, as of "
        f"{manifest.created_at:%Y-%m-%d %H:%M:%S} UTC."
    )


def doctor(data_dir: DataDir = None) -> None:
    """Report on the database, workers, device and weights. Exits with 1 if there is a problem."""
    troubled = False
    for topic, verdict, text in examine(load_settings(data_dir=data_dir)):
        typer.echo(f"{topic:9} {verdict:8} {text}")
        troubled |= verdict == "problem"
    raise typer.Exit(int(troubled))


def _contents(manifest: Manifest) -> str:
    return f"{manifest.rows:,} rows of {len(manifest.tables)} tables"
