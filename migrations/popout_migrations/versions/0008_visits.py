"""A session can take several visits. Those so far have one."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    for column in (
        sa.Column("visit_starts", sa.JSON()),
        sa.Column("visits_done", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("next_visit_at", sa.DateTime(timezone=True)),
    ):
        op.add_column("sessions", column)
    op.execute("UPDATE sessions SET visit_starts = '[]'")
