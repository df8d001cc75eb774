import secrets
from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from popout.storage.base import NEVER_REUSE_IDS, Base, Created, Key
from popout.storage.tables.accounts import Account
from popout.storage.tables.stimulus_sets import StoredSet


class Status(StrEnum):
    DRAFT = "draft"
    OPEN = "open"
    PAUSED = "paused"
    CLOSED = "closed"
    ARCHIVED = "archived"


class Role(StrEnum):
    """In rising order of rights."""

    ANALYST = "analyst"
    EDITOR = "editor"
    OWNER = "owner"

    def includes(self, other: Role | str) -> bool:
        return list(Role).index(self) >= list(Role).index(Role(other))


class Study(Base):
    __tablename__ = "studies"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Key]
    name: Mapped[str]
    description: Mapped[str] = mapped_column(default="")
    paradigm: Mapped[str]
    status: Mapped[Status] = mapped_column(default=Status.DRAFT)
    stimulus_set_id: Mapped[int | None] = mapped_column(ForeignKey("stimulus_sets.id"), index=True)
    """None for a study that holds only imported trials."""
    settings: Mapped[dict[str, Any]]
    """The paradigm's settings: all that defines the data."""
    seed: Mapped[int] = mapped_column(default=lambda: secrets.randbelow(2**31))
    """With the settings, it fixes the design and every session's plan."""
    recruiting: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """How participants arrive and leave, which may change while the study runs."""
    code: Mapped[str] = mapped_column(unique=True, default=lambda: secrets.token_hex(8))
    """The unguessable part of the participants' link."""
    created_at: Mapped[Created]

    stimulus_set: Mapped[StoredSet | None] = relationship()


class Member(Base):
    __tablename__ = "members"

    study_id: Mapped[int] = mapped_column(
        ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True
    )
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), primary_key=True, index=True)
    role: Mapped[Role]

    account: Mapped[Account] = relationship(lazy="joined")


class MemberInvitation(Base):
    """A role for whoever has, or comes to have, an email. It ends when they open the study."""

    __tablename__ = "member_invitations"
    __table_args__ = (UniqueConstraint("email", "study_id"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"))
    email: Mapped[str]
    role: Mapped[Role]
