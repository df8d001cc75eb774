from datetime import datetime

from sqlalchemy.orm import Mapped, mapped_column

from popout.storage.base import Base


class Submission(Base):
    """A form of the dashboard that was sent lately, so that sending it again does nothing more."""

    __tablename__ = "submissions"

    key: Mapped[str] = mapped_column(primary_key=True)
    answer: Mapped[bytes | None]
    """Unreadable without the form that was sent. None while its work is under way."""
    expires_at: Mapped[datetime] = mapped_column(index=True)
