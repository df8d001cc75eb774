"""Places, outcomes, the makers of links, and which tokens may withdraw."""

import hashlib
from datetime import UTC, datetime, timedelta

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    _add_columns()
    op.execute("UPDATE sessions SET outcome = status WHERE status != 'active'")
    op.execute("UPDATE sessions SET trials_erased = true WHERE status = 'withdrawn'")
    # A session's only token is that of the browser that began it. Of several, nobody can tell.
    op.execute("""
        UPDATE session_tokens SET is_own = true WHERE session_id IN
            (SELECT session_id FROM session_tokens GROUP BY session_id HAVING count(*) = 1)
    """)
    _give_places()
    _keep_client_keys()
    _name_makers()
    _forget_reasons()


def _add_columns() -> None:
    def flag(name: str) -> sa.Column[bool]:
        return sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false())

    op.add_column("sessions", flag("has_place"))
    op.add_column("sessions", flag("trials_erased"))
    op.add_column("sessions", sa.Column("outcome", sa.String(32)))
    op.add_column("sessions", sa.Column("source", sa.Integer()))
    op.add_column("session_records", sa.Column("client_key", sa.Text()))
    with op.batch_alter_table("link_keys", table_kwargs={"sqlite_autoincrement": True}) as links:
        links.add_column(sa.Column("maker_id", sa.Integer()))
        links.add_column(sa.Column("revoked_at", sa.DateTime(timezone=True)))
        links.create_foreign_key("fk_link_keys_maker_id", "accounts", ["maker_id"], ["id"])
    with op.batch_alter_table("session_tokens") as tokens:
        tokens.add_column(flag("is_own"))
        tokens.add_column(sa.Column("link_id", sa.Integer()))
        tokens.create_foreign_key(
            "fk_session_tokens_link_id", "link_keys", ["link_id"], ["id"], ondelete="CASCADE"
        )
    op.create_index("ix_session_tokens_link_id", "session_tokens", ["link_id"])
    op.create_table(
        "former_consents",
        sa.Column("study_id", sa.Integer(), nullable=False),
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(
            ["study_id"], ["studies.id"], name="fk_former_consents_study_id", ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("study_id", "version", name="pk_former_consents"),
    )


def _give_places() -> None:
    """To those who had one: the finished, and those who have not been silent for too long."""
    db = op.get_bind()
    give = sa.text("""
        UPDATE sessions SET has_place = true WHERE study_id = :study AND excluded_reason IS NULL
            AND (status = 'complete' OR (status = 'active' AND last_seen_at > :since))
    """).bindparams(sa.bindparam("since", type_=sa.DateTime(timezone=True)))
    studies = sa.text("SELECT id, recruiting FROM studies").columns(recruiting=sa.JSON)
    for study, recruiting in db.execute(studies).all():
        silence = timedelta(minutes=recruiting.get("abandon_after_min", 30))
        db.execute(give, {"study": study, "since": datetime.now(UTC) - silence})


def _keep_client_keys() -> None:
    """A recruit's proofs are the browser's key and Prolific's SESSION_ID, which editors read."""
    db = op.get_bind()
    recruits = sa.text("""
        SELECT session_id, proofs, details FROM recruits JOIN sessions ON id = session_id
        WHERE status != 'withdrawn'
    """).columns(proofs=sa.JSON, details=sa.JSON)
    keep = sa.text("UPDATE session_records SET client_key = :key WHERE session_id = :session")
    for session, proofs, details in db.execute(recruits).all():
        readable = hashlib.sha256(details.get("SESSION_ID", "").encode()).hexdigest()
        if proofs and proofs[0] != readable:
            db.execute(keep, {"key": proofs[0], "session": session})


def _name_makers() -> None:
    """The audit log noted each batch of links, but for previews, as soon as it was made."""
    db = op.get_bind()
    entries = sa.text("""
        SELECT id, study_id, account_id, details FROM audit_entries
        WHERE action = 'links.create' ORDER BY created_at
    """).columns(details=sa.JSON)
    name = sa.text("""
        UPDATE link_keys SET maker_id = :maker
        WHERE study_id = :study AND purpose = :purpose AND maker_id IS NULL
            AND created_at <= (SELECT created_at FROM audit_entries WHERE id = :entry)
    """)
    for entry, study, maker, details in db.execute(entries).all():
        db.execute(
            name, {"maker": maker, "study": study, "purpose": details["purpose"], "entry": entry}
        )


def _forget_reasons() -> None:
    """Why someone was excluded, if they have since withdrawn or their study was deleted."""
    db = op.get_bind()
    log = sa.table(
        "audit_entries",
        *map(sa.column, ("id", "action", "study_id")),
        sa.column("details", sa.JSON),
    )
    present = "SELECT study_id, participant FROM sessions WHERE status != 'withdrawn'"
    kept = set(map(tuple, db.execute(sa.text(present))))
    exclusions = log.select().where(log.c.action.in_(["session.exclude", "session.include"]))
    for entry, _, study, details in db.execute(exclusions).all():
        if (study, details["participant"]) not in kept:
            rest = {"participant": details["participant"]}
            db.execute(log.update().where(log.c.id == entry).values(details=rest))
