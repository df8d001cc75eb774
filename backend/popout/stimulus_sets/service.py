"""Making, browsing and deleting stimulus sets."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

import sqlalchemy as sa
from PIL import Image, ImageOps
from sqlalchemy.orm import Session
from starlette.datastructures import UploadFile

from popout.accounts import audit
from popout.errors import ConflictError, NotFoundError
from popout.stimulus_sets import image_store, store
from popout.stimulus_sets.schemas import ItemOut, TwoPartIn, UploadOptions
from popout.stimulus_sets.uploads import read_upload
from popout.storage.database import commit_and_make_way, lock
from popout.storage.search import contains
from popout.storage.tables.accounts import Account
from popout.storage.tables.stimulus_sets import StoredItem, StoredSet
from popout.storage.tables.studies import Study
from popout.web.paging import Page, PageRequest
from popout_stimuli import ground, images
from popout_stimuli.two_part import two_part_set

THUMBNAIL_PX = 192


def upload_set(
    db: Session,
    account: Account,
    options: UploadOptions,
    files: Sequence[UploadFile],
    item_table: UploadFile | None,
) -> StoredSet:
    stimuli, source = read_upload(files, item_table, options.background)
    return store.save_set(db, stimuli, name=options.name, owner_id=account.id, source=source)


def generate_two_part(db: Session, account: Account, wanted: TwoPartIn) -> StoredSet:
    source = f"Drawn by Popout: {wanted.options.orientation} objects with a part at either end."
    stimuli = two_part_set(wanted.options)
    return store.save_set(db, stimuli, name=wanted.name, owner_id=account.id, source=source)


def delete_set(db: Session, account: Account, stored: StoredSet) -> None:
    lock(db, stored)
    if db.scalar(sa.select(Study.id).where(Study.stimulus_set_id == stored.id).limit(1)):
        raise ConflictError(f'A study uses "{stored.name}", so it cannot be deleted.')
    own_items = sa.delete(StoredItem).where(StoredItem.stimulus_set_id == stored.id)
    digests = db.scalars(own_items.returning(StoredItem.digest)).all()
    db.delete(stored)
    audit.record(db, account, "stimulus_set.delete", name=stored.name, items=stored.item_count)
    commit_and_make_way(db)
    image_store.erase_unused(db, digests)


def items(db: Session, stored: StoredSet, paging: PageRequest, search: str = "") -> Page[ItemOut]:
    query = sa.select(StoredItem).where(StoredItem.stimulus_set_id == stored.id)
    if search:
        query = query.where(contains(StoredItem.name, search))
    return paging.fetch(db, query, StoredItem.id, ItemOut.model_validate)


def picture(db: Session, stored: StoredSet, item_id: int) -> bytes:
    """The item as the loader reads it, as a PNG. An uploaded file is never sent to a browser."""
    with _decoded(db, stored, item_id) as image:
        return images.encode_png(images.flatten(image, images.parse_colour(stored.background)))


def thumbnail(db: Session, stored: StoredSet, item_id: int) -> bytes:
    """The set's common bounding box, with a thin margin, so that relative sizes are kept."""
    background, margin = images.parse_colour(stored.background), THUMBNAIL_PX // 16
    with _decoded(db, stored, item_id) as image:
        cropped = ground.crop(image, store.bounding_box(stored), background, 2 * THUMBNAIL_PX)
    square = images.square(cropped, THUMBNAIL_PX - 2 * margin, background)
    return images.encode_png(ImageOps.expand(square, margin, background))


def _decoded(db: Session, stored: StoredSet, item_id: int) -> AbstractContextManager[Image.Image]:
    item = db.get(StoredItem, item_id)
    if item is None or item.stimulus_set_id != stored.id:
        raise NotFoundError(f'There is no item {item_id} in "{stored.name}".')
    return images.decoded(store.read_item(db, stored, item.name, item.digest), item.name)
