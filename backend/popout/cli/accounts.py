"""`popout token` and `popout account`: access for whoever holds the database, with no browser."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from popout.importing import importing

if TYPE_CHECKING:
    from sqlalchemy.orm import Session

    from popout.settings import Settings

_USUAL_URL = "http://127.0.0.1:8000"

DataDir = Annotated[
    Path | None,
    typer.Option(
        help="The folder of the SQLite database: popout-data by default. It is not used if "
        "POPOUT_DATABASE_URL is set."
    ),
]
PublicUrl = Annotated[
    str | None,
    typer.Option(help=f"The server's address, for the link: {_USUAL_URL} by default."),
]

token_app = typer.Typer()
app = typer.Typer()


@contextmanager
def transaction(settings: Settings) -> Iterator[Session]:
    with importing():
        from popout.storage.migrate import open_storage

    url = settings.database
    is_new = url.get_backend_name() == "sqlite" and not Path(url.database or "").exists()
    if is_new and sys.stderr.isatty():  # someone in the wrong folder would otherwise never know
        typer.echo(f"Making a new database at {url.database}. --data-dir names another.", err=True)
    with closing(open_storage(settings)) as storage, storage.transaction() as db:
        yield db


def server_url(settings: Settings) -> str:
    return settings.public_url or _USUAL_URL


@token_app.command("create", short_help="Print an administrator's API token.")
def create_token(
    data_dir: DataDir = None,
    name: Annotated[str, typer.Option(help="What it is for.")] = "Made on the command line",
    email: Annotated[
        str | None, typer.Option(help="Give it this account's rights instead.")
    ] = None,
    expires_in_days: Annotated[int | None, typer.Option(help="By default it never does.")] = None,
) -> None:
    """Print an administrator's API token, to send as `Authorization: Bearer TOKEN`."""
    with importing():
        from popout.accounts import service
        from popout.accounts.schemas import TokenIn
        from popout.settings import load_settings
        from popout.web.schemas import validated

    wanted = validated(TokenIn, {"name": name, "expires_in_days": expires_in_days})
    with transaction(load_settings(data_dir=data_dir)) as db:
        account = service.account_by_email(db, email) if email else service.command_line_account(db)
        created = service.create_token(db, account, wanted)
    typer.echo(created.token)


@app.command(short_help="Print a link that creates an account.")
def invite(
    email: Annotated[str, typer.Argument(help="The colleague's. Popout sends no email.")],
    admin: Annotated[bool, typer.Option("--admin", help="Make them an administrator.")] = False,
    data_dir: DataDir = None,
    public_url: PublicUrl = None,
) -> None:
    """Print a one-time link at which a colleague creates their account."""
    with importing():
        from popout.accounts import invitations, service
        from popout.accounts.schemas import InvitationIn
        from popout.settings import load_settings
        from popout.web.schemas import validated

    wanted = validated(InvitationIn, {"email": email, "is_admin": admin})
    settings = load_settings(data_dir=data_dir, public_url=public_url)
    with transaction(settings) as db:
        invited = invitations.invite(
            db, service.command_line_account(db), wanted, server_url(settings)
        )
    typer.echo(invited.link)


@app.command(short_help="Print a link that sets a new password.")
def reset_password(
    email: Annotated[str, typer.Argument(help="The account's.")],
    data_dir: DataDir = None,
    public_url: PublicUrl = None,
) -> None:
    """Print a one-time link at which the account's holder chooses a new password."""
    with importing():
        from popout.accounts import service
        from popout.settings import load_settings

    settings = load_settings(data_dir=data_dir, public_url=public_url)
    with transaction(settings) as db:
        by, account = service.command_line_account(db), service.account_by_email(db, email)
        reset = service.reset_link(db, by, account, server_url(settings))
    typer.echo(reset.link)
