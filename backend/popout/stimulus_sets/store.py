"""Between a `StimulusSet` and its rows in the database."""

from functools import partial

import pandas as pd
import sqlalchemy as sa
from sqlalchemy.orm import Mapped, Session

from popout.errors import NotFoundError
from popout.stimulus_sets import image_store
from popout.storage.database import Storage
from popout.storage.tables.stimulus_sets import StoredItem, StoredSet
from popout_stimuli.errors import InputError, LimitError
from popout_stimuli.ground import Box
from popout_stimuli.image_files import KnownFile
from popout_stimuli.images import as_raw_values, colour_hex, parse_colour
from popout_stimuli.sets import StimulusSet

MAX_ITEMS = 50_000
MAX_NAME_LENGTH = 500


def save_set(
    db: Session, stimuli: StimulusSet, *, name: str, owner_id: int, source: str
) -> StoredSet:
    """Check every image, then store the set. `source` says in words how it was made.

    The images are committed a few at a time, so that a large set never keeps trials waiting. They
    stay invisible until the caller commits the set itself. Call this before any other write.
    """
    _check_names(stimuli.names)
    background = stimuli.background
    box = list(stimuli.bounding_box)  # decodes, and so checks, every image
    image_store.erase_abandoned(db)
    digests = image_store.save_images(db, stimuli.names, stimuli.read)
    table = None if stimuli.items is None else stimuli.items.set_index("item")
    stored = StoredSet(
        name=name,
        owner_id=owner_id,
        source=source,
        background=colour_hex(background),
        bounding_box=box,
        columns=[] if table is None else list(table.columns),
        item_count=len(stimuli),
    )
    attributes = {} if table is None else table.to_dict("index")
    rows = [
        {"name": item, "digest": digest, "attributes": attributes.get(item, {})}
        for item, digest in digests.items()
    ]
    db.add(stored)
    db.flush()
    insert = sa.insert(StoredItem).values(stimulus_set_id=stored.id)
    try:
        with db.begin_nested():
            db.connection().execute(insert, rows)
    except sa.exc.IntegrityError:
        # Deleting another set meanwhile has erased images that the two would have shared.
        present = image_store.sizes_of(db, list(digests.values()))
        for item, digest in digests.items():
            if digest not in present:
                image_store.add_images(db, {digest: stimuli.read(item)})
        db.connection().execute(insert, rows)
    return stored


def load_set(storage: Storage, stimulus_set_id: int) -> StimulusSet:
    """The set, with each image fetched when it is needed, from any thread."""
    with storage.session() as db:
        stored = db.get(StoredSet, stimulus_set_id)
        if stored is None:
            raise NotFoundError(f"There is no stimulus set {stimulus_set_id}.")
        files = {
            name: KnownFile(
                partial(_fetch, storage, stored, name, digest),
                # Features are cached by digest, and raw values may not be the file's usual pixels.
                sha256=None if stored.raw_values else digest,
                sound=True,
            )
            for name, digest in db.execute(_items_of(stored, StoredItem.digest))
        }
        stimuli = StimulusSet(
            files,
            item_table(db, stored) if stored.columns else None,
            parse_colour(stored.background),
            f'the stimulus set "{stored.name}"',
        )
    stimuli.bounding_box = bounding_box(stored)
    return stimuli


def bounding_box(stored: StoredSet) -> Box:
    left, top, right, bottom = stored.bounding_box
    return left, top, right, bottom


def item_table(db: Session, stored: StoredSet) -> pd.DataFrame:
    """One row for each item, in order: `item`, and then the set's own columns."""
    rows = db.execute(_items_of(stored, StoredItem.attributes))
    return pd.DataFrame(
        [{"item": name, **attributes} for name, attributes in rows],
        columns=["item", *stored.columns],
    )


def read_item(db: Session, stored: StoredSet, name: str, digest: str) -> bytes:
    """An image file that gives the pixels that the set has always had."""
    content = image_store.read_image(db, digest)
    return as_raw_values(content, name) if stored.raw_values else content


def _fetch(storage: Storage, stored: StoredSet, name: str, digest: str) -> bytes:
    with storage.session() as db:
        return read_item(db, stored, name, digest)


def _items_of[T](stored: StoredSet, column: Mapped[T]) -> sa.Select[str, T]:
    query = sa.select(StoredItem.name, column).where(StoredItem.stimulus_set_id == stored.id)
    return query.order_by(StoredItem.id)


def _check_names(names: tuple[str, ...]) -> None:
    if len(names) > MAX_ITEMS:
        raise LimitError(f"There are {len(names):,} images; the limit is {MAX_ITEMS:,} in a set.")
    for name in names:
        if len(name) > MAX_NAME_LENGTH or any(character < " " for character in name):
            raise InputError(
                f"The name {name[:60]!r} holds a control character or is longer than "
                f"{MAX_NAME_LENGTH} characters. Rename the file."
            )
