"""Bringing a database to the schema that this code expects."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from popout.errors import UnavailableError
from popout.settings import Settings
from popout.storage import write_ahead_log
from popout.storage.database import Storage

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
    if storage.is_sqlite:  # in case the last process ended before it could
        write_ahead_log.clear(Path(settings.database.database or ""))
    return storage


def migrate(storage: Storage) -> None:
    """Apply missing migrations in one transaction. Processes that start together take turns."""
    if is_current(storage):
        return
    with changing_schema(storage) as connection:
        revision = stored_revision(connection)
        if revision is not None and revision not in known_revisions():
            raise UnavailableError(
                f"The database is at revision {revision}, written by a newer Popout than this one "
                f"(revision {known_revisions()[0]}). Upgrade Popout. Nothing was changed."
            )
        upgrade(connection)


@contextmanager
def changing_schema(storage: Storage) -> Iterator[sa.Connection]:
    """One transaction, in which migrations may run. Processes take turns at it.

    SQLite alters a table by copying it and dropping the original, which would delete every row
    that refers to it. So its foreign keys are off meanwhile, and are checked before the commit.
    """
    with storage.engine.connect() as connection:
        if storage.is_sqlite:
            connection.exec_driver_sql("PRAGMA foreign_keys = OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
        else:
            connection.execute(sa.select(sa.func.pg_advisory_xact_lock(_ADVISORY_LOCK)))
        try:
            yield connection
            if storage.is_sqlite:
                require_sound_references(connection)
            connection.commit()
        finally:
            connection.invalidate()  # so that the pool never lends it out again


def require_sound_references(connection: sa.Connection) -> None:
    """What SQLite would have checked row by row."""
    if broken := connection.exec_driver_sql("PRAGMA foreign_key_check").first():
        raise UnavailableError(
            f'A row of "{broken.table}" refers to one that "{broken.parent}" lacks. '
            "Nothing was changed."
        )


def upgrade(connection: sa.Connection, revision: str = "head") -> None:
    """Run the migrations. A table that SQLite copies goes on from the last id that it gave out."""
    last_ids = []
    if connection.dialect.name == "sqlite" and stored_revision(connection):
        last_ids = list(connection.execute(sa.text("SELECT name, seq FROM sqlite_sequence")))
    command.upgrade(alembic_config(connection), revision)
    for table, last in last_ids:
        continue_ids(connection, table, last)


def continue_ids(connection: sa.Connection, table: str, last: int) -> None:
    """Make the table's next id follow `last`."""
    statements = [
        "DELETE FROM sqlite_sequence WHERE name = :table",
        "INSERT INTO sqlite_sequence (name, seq) VALUES (:table, :last)",
    ]
    if connection.dialect.name == "postgresql":
        statements = ["SELECT setval(pg_get_serial_sequence(quote_ident(:table), 'id'), :last)"]
    for statement in statements if last else ():
        connection.execute(sa.text(statement), {"table": table, "last": last})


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
