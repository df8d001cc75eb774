from sqlalchemy.orm import Mapped, mapped_column

from popout.storage.base import Base, Created, Key
from popout.storage.tables.sessions import SessionKey


class Trial(Base):
    """One attempt. Rows are never changed, and are deleted only with their session's data."""

    __tablename__ = "trials"

    session_id: Mapped[SessionKey]
    run: Mapped[Key]
    seq: Mapped[Key]
    slot: Mapped[int]
    attempt: Mapped[int]
    block: Mapped[int]
    phase: Mapped[str]
    facts: Mapped[str]
    """JSON: the trial's items, factors and choices, each as text under its paradigm's name."""
    expected: Mapped[str | None]
    response: Mapped[str | None]
    correct: Mapped[bool | None]
    """Null, like `expected`, where no answer is right or wrong."""
    rt_ms: Mapped[float | None]
    spoiled: Mapped[str]
    """The reasons, separated by spaces; empty for a sound trial."""
    too_fast: Mapped[bool]
    overlap: Mapped[bool]
    """Another run had already delivered this attempt, or finished its slot."""
    received_at: Mapped[Created]
    details: Mapped[str]
    """JSON: the record's `shown`, `timing` and `size`."""


class RefusedUpload(Base):
    """What was sent as a trial and was not one. It is kept as it came, and shows as a gap."""

    __tablename__ = "refused_uploads"

    session_id: Mapped[SessionKey]
    digest: Mapped[str] = mapped_column(primary_key=True)
    run: Mapped[int | None]
    seq: Mapped[int | None]
    slot: Mapped[int | None]
    attempt: Mapped[int | None]
    reason: Mapped[str]
    content: Mapped[str]
    received_at: Mapped[Created]
