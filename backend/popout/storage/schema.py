"""Popout's whole schema: the `tables` module of every domain."""

import sqlalchemy as sa

from popout.domains import domain_modules
from popout.storage.base import Base


def load_metadata() -> sa.MetaData:
    domain_modules("tables")
    return Base.metadata


def is_ours(name: str | None, kind: str, _: object) -> bool:
    """Alembic's filter. The job queue keeps tables of its own in the same database."""
    return kind != "table" or name in Base.metadata.tables
