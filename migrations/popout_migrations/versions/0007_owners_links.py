"""Which links an owner made."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column(
        "link_keys", sa.Column("by_owner", sa.Boolean(), nullable=False, server_default=sa.false())
    )
