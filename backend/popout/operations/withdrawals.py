"""Carrying withdrawals over from the installation that a restore replaces.

A backup still holds the trials of everyone who withdrew after it was made.
"""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.operations import installation
from popout.settings import Settings, load_settings
from popout.storage.tables.accounts import AuditEntry
from popout.storage.tables.sessions import SessionStatus, StudySession
from popout_stimuli.errors import InputError

_FOUNDED = sa.select(AuditEntry.created_at).order_by(AuditEntry.id).limit(1)
_SESSIONS = sa.select(
    StudySession.id, StudySession.study_id, StudySession.participant, StudySession.started_at
)


@dataclass(frozen=True, kw_only=True)
class Withdrawals:
    address: str
    founded_at: datetime | None
    """The time of the first audit entry, which an installation shares with its backups alone."""
    started_at: dict[tuple[int | None, str], datetime | None]
    """Each one's start, by study and participant. None if their study has since been deleted."""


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


def read_withdrawals(settings: Settings) -> Withdrawals:
    """From the audit log, which outlives the study that a restore may be meant to bring back."""
    with installation.connected(settings) as storage, storage.snapshot() as db:
        entries = sa.select(AuditEntry.study_id, AuditEntry.details)
        logged = db.execute(entries.where(AuditEntry.action == "session.withdraw")).all()
        started = {(row.study_id, row.participant): row.started_at for row in db.execute(_SESSIONS)}
        people = [(study_id, details["participant"]) for study_id, details in logged]
        return Withdrawals(
            address=installation.address_of(settings),
            founded_at=db.scalar(_FOUNDED),
            started_at={person: started.get(person) for person in people},
        )


def belong_to(db: Session, withdrawals: Withdrawals) -> bool:
    return db.scalar(_FOUNDED) in (None, withdrawals.founded_at)


def repeat_withdrawals(db: Session, withdrawals: Withdrawals) -> int:
    """Erase those whom the restore brought back, and say how many they were."""
    # After an earlier restore, a name can have gone to someone else, who started at another time.
    returned = [
        row.id
        for row in db.execute(_SESSIONS.where(StudySession.status != SessionStatus.WITHDRAWN))
        if withdrawals.started_at.get((row.study_id, row.participant), False)
        in (None, row.started_at)
    ]
    if returned:
        from popout.erasure import withdraw  # it loads every analysis, which is slow

        for session_id in returned:
            withdraw(db, session_id)
        db.flush()
    return len(returned)
