"""Whether the database could save a trial now."""

import os

import sqlalchemy as sa

from popout.errors import UnavailableError
from popout.storage.database import Storage
from popout.storage.migrate import is_current
from popout.storage.tables.stimulus_sets import StoredImage

_PROBE_BYTES = 2**17  # more than a save needs, or this would fit where that had failed


def require_ready(storage: Storage) -> None:
    """Only a write shows a full disk or a read-only database. This one leaves nothing behind."""
    if not is_current(storage):
        raise UnavailableError("The database is not at the revision that this process expects.")
    content = os.urandom(_PROBE_BYTES)
    with storage.transaction() as db:
        if storage.is_sqlite:
            db.execute(sa.insert(StoredImage).values(digest="probe", content=content))
            db.execute(sa.delete(StoredImage).filter_by(digest="probe"))
        else:
            # One of our tables might have free pages of its own. A new one needs room on the disk.
            db.execute(sa.text("CREATE TEMPORARY TABLE probe (content bytea) ON COMMIT DROP"))
            db.execute(sa.text("INSERT INTO probe VALUES (:content)"), {"content": content})
