from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column, relationship

from popout.storage.base import NEVER_REUSE_IDS, Base, Created, Key


class Account(Base):
    __tablename__ = "accounts"

    id: Mapped[Key]
    email: Mapped[str] = mapped_column(unique=True)
    name: Mapped[str]
    password_hash: Mapped[str | None]
    """None for the account that the command line acts as, which cannot sign in."""
    is_admin: Mapped[bool] = mapped_column(default=False)
    is_active: Mapped[bool] = mapped_column(default=True)
    created_at: Mapped[Created]


class CredentialKind(StrEnum):
    SIGN_IN = "sign_in"
    API_TOKEN = "api_token"
    PASSWORD_RESET = "password_reset"


class Credential(Base):
    """A secret that stands for an account. Only its hash is kept."""

    __tablename__ = "credentials"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Key]
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), index=True)
    kind: Mapped[CredentialKind]
    name: Mapped[str]
    secret_hash: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Created]
    expires_at: Mapped[datetime | None]

    account: Mapped[Account] = relationship(lazy="joined")


class Invitation(Base):
    """A one-time right to create an account."""

    __tablename__ = "invitations"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Key]
    email: Mapped[str | None]
    """None for the first administrator, who chooses it."""
    is_admin: Mapped[bool]
    secret_hash: Mapped[str] = mapped_column(unique=True)
    created_at: Mapped[Created]
    expires_at: Mapped[datetime]


class PasswordAttempt(Base):
    """A recent try at a password that has not succeeded. Both keys are hashes."""

    __tablename__ = "password_attempts"

    id: Mapped[Key]
    email_key: Mapped[str] = mapped_column(index=True)
    address_key: Mapped[str] = mapped_column(index=True)
    created_at: Mapped[Created]


class AuditEntry(Base):
    __tablename__ = "audit_entries"

    id: Mapped[Key]
    created_at: Mapped[Created]
    account_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    action: Mapped[str]
    study_id: Mapped[int | None] = mapped_column(index=True)
    """Not a foreign key: the entry outlives its study."""
    details: Mapped[dict[str, Any]]

    account: Mapped[Account | None] = relationship(lazy="joined")
