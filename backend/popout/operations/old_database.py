"""The installation that a restore replaces: finding it, and reading what became of each row."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from popout.errors import UnavailableError
from popout.operations import installation
from popout.settings import Settings, load_settings
from popout_stimuli.errors import InputError

_COLUMNS = {
    "accounts": "id created_at email is_active is_admin password_hash",
    "audit_entries": "id created_at action study_id details",
    "credentials": "id created_at",
    "invitations": "id created_at",
    "stimulus_sets": "id created_at",
    "studies": "id created_at status recruiting",
    "members": "study_id account_id role",
    "member_invitations": "id study_id email role",
    "link_keys": "id created_at revoked_at",
    "sessions": "id started_at study_id participant excluded_reason",
    "imports": "id created_at state",
    "jobs": "id created_at status",
}
"""What a decision can change. A table or column that an older revision lacks counts as empty."""

Row = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class OldDatabase:
    address: str
    rows: dict[str, dict[int, Row]]
    """By table, and then by id."""
    last_ids: dict[str, int]

    def same_as(self, table: str, row_id: int, made_at: datetime) -> Row | None:
        """After an earlier restore, an id can have gone to another row, made at another time."""
        row = self.rows[table].get(row_id)
        return row if row and made_at == row.get("created_at", row.get("started_at")) else None


def read(settings: Settings) -> OldDatabase:
    """At whatever revision it is, and without changing it."""
    address = installation.address_of(settings)
    rows: dict[str, dict[int, Row]] = {name: {} for name in _COLUMNS}
    last_ids = {}
    with installation.connected(settings) as storage, storage.snapshot() as db:
        connection = db.connection()
        revision = installation.revision_of(connection)
        if revision is None:
            raise UnavailableError(f"{address} holds no installation.")
        for table in installation.tables_at(connection, revision):
            if table.name in _COLUMNS:
                columns = [table.c[n] for n in _COLUMNS[table.name].split() if n in table.c]
                found = map(dict, connection.execute(sa.select(*columns)).mappings())
                rows[table.name] = {row.get("id", at): row for at, row in enumerate(found)}
                last_ids[table.name] = installation.last_id(connection, table)
    return OldDatabase(address=address, rows=rows, last_ids=last_ids)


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
