from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any

from sqlalchemy import JSON, ForeignKey, UniqueConstraint, false
from sqlalchemy.orm import Mapped, mapped_column

from popout.storage.base import NEVER_REUSE_IDS, Base, Created, Key

SessionKey = Annotated[
    int, mapped_column(ForeignKey("sessions.id", ondelete="CASCADE"), primary_key=True)
]
Flag = Annotated[bool, mapped_column(default=False, server_default=false())]


class Kind(StrEnum):
    REAL = "real"
    PREVIEW = "preview"
    SIMULATED = "simulated"


class SessionStatus(StrEnum):
    ACTIVE = "active"
    COMPLETE = "complete"
    SCREENED_OUT = "screened_out"
    UNSUITABLE = "unsuitable"
    """They left because the pictures did not fit their screen."""
    WITHDRAWN = "withdrawn"


class StudySession(Base):
    """One participant in one study. Whoever changes its trials locks this row first."""

    __tablename__ = "sessions"
    __table_args__ = (UniqueConstraint("study_id", "kind", "number"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"))
    kind: Mapped[Kind]
    number: Mapped[int]
    participant: Mapped[str]
    """The anonymous name under which the trials are analysed."""
    status: Mapped[SessionStatus] = mapped_column(default=SessionStatus.ACTIVE)
    outcome: Mapped[SessionStatus | None]
    """The status with which it first ended, which decides its code."""
    has_place: Mapped[Flag]
    """See `popout.sessions.places`."""
    trials_erased: Mapped[Flag]
    """Whether it held trials when it was withdrawn."""
    source: Mapped[int | None]
    """See `popout.sessions.sources`."""
    design: Mapped[str]
    """A digest of the settings, which can still change under previews and simulations."""
    share: Mapped[int]
    runs: Mapped[int] = mapped_column(default=0)
    excluded_reason: Mapped[str | None]
    consent_version: Mapped[str | None]
    started_at: Mapped[Created]
    """Also the time of consent."""
    last_seen_at: Mapped[Created]
    ended_at: Mapped[datetime | None]
    tally: Mapped[dict[str, Any]] = mapped_column(default=dict)
    """A `SessionTotals`, kept in step with the trials so that monitoring never has to read them."""
    slots: Mapped[bytes]
    """A byte of progress for each slot of the plan: see `popout.sessions.totals`."""
    visit_starts: Mapped[list[int]] = mapped_column(JSON, default=list, nullable=True)
    """The first slot of each visit after the first: see `popout.sessions.visits`."""
    visits_done: Mapped[int] = mapped_column(default=0, server_default="0")
    """Of those before the last, which ends the session."""
    next_visit_at: Mapped[datetime | None]


class SessionRecord(Base):
    """What is large and fixed in a session, kept apart from the row that each trial updates."""

    __tablename__ = "session_records"

    session_id: Mapped[SessionKey]
    plan: Mapped[bytes]
    """A `SlotTable`. It is stored so that an upgrade cannot change a session under way."""
    units: Mapped[bytes]
    """Each slot's unit, as little-endian int32, so that coverage needs no plan unpacked."""
    consent_text: Mapped[str | None]
    answers: Mapped[dict[str, str]]
    client_key: Mapped[str | None]
    """A digest of the random key of the browser that gave consent."""


class SessionToken(Base):
    """A session has several once it has been resumed in another browser."""

    __tablename__ = "session_tokens"

    digest: Mapped[str] = mapped_column(primary_key=True)
    session_id: Mapped[int] = mapped_column(
        ForeignKey("sessions.id", ondelete="CASCADE"), index=True
    )
    is_own: Mapped[Flag]
    """Whether it belongs to the browser that gave consent."""
    link_id: Mapped[int | None] = mapped_column(
        ForeignKey("link_keys.id", ondelete="CASCADE"), index=True
    )
    """The link that it came through, and ends with."""


class SessionRun(Base):
    """One load of the page."""

    __tablename__ = "session_runs"

    session_id: Mapped[SessionKey]
    run: Mapped[Key]
    started_at: Mapped[Created]
    environment: Mapped[dict[str, Any]]
