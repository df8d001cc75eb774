"""Members who are only invited, and sets that keep the pixels that participants saw."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column(
        "stimulus_sets",
        sa.Column("raw_values", sa.Boolean(), nullable=False, server_default=sa.true()),
    )
    op.create_table(
        "member_invitations",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("email", sa.Text(), nullable=False),
        sa.Column("role", sa.String(32), nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_member_invitations"),
        sa.ForeignKeyConstraint(
            ["study_id"], ["studies.id"], name="fk_member_invitations_study_id", ondelete="CASCADE"
        ),
        sa.UniqueConstraint("email", "study_id", name="uq_member_invitations_email_study_id"),
        sqlite_autoincrement=True,
    )
