"""Keeping a restored database from giving out an id or a participant's name a second time."""

import secrets
from collections.abc import Mapping
from datetime import datetime

from sqlalchemy.orm import Session

from popout.accounts import audit
from popout.operations import installation
from popout.storage.base import now
from popout.storage.migrate import continue_ids
from popout.storage.tables import METADATA
from popout.storage.tables.studies import Study

SKIPPED_IDS = 100_000


def continue_after(db: Session, last_ids: Mapping[str, int | None], backed_up: datetime) -> None:
    """Go on from the old database's last ids, or from far beyond where they are unknown.

    One more is skipped for each second of the backup's age, so that a second restore of it starts
    beyond the first.
    """
    skipped = SKIPPED_IDS + max(0, int((now() - backed_up).total_seconds()))
    for table in filter(installation.is_numbered, METADATA.sorted_tables):
        own, old = installation.last_id(db.connection(), table), last_ids.get(table.name)
        continue_ids(db.connection(), table.name, own + skipped if old is None else max(own, old))


def change_suffix(db: Session, study: Study) -> None:
    """Newcomers' names end differently from now on: see `popout.sessions.starting`."""
    audit.record(db, None, "restore.names", study.id, suffix=secrets.token_hex(3))
