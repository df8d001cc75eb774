"""Alembic's entry point: for `popout.storage.migrate`, and for `alembic revision` by hand."""

from typing import Any, Literal

import sqlalchemy as sa
from alembic import context

from popout.settings import load_settings
from popout.storage.base import UtcDateTime
from popout.storage.database import Storage
from popout.storage.migrate import changing_schema
from popout.storage.tables import METADATA, is_ours


def render_plain_type(kind: str, value: Any, _: object) -> str | Literal[False]:
    """A migration must not import Popout's own types, which may change after it is written."""
    if kind == "type" and isinstance(value, UtcDateTime):
        return "sa.DateTime(timezone=True)"
    return False


def run(connection: sa.Connection) -> None:
    context.configure(
        connection=connection,
        target_metadata=METADATA,
        include_name=is_ours,
        render_item=render_plain_type,
    )
    with context.begin_transaction():
        context.run_migrations()


if given := context.config.attributes.get("connection"):
    run(given)
else:
    with changing_schema(Storage(load_settings().database)) as own:
        run(own)
