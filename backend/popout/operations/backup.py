"""Copying an installation into a file, as it was at one instant."""

import os
import tempfile
import zipfile
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import sqlalchemy as sa

from popout.errors import UnavailableError
from popout.operations import installation
from popout.operations.archive import MANIFEST, Manifest, TableEntry, write_rows
from popout.settings import Settings
from popout.storage.base import now
from popout_stimuli.errors import InputError

Progress = Callable[[float, str], None]


def back_up(settings: Settings, path: Path, progress: Progress = lambda *_: None) -> Manifest:
    """Write a backup that only its owner can read. It gets its name once it is whole and on disk.

    Nobody who is writing has to wait for it.
    """
    if path.exists():
        raise InputError(f"{path} exists, and a backup replaces nothing. Choose another name.")
    if not path.parent.is_dir():
        raise InputError(f"There is no folder {path.parent}.")
    address = installation.address_of(settings)
    with installation.connected(settings) as storage, storage.snapshot() as db:
        revision = installation.revision_of(db.connection())
        if revision is None:
            raise UnavailableError(f"{address} holds no installation.")
        descriptor, partial = tempfile.mkstemp(".partial", f"{path.name}.", path.parent)
        try:
            with os.fdopen(descriptor, "wb") as file:
                with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                    manifest = _write(db.connection(), revision, address, archive, progress)
                file.flush()
                os.fsync(file.fileno())
            Path(partial).rename(path)
        finally:
            Path(partial).unlink(missing_ok=True)
    return manifest


def _write(
    connection: sa.Connection,
    revision: str,
    address: str,
    archive: zipfile.ZipFile,
    progress: Progress,
) -> Manifest:
    began, entries = now(), {}
    tables = installation.tables_at(connection, revision)
    for done, table in enumerate(tables):
        progress(done / len(tables), f"Copying {table.name}")
        holds_files = any(isinstance(column.type, sa.LargeBinary) for column in table.columns)
        query = sa.select(table).execution_options(yield_per=1 if holds_files else 200)
        with connection.execute(query) as rows:
            count = write_rows(archive, table, rows.partitions())
        entries[table.name] = TableEntry(
            columns=table.columns.keys(),
            rows=count,
            last_id=installation.last_id(connection, table),
        )
    manifest = Manifest(
        format="popout-backup-1",
        revision=revision,
        popout_version=version("popout"),
        created_at=began,
        source=address,
        tables=entries,
    )
    archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
    return manifest
