"""`popout study`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from popout.cli.accounts import DataDir, PublicUrl, server_url, transaction
from popout.importing import importing

if TYPE_CHECKING:
    from popout.studies.settings_file import SettingsFile
    from popout_stimuli.sets import StimulusSet

app = typer.Typer()


@app.command()
def create(
    file: Annotated[Path, typer.Argument(help="A settings file, in YAML or JSON.")],
    images: Annotated[
        Path | None, typer.Option(help="A folder of images, in place of the file's `images`.")
    ] = None,
    owner: Annotated[str | None, typer.Option(help="The email of the study's owner.")] = None,
    data_dir: DataDir = None,
    public_url: PublicUrl = None,
) -> None:
    """Create a study and print its link. It is open at once, unless the file gives a `status`."""
    with importing():
        from popout.accounts.service import account_by_email, command_line_account
        from popout.settings import load_settings
        from popout.stimulus_sets.store import save_set
        from popout.storage.tables.studies import Status
        from popout.studies.invitation import public_link
        from popout.studies.settings import describe_design
        from popout.studies.settings_file import create_from_file, read_settings
        from popout_stimuli import tables

    settings = load_settings(data_dir=data_dir, public_url=public_url)
    wanted = read_settings(tables.load(file))
    stimuli = _stimuli(wanted, file.parent, images)
    with transaction(settings) as db:
        account = account_by_email(db, owner) if owner else command_line_account(db)
        if stimuli is not None:
            stored = save_set(
                db, stimuli, name=wanted.name, owner_id=account.id, source="Read from a folder."
            )
            wanted.stimulus_set_id = stored.id
        if wanted.stimulus_set_id and "status" not in wanted.model_fields_set:
            wanted.status = Status.OPEN
        study = create_from_file(db, account, wanted, str(file))
        lines = [f'Study {study.id}, "{study.name}". Status: {study.status}.']
        if study.status is Status.OPEN:
            design = describe_design(db, study)
            lines += [f"{design.trials:,} trials, about {design.minutes:.0f} min.", *design.notes]
    typer.echo("\n".join(lines), err=True)
    typer.echo(
        public_link(study, server_url(settings)) or "Make its single-use links on the dashboard."
    )


def _stimuli(wanted: SettingsFile, beside: Path, folder: Path | None) -> StimulusSet | None:
    from popout_analysis.reading import read_items
    from popout_stimuli.images import parse_colour
    from popout_stimuli.sets import StimulusSet

    if folder is None and wanted.images is None:
        return None
    return StimulusSet.from_folder(
        folder or beside / Path(wanted.images or "").expanduser(),
        items=read_items(beside / Path(wanted.items).expanduser()) if wanted.items else None,
        background=parse_colour(wanted.background) if wanted.background else None,
    )
