"""Filling an empty database from a backup, in one transaction."""

import zipfile
import zlib
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts import audit
from popout.errors import ConflictError, UnavailableError
from popout.jobs import service as jobs
from popout.operations import (
    carrying,
    decisions,
    installation,
    numbering,
    old_database,
    precautions,
)
from popout.operations.archive import MANIFEST, Manifest, convert, read_rows
from popout.operations.backup import Progress
from popout.operations.carrying import LeftBehind, Work
from popout.operations.installation import in_turn
from popout.operations.old_database import OldDatabase
from popout.settings import Settings
from popout.storage import write_ahead_log
from popout.storage.migrate import changing_schema, continue_ids, upgrade
from popout.storage.tables.jobs import Job, JobStatus
from popout.storage.tables.studies import Study
from popout_stimuli.errors import InputError

# A server that has started, but that nobody has used, has rows in these.
_DISPOSABLE = frozenset({"workers", "invitations", "password_attempts", "submissions"})
_NEEDS_OLD = (
    "Nothing was restored. Name the old database with --replacing, so that later trials are kept "
    "and later withdrawals repeated. If it is lost, --without-old-database does without both."
)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError)


@dataclass(frozen=True)
class Restored:
    manifest: Manifest
    replaced: str | None
    """The old database, if there was one."""
    changes: Counter[str]
    """What was taken away from the backup's rows, such as 2 "withdrawals"."""
    carried: Work
    left_behind: list[LeftBehind]
    unreadable: list[str]
    """The old database's tables that could not be read whole."""


def restore(
    settings: Settings,
    path: Path,
    progress: Progress = lambda *_: None,
    replacing: Settings | None = None,
    *,
    without_old_database: bool = False,
    bring_back: Collection[int] = (),
) -> Restored:
    """Load the rows into the schema that they came from, and then migrate them to today's.

    What happened later is taken from `replacing`, which by default is the backup's source.
    """
    if without_old_database and (replacing or bring_back):
        raise InputError("--without-old-database goes with neither --replacing nor --bring-back.")
    with _reading(f"{path} is cut short, or is not a backup that this Popout can read."):
        archive = zipfile.ZipFile(path)
        manifest = Manifest.model_validate_json(archive.read(MANIFEST))
    installation.require_known(manifest.revision, "The backup")
    with (
        archive,
        installation.connected(settings, create=True) as storage,
        changing_schema(storage) as connection,
        Session(connection, join_transaction_mode="rollback_only", expire_on_commit=False) as db,
    ):
        _clear_unused(connection, installation.address_of(settings))
        source = None if without_old_database else _source(manifest, settings, replacing)
        _load(connection, path, archive, manifest, progress)
        if unknown := set(bring_back) - set(db.scalars(sa.select(Study.id))):
            raise InputError(f"--bring-back: the backup has no study {min(unknown)}.")
        if source is None:
            restored = _shut(db, manifest)
        else:
            progress(1, "Reading the old database")
            with _old(source, db, path) as old:
                restored = _catch_up(db, manifest, old, bring_back)
        if restored.changes or restored.carried or restored.left_behind:
            carried = {f"{what} carried over": count for what, count in restored.carried.items()}
            audit.record(db, None, "backup.restore", **restored.changes, **carried)
        _queue_again(db)
        db.flush()
    if storage.is_sqlite:
        write_ahead_log.clear(Path(installation.address_of(settings)))
    return restored


def _catch_up(
    db: Session, manifest: Manifest, old: OldDatabase, bring_back: Collection[int]
) -> Restored:
    numbering.continue_after(db, old.last_ids, manifest.created_at)
    carrying.carry_log(db, old)  # first, since the decisions add to it
    changes = decisions.repeat(db, old, bring_back)
    carried, left_behind = carrying.carry_sessions(db, old)
    incomplete = {left.study_id for left in left_behind if left.needs_pause}
    unknown = "sessions" in old.unreadable or "recruits" in old.unreadable
    changes += precautions.pause(db, sa.true() if unknown else Study.id.in_(incomplete))
    for study in in_turn(db, Study):
        if carrying.may_lack_sessions(db, old, study):
            numbering.change_suffix(db, study)
    return Restored(manifest, old.address, changes, carried, left_behind, sorted(old.unreadable))


def _shut(db: Session, manifest: Manifest) -> Restored:
    """Nothing says what happened after the backup."""
    numbering.continue_after(db, {}, manifest.created_at)
    for study in in_turn(db, Study):
        numbering.change_suffix(db, study)
    changes = precautions.end_all_access(db) + precautions.pause(db, sa.true())
    return Restored(manifest, None, changes, Work(), [], [])


def _source(manifest: Manifest, target: Settings, replacing: Settings | None) -> Settings:
    source = replacing or old_database.source_of(manifest.source, target)
    if source is None:
        raise InputError(f"The old database is not where the backup was made. {_NEEDS_OLD}")
    if installation.address_of(source) == installation.address_of(target):
        raise InputError(f"--replacing names the database that is being filled. {_NEEDS_OLD}")
    return source


@contextmanager
def _old(source: Settings, db: Session, path: Path) -> Iterator[OldDatabase]:
    with ExitStack() as stack:
        try:
            old = stack.enter_context(old_database.read(source, db))
        except UnavailableError as error:
            raise InputError(f"{str(error).rstrip('.')}. {_NEEDS_OLD}") from error
        if not old_database.is_same_installation(db, old):
            raise InputError(f"{path} is not a backup of {old.address}. {_NEEDS_OLD}")
        yield old


def _load(
    connection: sa.Connection,
    path: Path,
    archive: zipfile.ZipFile,
    manifest: Manifest,
    progress: Progress,
) -> None:
    upgrade(connection, manifest.revision)
    tables = installation.tables_at(connection, manifest.revision)
    for done, table in enumerate(tables):
        progress(done / len(tables), f"Restoring {table.name}")
        with _reading(f'{path} is damaged, in its table "{table.name}".'):
            _fill(connection, table, archive, manifest)
    upgrade(connection)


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
