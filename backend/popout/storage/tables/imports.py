from enum import StrEnum
from typing import Any

from sqlalchemy import ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from popout.storage.base import NEVER_REUSE_IDS, Base, Created, Key


class ImportState(StrEnum):
    """Only the trials of a stored import count."""

    WRITING = "writing"
    PREVIEW = "preview"
    STORED = "stored"
    DUPLICATE = "duplicate"
    DISCARDED = "discarded"


class Import(Base):
    __tablename__ = "imports"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Key]
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), index=True)
    state: Mapped[ImportState]
    files: Mapped[list[str]]
    trials: Mapped[int]
    digest: Mapped[str]
    """Of all the trials in the files, including those that were already in the study."""
    people: Mapped[list[str]]
    roster: Mapped[list[Any] | None]
    """Each participant's totals: see `popout.trials.roster`."""
    compared_with: Mapped[list[Any]]
    """The stored imports that shared a person with this one when it was previewed."""
    preview: Mapped[dict[str, Any]]
    created_at: Mapped[Created]


class ImportChunk(Base):
    """Some of an import's rows, as Parquet: written and read a hundred times faster than rows."""

    __tablename__ = "import_chunks"

    import_id: Mapped[int] = mapped_column(
        ForeignKey("imports.id", ondelete="CASCADE"), primary_key=True
    )
    kind: Mapped[str] = mapped_column(primary_key=True)
    """`trials`; or `images` and their table of `items`, which came along and await the commit."""
    number: Mapped[int] = mapped_column(primary_key=True)
    content: Mapped[bytes]


class ImportExclusion(Base):
    """An imported participant whom analyses leave out. Whoever changes these locks the study."""

    __tablename__ = "import_exclusions"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Key]
    study_id: Mapped[int] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), index=True)
    participant: Mapped[str]
    experiment: Mapped[str]
    """Empty if their trials name none."""
    reason: Mapped[str]
    created_at: Mapped[Created]
