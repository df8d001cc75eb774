"""Users' own distances and features, kept with a stimulus set."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "model_tables",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("stimulus_set_id", sa.Integer(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("file_name", sa.Text(), nullable=False),
        sa.Column("digest", sa.Text(), nullable=False),
        sa.Column("item_count", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["stimulus_set_id"],
            ["stimulus_sets.id"],
            name="fk_model_tables_stimulus_set_id",
            ondelete="CASCADE",
        ),
        sa.PrimaryKeyConstraint("id", name="pk_model_tables"),
        sa.UniqueConstraint(
            "stimulus_set_id", "model", name="uq_model_tables_stimulus_set_id_model"
        ),
        sqlite_autoincrement=True,
    )
