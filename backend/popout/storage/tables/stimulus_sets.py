from typing import Any

from sqlalchemy import ForeignKey, UniqueConstraint, true
from sqlalchemy.orm import Mapped, mapped_column

from popout.storage.base import NEVER_REUSE_IDS, Base, Created, Key


class StoredImage(Base):
    """A file as it was uploaded, kept once however many sets hold it."""

    __tablename__ = "images"

    digest: Mapped[str] = mapped_column(primary_key=True)
    """SHA-256 of `content`."""
    created_at: Mapped[Created]
    content: Mapped[bytes] = mapped_column(deferred=True)


class StoredSet(Base):
    """A stimulus set. Only its name ever changes, so anything derived from it may be cached."""

    __tablename__ = "stimulus_sets"
    __table_args__ = NEVER_REUSE_IDS

    id: Mapped[Key]
    name: Mapped[str]
    owner_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), index=True)
    source: Mapped[str]
    """How it was made, in words."""
    background: Mapped[str]
    """As #rrggbb."""
    bounding_box: Mapped[list[Any]]
    """The set's common bounding box, which takes a pass over every image to find."""
    columns: Mapped[list[str]]
    """The item table's columns, after `item`."""
    item_count: Mapped[int]
    raw_values: Mapped[bool] = mapped_column(default=False, server_default=true())
    """Whether colour profiles are ignored, as they were when revision 0001 stored the set."""
    created_at: Mapped[Created]


class StoredItem(Base):
    __tablename__ = "items"
    __table_args__ = (UniqueConstraint("stimulus_set_id", "name"),)

    id: Mapped[Key]
    stimulus_set_id: Mapped[int] = mapped_column(ForeignKey("stimulus_sets.id", ondelete="CASCADE"))
    name: Mapped[str]
    digest: Mapped[str] = mapped_column(ForeignKey("images.digest"), index=True)
    attributes: Mapped[dict[str, str]]
    """The item's row of the item table."""


class StoredModelTable(Base):
    """A user's distances or features for a set's items, as uploaded. It never changes."""

    __tablename__ = "model_tables"
    __table_args__ = (UniqueConstraint("stimulus_set_id", "model"), NEVER_REUSE_IDS)

    id: Mapped[Key]
    stimulus_set_id: Mapped[int] = mapped_column(ForeignKey("stimulus_sets.id", ondelete="CASCADE"))
    model: Mapped[str]
    """As an analysis names it: `distances:NAME` or `features:NAME`."""
    file_name: Mapped[str]
    digest: Mapped[str]
    """SHA-256 of `content`."""
    item_count: Mapped[int]
    """How many of the set's items it has."""
    created_at: Mapped[Created]
    content: Mapped[bytes] = mapped_column(deferred=True)
