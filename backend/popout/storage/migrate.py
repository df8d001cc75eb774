"""Bringing a database to the schema that this code expects."""

from functools import cache

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from popout.errors import UnavailableError
from popout.settings import Settings
from popout.storage.database import Storage, begin_writing

_ADVISORY_LOCK = int.from_bytes(b"popout")


def open_storage(settings: Settings) -> Storage:
    """The installation's database, migrated and ready for use."""
    address = settings.database.render_as_string(hide_password=True)
    try:
        storage = Storage(settings.database)
    except OSError as error:
        raise UnavailableError(f"Cannot create the folder of {address}: {error}") from error
    try:
        migrate(storage)
    except BaseException as error:
        storage.close()
        if isinstance(error, sa.exc.DatabaseError):
            raise UnavailableError(f"Cannot use the database {address}: {error.orig}") from error
        raise
    return storage


def migrate(storage: Storage) -> None:
    """Apply missing migrations in one transaction. Processes that start together take turns."""
    if is_current(storage):
        return
    with storage.engine.begin() as connection:
        if storage.is_sqlite:
            begin_writing(connection)
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        revision = stored_revision(connection)
        if revision is not None and revision not in known_revisions():
            raise UnavailableError(
                f"The database is at revision {revision}, written by a newer Popout than this one "
                f"(revision {known_revisions()[0]}). Upgrade Popout. Nothing was changed."
            )
        command.upgrade(alembic_config(connection), "head")


def is_current(storage: Storage) -> bool:
    with storage.engine.connect() as connection:
        return stored_revision(connection) == known_revisions()[0]


def stored_revision(connection: sa.Connection) -> str | None:
    return MigrationContext.configure(connection).get_current_revision()


@cache
def known_revisions() -> tuple[str, ...]:
    """Newest first."""
    scripts = ScriptDirectory.from_config(alembic_config())
    return tuple(script.revision for script in scripts.walk_revisions())


def alembic_config(connection: sa.Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "popout_migrations:.")
    return config
