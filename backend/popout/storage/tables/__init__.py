"""Every table. Importing any of them brings the rest, to which its foreign keys lead."""

from popout.storage.base import Base
from popout.storage.tables import (
    accounts,
    imports,
    jobs,
    recruiting,
    sessions,
    stimulus_sets,
    studies,
    submissions,
    trials,
)

__all__ = [
    "METADATA",
    "accounts",
    "imports",
    "is_ours",
    "jobs",
    "recruiting",
    "sessions",
    "stimulus_sets",
    "studies",
    "submissions",
    "trials",
]

METADATA = Base.metadata


def is_ours(name: str | None, kind: str, _: object) -> bool:
    """Alembic's filter. The job queue keeps tables of its own in the same database."""
    return kind != "table" or name in METADATA.tables
