from datetime import datetime
from enum import StrEnum

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from popout.storage.base import NEVER_REUSE_IDS, Base, Created, Key
from popout.storage.tables.accounts import Account
from popout.storage.tables.sessions import Flag, SessionKey


class Recruit(Base):
    """Who a session's participant is to the recruiter. No trial, analysis or analyst sees it."""

    __tablename__ = "recruits"
    __table_args__ = (UniqueConstraint("study_id", "person"),)

    session_id: Mapped[SessionKey]
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"))
    entry: Mapped[str]
    person: Mapped[str]
    """A digest of their ID. It outlasts a withdrawal, so that they cannot start again."""
    proofs: Mapped[list[str]]
    """Digests of secrets with which the same person can pick their session up."""
    recruiter_id: Mapped[str | None]
    details: Mapped[dict[str, str]]
    """Prolific's STUDY_ID and SESSION_ID."""


class Purpose(StrEnum):
    SINGLE_USE = "single_use"
    PREVIEW = "preview"
    RESUME = "resume"


class LinkKey(Base):
    """The secret in a personal link. Its first use ties it to one session for good."""

    __tablename__ = "link_keys"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Key]
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), index=True)
    digest: Mapped[str] = mapped_column(unique=True)
    purpose: Mapped[Purpose]
    session_id: Mapped[int | None] = mapped_column(
        ForeignKey("sessions.id", ondelete="CASCADE"), index=True
    )
    created_at: Mapped[Created]
    maker_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    """None for a preview that was made before links recorded their makers."""
    by_owner: Mapped[Flag]
    """Whether its maker was an owner at the time."""
    revoked_at: Mapped[datetime | None]

    maker: Mapped[Account | None] = relationship()


class FormerConsent(Base):
    """The first text that a version of a study's consent form had, once the form has changed."""

    __tablename__ = "former_consents"

    study_id: Mapped[int] = mapped_column(
        ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True
    )
    version: Mapped[str] = mapped_column(primary_key=True)
    text: Mapped[str]
