"""A database as it stands, at whatever revision. Nothing here migrates it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.errors import UnavailableError
from popout.settings import Settings
from popout.storage.base import UtcDateTime
from popout.storage.database import Storage
from popout.storage.migrate import known_revisions, stored_revision, upgrade


def address_of(settings: Settings) -> str:
    """The database's file, or its URL with nothing secret in it."""
    url = settings.database
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    return url.set(drivername="postgresql", query={}).render_as_string(hide_password=True)


@contextmanager
def connected(settings: Settings, *, create: bool = False) -> Iterator[Storage]:
    """The database, with its own errors turned into ones that can be shown."""
    address = address_of(settings)
    if settings.database.get_backend_name() == "sqlite" and not (create or Path(address).exists()):
        raise UnavailableError(
            f"There is no database at {address}. Give --data-dir, or set POPOUT_DATABASE_URL."
        )
    try:
        with closing(Storage(settings.database)) as storage:
            yield storage
    except sa.exc.DBAPIError as error:
        cause = str(error.orig).partition("\n")[0]
        raise UnavailableError(f"Cannot use the database {address}: {cause}") from error


def revision_of(connection: sa.Connection) -> str | None:
    """None for a database that Popout has not set up."""
    revision = stored_revision(connection)
    if revision is not None:
        require_known(revision, "The database")
    return revision


def require_known(revision: str, what: str) -> None:
    if revision not in known_revisions():
        raise UnavailableError(
            f"{what} is at revision {revision}, written by a newer Popout than this one "
            f"(revision {known_revisions()[0]}). Upgrade Popout."
        )


def tables_at(connection: sa.Connection, revision: str) -> list[sa.Table]:
    """Popout's tables, each after those it refers to, giving the same values on any database.

    They are read from the database, since the models describe only the newest revision.
    """
    metadata = sa.MetaData()
    metadata.reflect(connection, only=_table_names(revision))
    for table in metadata.tables.values():
        for column in table.columns:
            column.type = _portable(column.type)
    return metadata.sorted_tables


@cache
def _table_names(revision: str) -> list[str]:
    """Which tables are ours, in a database that has others."""
    with sa.create_engine("sqlite://", poolclass=sa.NullPool).begin() as blank:
        upgrade(blank, revision)
        return sorted(set(sa.inspect(blank).get_table_names()) - {"alembic_version"})


def in_turn(db: Session, model: Any, *where: sa.ColumnElement[bool]) -> Iterator[Any]:
    """A model's rows in order of id, a few in memory at a time. They may be changed meanwhile."""
    query, last = sa.select(model).where(*where).order_by(model.id).limit(200), 0
    while rows := db.scalars(query.where(model.id > last)).all():
        last = rows[-1].id
        yield from rows


def _portable(kind: sa.types.TypeEngine[Any]) -> sa.types.TypeEngine[Any]:
    if isinstance(kind, sa.DateTime):
        return UtcDateTime()
    if isinstance(kind, sa.JSON):
        return sa.JSON(none_as_null=True)
    return sa.Double() if isinstance(kind, sa.Float) else kind


def is_numbered(table: sa.Table) -> bool:
    return "id" in table.c and isinstance(table.c.id.type, sa.Integer)


def last_id(connection: sa.Connection, table: sa.Table) -> int:
    """The highest id ever given out in the table, whose row may since have been deleted."""
    if not is_numbered(table):
        return 0
    query = "SELECT seq FROM sqlite_sequence WHERE name = :table"
    if connection.dialect.name == "postgresql":
        query = "SELECT pg_sequence_last_value(pg_get_serial_sequence(quote_ident(:table), 'id'))"
    given = connection.scalar(sa.text(query), {"table": table.name})
    return int(max(given or 0, connection.scalar(sa.select(sa.func.max(table.c.id))) or 0))
