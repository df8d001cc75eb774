"""Image files in the database, by digest. One that no item refers to is invisible.

They are written and erased a few megabytes at a time, with a commit after each, so that a large set
never keeps trials waiting. Call those two functions outside any other write.
"""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from itertools import batched

import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from popout.storage.base import now
from popout.storage.database import commit_and_make_way
from popout.storage.tables.stimulus_sets import StoredImage, StoredItem

UNUSED_KEPT_FOR = timedelta(days=1)
_CHUNK_BYTES = 4 * 2**20
_ROWS_AT_ONCE = 1000
_UNUSED = ~sa.exists().where(StoredItem.digest == StoredImage.digest)


def read_image(db: Session, digest: str) -> bytes:
    return db.scalars(sa.select(StoredImage.content).where(StoredImage.digest == digest)).one()


def sizes_of(db: Session, digests: Sequence[str]) -> dict[str, int]:
    """The bytes in each of the images that is stored."""
    sizes: dict[str, int] = {}
    for some in batched(digests, _ROWS_AT_ONCE, strict=False):
        among = StoredImage.digest.in_(some)
        found = sa.select(StoredImage.digest, sa.func.length(StoredImage.content)).where(among)
        sizes.update(db.execute(found).all())
    return sizes


def save_images(db: Session, names: Iterable[str], read: Callable[[str], bytes]) -> dict[str, str]:
    """Store and commit the named files. Returns the digest of each."""
    digests: dict[str, str] = {}
    files = ((name, read(name)) for name in names)
    for chunk in _chunks(files, lambda file: len(file[1])):
        digests |= {name: hashlib.sha256(content).hexdigest() for name, content in chunk}
        add_images(db, {digests[name]: content for name, content in chunk})
        commit_and_make_way(db)
    return digests


def add_images(db: Session, contents: Mapping[str, bytes]) -> None:
    """Add files by their digests, in the caller's transaction."""
    insert = sqlite.insert if db.get_bind().dialect.name == "sqlite" else postgresql.insert
    # In one order, so that two uploads of the same files cannot each wait for the other.
    rows = [{"digest": digest, "content": contents[digest]} for digest in sorted(contents)]
    db.execute(insert(StoredImage).on_conflict_do_nothing(), rows)


def erase_unused(db: Session, digests: Iterable[str]) -> None:
    """Erase those of the images that no item refers to, and commit."""
    sizes = sizes_of(db, sorted(set(digests)))
    for chunk in _chunks(sizes, sizes.__getitem__):
        started = time.monotonic()
        db.execute(sa.delete(StoredImage).where(StoredImage.digest.in_(chunk), _UNUSED))
        commit_and_make_way(db)
        # Nothing else parts these chunks, and a writer polls less often the longer it has waited.
        time.sleep(time.monotonic() - started)


def erase_abandoned(db: Session) -> None:
    """Erase what an interrupted upload, render or deletion left behind."""
    old = StoredImage.created_at < now() - UNUSED_KEPT_FOR
    erase_unused(db, db.scalars(sa.select(StoredImage.digest).where(_UNUSED, old)))


def _chunks[T](things: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    chunk, size = [], 0
    for thing in things:
        chunk.append(thing)
        size += size_of(thing)
        if size > _CHUNK_BYTES or len(chunk) == _ROWS_AT_ONCE:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk
