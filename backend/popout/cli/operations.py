"""`popout migrate`, `popout backup`, `popout restore` and `popout doctor`."""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from popout.cli.accounts import DataDir
from popout.cli.progress import progress_bar
from popout.importing import importing


def migrate(data_dir: DataDir = None) -> None:
    """Create the database's tables, or bring them up to date. `serve` and `worker` do so too."""
    with importing():
        from popout.operations.installation import address_of
        from popout.settings import load_settings
        from popout.storage.migrate import known_revisions, open_storage

    settings = load_settings(data_dir=data_dir)
    open_storage(settings).close()
    typer.echo(f"{address_of(settings)} is at revision {known_revisions()[0]}.")


def backup(
    file: Annotated[Path, typer.Argument(help="A new file, such as popout.zip.")],
    data_dir: DataDir = None,
) -> None:
    """Copy the whole installation into one file. Studies can go on meanwhile."""
    with importing():
        from popout.operations.backup import back_up
        from popout.settings import load_settings

    with progress_bar("Starting") as progress:
        manifest = back_up(load_settings(data_dir=data_dir), file, progress)
    typer.echo(f"Wrote {manifest.contents} to {file} ({file.stat().st_size / 1e6:,.1f} MB).")


def restore_backup(
    file: Annotated[Path, typer.Argument(help="A file from `popout backup`.")],
    data_dir: DataDir = None,
    replacing: Annotated[
        str | None,
        typer.Option(
            metavar="FOLDER|URL",
            help="The old installation, if it is no longer where the backup was made. Later "
            "sessions and trials are carried over, and later decisions repeated. It is only read.",
        ),
    ] = None,
    bring_back: Annotated[
        list[int] | None,
        typer.Option(metavar="STUDY_ID", help="A study to keep, though it was since deleted."),
    ] = None,
    without_old_database: Annotated[
        bool,
        typer.Option(
            "--without-old-database",
            help="Accept that later trials are lost, and that whoever has since withdrawn comes "
            "back. Sign-ins, tokens, invitations and members' links end, and studies are paused.",
        ),
    ] = False,
) -> None:
    """Fill an empty database, SQLite or PostgreSQL, from a backup of either."""
    with importing():
        from popout.operations import old_database
        from popout.operations.installation import address_of
        from popout.operations.restore import restore
        from popout.settings import load_settings

    settings = load_settings(data_dir=data_dir)
    old = None if replacing is None else old_database.named(replacing)
    with progress_bar("Starting") as progress:
        restored = restore(
            settings,
            file,
            progress,
            old,
            without_old_database=without_old_database,
            bring_back=bring_back or (),
        )
    typer.echo(
        f"Restored {restored.manifest.contents} into {address_of(settings)}, as of "
        f"{restored.manifest.created_at:%Y-%m-%d %H:%M:%S} UTC."
    )
    if restored.replaced:
        typer.echo(f"Carried over: {_in_words(restored.carried)}.")
        typer.echo(
            f"Later decisions repeated from {restored.replaced}: {restored.changes.total():,}."
        )
    for what, count in restored.changes.items():
        typer.echo(f"  {what}: {count:,}")
    for left in restored.left_behind:
        what = f"leaves {_in_words(left.work)}" if left.work else "has no real trials, and stays"
        typer.echo(
            f'Warning: study {left.study_id}, "{left.name}", {what} in the old database: '
            f"{left.reason}.",
            err=True,
        )
    if restored.unreadable:
        typer.echo(
            f"Warning: part of the old database's {', '.join(restored.unreadable)} could not be "
            "read. What happened there after the backup may be missing.",
            err=True,
        )
    if not restored.replaced:
        typer.echo(
            "Warning: anyone who withdrew after that is back, as are later deleted studies, "
            "removed members, deactivated accounts and former passwords. Repeat those decisions. "
            "Later trials and outcomes are lost. Before you open a study again, check its way in, "
            "cap, consent text and codes, and who has been paid.",
            err=True,
        )


def _in_words(work: Counter[str]) -> str:
    """Such as "2 sessions, 1 completion and 0 trials"."""
    kinds = dict.fromkeys(["sessions", "completions", "trials", *work])
    *first, last = (f"{work[k]:,} {k.removesuffix('s') if work[k] == 1 else k}" for k in kinds)
    return f"{', '.join(first)} and {last}"


def doctor(data_dir: DataDir = None) -> None:
    """Report on the database, workers, device and weights. Exits with 1 if there is a problem."""
    with importing():
        from popout.operations.doctor import examine
        from popout.settings import load_settings

    troubled = False
    for topic, verdict, text in examine(load_settings(data_dir=data_dir)):
        typer.echo(f"{topic:9} {verdict:8} {text}")
        troubled |= verdict == "problem"
    raise typer.Exit(int(troubled))
