"""Filling an empty database from a backup, in one transaction."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlalchemy as sa
from alembic import command
from sqlalchemy.orm import Session

from popout.errors import ConflictError
from popout.jobs import service as jobs
from popout.jobs.tables import Job, JobStatus
from popout.operations import installation
from popout.operations.archive import MANIFEST, Manifest, read_rows
from popout.operations.backup import Progress
from popout.settings import Settings
from popout.storage.database import begin_writing
from popout.storage.migrate import alembic_config
from popout.storage.schema import load_metadata
from popout_stimuli.errors import InputError

# A server that has started, but that nobody has used, has rows in these.
_DISPOSABLE = frozenset({"workers", "invitations", "password_attempts"})
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError)


def restore(settings: Settings, path: Path, progress: Progress = lambda *_: None) -> Manifest:
    """Load the rows into the schema that they came from, and then migrate them to today's."""
    load_metadata()
    with _reading(f"{path} is cut short, or is not a backup that this Popout can read."):
        archive = zipfile.ZipFile(path)
        manifest = Manifest.model_validate_json(archive.read(MANIFEST))
    installation.require_known(manifest.revision, "The backup")
    with (
        archive,
        installation.connected(settings, create=True) as storage,
        storage.transaction() as db,
    ):
        connection = db.connection()
        begin_writing(connection)
        _clear_unused(connection, installation.address_of(settings))
        command.upgrade(alembic_config(connection), manifest.revision)
        tables = installation.tables_at(connection, manifest.revision)
        for done, table in enumerate(tables):
            progress(done / len(tables), f"Restoring {table.name}")
            with _reading(f'{path} is damaged, in its table "{table.name}".'):
                _fill(connection, table, archive, manifest)
        command.upgrade(alembic_config(connection), "head")
        _queue_again(db)
    return manifest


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
            connection.execute(sa.insert(table), batch)
        except (sa.exc.IntegrityError, sa.exc.DataError) as error:
            cause = str(error.orig).partition("\n")[0]
            raise InputError(
                f"The database refused one of rows {count + 1:,} to {count + len(batch):,} of "
                f'"{table.name}" ({cause}). Nothing was restored.'
            ) from error
        count += len(batch)
    if count != entry.rows:
        raise ValueError(f"{count} rows, not {entry.rows}")
    installation.continue_ids(connection, table, entry.last_id)
    if connection.dialect.name == "postgresql":
        connection.exec_driver_sql(f"ANALYZE {table.name}")


def _queue_again(db: Session) -> None:
    for job in db.scalars(sa.select(Job).where(Job.status == JobStatus.RUNNING)):
        jobs.requeue(job, "Restored from a backup. It will carry on where it stopped.")
