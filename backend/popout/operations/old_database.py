"""The installation that a restore replaces: finding it, and reading what became of each row.

It is read into a temporary copy, which is migrated, so the models describe it at any revision.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.errors import UnavailableError
from popout.operations import installation, salvage
from popout.operations.installation import in_turn
from popout.settings import Settings, load_settings
from popout.storage.migrate import upgrade
from popout.storage.tables import METADATA
from popout.storage.tables.accounts import Account, AuditEntry
from popout.storage.tables.sessions import StudySession
from popout_stimuli.errors import InputError

_NOT_NEEDED = {
    "images",
    "items",
    "import_chunks",
    "job_files",
    "workers",
    "password_attempts",
    "submissions",
}
_ESSENTIAL = {"accounts", "studies"}


@dataclass(kw_only=True)
class OldDatabase:
    address: str
    db: Session
    """The copy. It has trials only of sessions whose totals differ from the backup's."""
    last_ids: dict[str, int | None]
    """By table. None where it could not be read."""
    unreadable: dict[str, list[range]]
    """By table, the keys that could not be read: see `salvage.copy_rows`."""
    parted_at: datetime | None = None
    """None, unless it lacks some of the backup's past, as when it came from an earlier backup."""

    def same_as(self, row: Any) -> Any:
        return counterpart(self.db, row)

    def could_read(self, table: str, key: int) -> bool:
        return not any(key in keys for keys in self.unreadable.get(table, ()))

    def is_gone(self, row: Any, *, or_unreadable: bool = False) -> bool:
        """Whether it once had this restored row, and no longer has."""
        if not self.could_read(row.__tablename__, row.id):
            return or_unreadable
        last_id = self.last_ids[row.__tablename__]
        return (
            self.db.get(type(row), row.id) is None
            and (last_id is None or row.id <= last_id)
            and (self.parted_at is None or row.created_at <= self.parted_at)
        )


def counterpart(db: Session, row: Any) -> Any:
    """The same row in another database, or None. Two histories can have given an id twice."""
    other = db.get(type(row), row.id)
    made = "started_at" if isinstance(row, StudySession) else "created_at"
    return other if other and getattr(other, made) == getattr(row, made) else None


@contextmanager
def read(settings: Settings, restored: Session) -> Iterator[OldDatabase]:
    """`restored` holds the backup, and nothing else yet."""
    with salvage.sqlite_at("") as copy, Session(copy) as db:
        old = OldDatabase(
            address=installation.address_of(settings), db=db, last_ids={}, unreadable={}
        )
        with salvage.read_only(settings) as source:
            _copy(source, copy, old, restored)
        try:
            upgrade(copy)
        except sa.exc.NoResultFound as error:
            raise UnavailableError(f"{old.address} is too damaged to be migrated.") from error
        old.parted_at = _when_histories_parted(restored, old)
        yield old


def _copy(source: sa.Connection, copy: sa.Connection, old: OldDatabase, restored: Session) -> None:
    revision = installation.revision_of(source)
    if revision is None:
        raise UnavailableError(f"{old.address} holds no installation.")
    upgrade(copy, revision)
    old.last_ids = dict.fromkeys(METADATA.tables, 0)  # of the tables that its revision lacks
    for table in installation.tables_at(copy, revision):
        old.last_ids[table.name] = salvage.last_id(source, table)
        if table.name in _NOT_NEEDED:
            continue
        keys = _sessions_to_read(copy, restored) if table.name == "trials" else [salvage.EVERY_KEY]
        if unreadable := salvage.copy_rows(source, copy, table, keys):
            if table.name in _ESSENTIAL:
                raise UnavailableError(f"The {table.name} of {old.address} cannot be read.")
            old.unreadable[table.name] = unreadable


def _sessions_to_read(copy: sa.Connection, restored: Session) -> Iterator[range]:
    """Every trial changes its session's totals, so the backup has all the others' trials."""
    totals = sa.select(StudySession.started_at, StudySession.tally)
    for key in copy.scalars(sa.select(StudySession.id)):
        own = totals.where(StudySession.id == key)
        if copy.execute(own).first() != restored.execute(own).first():
            yield range(key, key + 1)


def is_same_installation(db: Session, old: OldDatabase) -> bool:
    """An installation shares its first account with its backups alone."""
    first = db.scalar(sa.select(Account).order_by(Account.id).limit(1))
    return first is None or old.same_as(first) is not None


def _when_histories_parted(db: Session, old: OldDatabase) -> datetime | None:
    """The time of the last entry that the two audit logs share, if the backup's goes on."""
    shared: datetime | None = None
    for entry in in_turn(db, AuditEntry):
        if old.could_read("audit_entries", entry.id) and not old.same_as(entry):
            first: datetime = entry.created_at
            return shared or first
        shared = entry.created_at
    return None


def named(place: str) -> Settings:
    """The installation in this data folder or SQLite file, or at this URL."""
    if "://" in place:
        try:
            return load_settings(database_url=place)
        except InputError:
            raise InputError(
                "--replacing should be a data folder, or look like "
                "postgresql://user:password@host/database."
            ) from None
    path = Path(place).resolve()
    file = path if path.is_file() else path / "popout.db"
    if not file.is_file():
        raise InputError(f"--replacing: there is no database at {file}.")
    return load_settings(
        database_url=sa.URL.create("sqlite", database=str(file)).render_as_string()
    )


def source_of(address: str | None, target: Settings) -> Settings | None:
    """The installation that a backup came from, if it is on this machine or the target's server.

    A backup may be someone else's, so no other host that it names is called.
    """
    if address is None or address == installation.address_of(target):
        return None
    if "://" not in address:
        return named(address) if Path(address).is_file() else None
    beside = target.database.set(database=address.rpartition("/")[2])
    found = load_settings(database_url=beside.render_as_string(hide_password=False))
    return found if installation.address_of(found) == address else None
