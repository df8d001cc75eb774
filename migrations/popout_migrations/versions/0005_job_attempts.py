"""Jobs lose their claims, and record their attempt and whose rows they read."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.drop_column("jobs", "claim")
    op.add_column("jobs", sa.Column("attempt", sa.Integer(), nullable=False, server_default="1"))
    op.add_column("jobs", sa.Column("sources", sa.JSON(), nullable=True))
    # Nothing says whose rows an unfinished job's steps hold, so it does them again.
    op.execute("DELETE FROM job_files WHERE role = 'step'")
