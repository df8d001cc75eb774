"""Filling an empty database from a backup, in one transaction."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.errors import ConflictError, UnavailableError
from popout.jobs import service as jobs
from popout.operations import installation, withdrawals
from popout.operations.archive import MANIFEST, Manifest, convert, read_rows
from popout.operations.backup import Progress
from popout.settings import Settings
from popout.storage.migrate import changing_schema, continue_ids, upgrade
from popout.storage.tables.jobs import Job, JobStatus
from popout_stimuli.errors import InputError

# A server that has started, but that nobody has used, has rows in these.
_DISPOSABLE = frozenset({"workers", "invitations", "password_attempts"})
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError)


@dataclass(frozen=True)
class Restored:
    manifest: Manifest
    replaced: str | None = None
    """The installation whose withdrawals were repeated, if one was found."""
    withdrawn: int = 0


def restore(
    settings: Settings,
    path: Path,
    progress: Progress = lambda *_: None,
    replacing: Settings | None = None,
) -> Restored:
    """Load the rows into the schema that they came from, and then migrate them to today's.

    Whoever has since withdrawn from `replacing`, by default the backup's source, is erased again.
    """
    with _reading(f"{path} is cut short, or is not a backup that this Popout can read."):
        archive = zipfile.ZipFile(path)
        manifest = Manifest.model_validate_json(archive.read(MANIFEST))
    installation.require_known(manifest.revision, "The backup")
    with (
        archive,
        installation.connected(settings, create=True) as storage,
        changing_schema(storage) as connection,
        Session(connection, join_transaction_mode="rollback_only") as db,
    ):
        since = _withdrawals_since(manifest, settings, replacing)
        _clear_unused(connection, installation.address_of(settings))
        upgrade(connection, manifest.revision)
        tables = installation.tables_at(connection, manifest.revision)
        for done, table in enumerate(tables):
            progress(done / len(tables), f"Restoring {table.name}")
            with _reading(f'{path} is damaged, in its table "{table.name}".'):
                _fill(connection, table, archive, manifest)
        upgrade(connection)
        _queue_again(db)
        db.flush()
        if since and withdrawals.belong_to(db, since):
            return Restored(manifest, since.address, withdrawals.repeat_withdrawals(db, since))
        if replacing:
            raise InputError(
                f"{path} is not a backup of {installation.address_of(replacing)}. "
                "Nothing was restored."
            )
    return Restored(manifest)


def _withdrawals_since(
    manifest: Manifest, settings: Settings, replacing: Settings | None
) -> withdrawals.Withdrawals | None:
    if replacing:
        return withdrawals.read_withdrawals(replacing)
    if source := withdrawals.source_of(manifest.source, settings):
        with suppress(UnavailableError):  # which may be the very reason for the restore
            return withdrawals.read_withdrawals(source)
    return None


@contextmanager
def _reading(complaint: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(f"{complaint} Nothing was restored.") from error


def _clear_unused(connection: sa.Connection, address: str) -> None:
    """Drop the tables of an installation that holds nothing, and refuse any other."""
    revision = installation.revision_of(connection)
    if revision is None:
        return
    tables = installation.tables_at(connection, revision)
    _require_empty(connection, tables, address)  # before any lock, which would stall a live study
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"LOCK TABLE {', '.join(table.name for table in tables)}")
        _require_empty(connection, tables, address)
    for table in reversed(tables):
        table.drop(connection)
    connection.exec_driver_sql("DROP TABLE alembic_version")


def _require_empty(connection: sa.Connection, tables: list[sa.Table], address: str) -> None:
    for table in tables:
        if table.name not in _DISPOSABLE and connection.scalar(sa.select(table.select().exists())):
            raise ConflictError(
                f"{address} already holds {table.name}, and a restore replaces nothing. "
                "Restore into a new --data-dir or an empty database."
            )


def _fill(
    connection: sa.Connection, table: sa.Table, archive: zipfile.ZipFile, manifest: Manifest
) -> None:
    entry, count = manifest.tables[table.name], 0
    if set(entry.columns) != set(table.columns.keys()):
        raise InputError(
            f'The backup\'s table "{table.name}" does not have the columns of revision '
            f"{manifest.revision}. Nothing was restored."
        )
    for batch in read_rows(archive, table, entry.columns):
        try:
            _insert(connection, table, entry.columns, batch)
        except (sa.exc.IntegrityError, sa.exc.DataError) as error:
            cause = str(error.orig).partition("\n")[0]
            raise InputError(
                f"The database refused one of rows {count + 1:,} to {count + len(batch):,} of "
                f'"{table.name}" ({cause}). Nothing was restored.'
            ) from error
        count += len(batch)
    if count != entry.rows:
        raise ValueError(f"{count} rows, not {entry.rows}")
    continue_ids(connection, table.name, entry.last_id)
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"ANALYZE {table.name}")


def _insert(
    connection: sa.Connection, table: sa.Table, columns: list[str], rows: list[list[Any]]
) -> None:
    """Straight to the driver, since SQLAlchemy would take longer over a row than the database."""
    dialect, quoted = connection.dialect, connection.dialect.identifier_preparer.quote
    kinds = (table.c[name].type.dialect_impl(dialect) for name in columns)
    convert(rows, [kind.bind_processor(dialect) for kind in kinds])
    into = f"{quoted(table.name)} ({', '.join(map(quoted, columns))})"
    if dialect.name == "sqlite":
        statement = f"INSERT INTO {into} VALUES ({', '.join('?' * len(columns))})"
        connection.exec_driver_sql(statement, list(map(tuple, rows)))
        return
    driver: Any = connection.connection.driver_connection
    try:
        with driver.cursor() as cursor, cursor.copy(f"COPY {into} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
    except driver.Error as error:
        raise sa.exc.DBAPIError.instance(None, None, error, driver.Error) from error


def _queue_again(db: Session) -> None:
    for job in db.scalars(sa.select(Job).where(Job.status == JobStatus.RUNNING)):
        jobs.requeue(job, "Restored from a backup. It will carry on where it stopped.")
