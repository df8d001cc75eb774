"""A stored study's design, worked out once in each process."""

import hashlib
import operator
import sys
import threading
from typing import Any

import numpy as np
import orjson
import pandas as pd
import sqlalchemy as sa
from cachetools import LRUCache, cached
from sqlalchemy.orm import Session

from popout.errors import ConflictError
from popout.paradigms.interface import Catalogue, Design
from popout.paradigms.registry import get_paradigm
from popout.stimulus_sets.store import item_table
from popout.storage.tables.sessions import Kind, SessionStatus, StudySession
from popout.storage.tables.stimulus_sets import StoredItem, StoredSet
from popout.storage.tables.studies import Study

CACHE_BYTES = 256 * 2**20


def design_digest(study: Study) -> str:
    """Changes with anything that changes the design, and differs between studies."""
    parts = [study.code, study.paradigm, study.stimulus_set_id, study.seed, study.settings]
    # Settings can list a million pairs. They are replaced, never edited, so a row can remember.
    known: dict[str, Any] = sa.inspect(study).info
    if "digest" not in known or any(map(operator.is_not, parts, known["digested"], strict=True)):
        digest = hashlib.sha256(orjson.dumps(parts, option=orjson.OPT_SORT_KEYS)).hexdigest()[:32]
        known.update(digested=parts, digest=digest)
    return str(known["digest"])


def catalogue_of(db: Session, stored: StoredSet) -> Catalogue:
    items = item_table(db, stored)
    digests = sa.select(StoredItem.digest).where(StoredItem.stimulus_set_id == stored.id)
    return Catalogue(
        tuple(items["item"]), items, tuple(db.scalars(digests.order_by(StoredItem.id)))
    )


def _bytes_in(design: Design) -> int:
    """About how much memory a design takes. What two of its parts share is counted once."""
    total, seen = 0, set()
    waiting: list[object] = [design]
    while waiting:
        if id(value := waiting.pop()) in seen:
            continue
        seen.add(id(value))
        match value:
            case np.ndarray():
                total += value.nbytes
            case pd.DataFrame():
                total += int(value.memory_usage(deep=True).sum())
            case dict() | list() | tuple():
                total += sys.getsizeof(value)
                waiting += value.values() if isinstance(value, dict) else value
            case _:
                total += sys.getsizeof(value)
                if not callable(value):
                    waiting += getattr(value, "__dict__", {}).values()
    return total


class DesignCache(LRUCache[str, Design]):
    """Whoever else keeps designs lets go of them when `evictions` changes."""

    evictions = 0

    def __init__(self, most_bytes: int) -> None:
        # One that is larger still is kept alone, or it would be worked out for every request.
        super().__init__(most_bytes, getsizeof=lambda design: min(_bytes_in(design), most_bytes))

    def popitem(self) -> tuple[str, Design]:
        self.evictions += 1
        return super().popitem()


DESIGNS = DesignCache(CACHE_BYTES)


@cached(DESIGNS, key=lambda db, study: design_digest(study), condition=threading.Condition())
def design_of(db: Session, study: Study) -> Design:
    stored = db.get(StoredSet, study.stimulus_set_id) if study.stimulus_set_id else None
    if stored is None:
        raise ConflictError("This study has no stimulus set, so nobody can take part in it.")
    paradigm = get_paradigm(study.paradigm)
    settings = paradigm.settings_model.model_validate(study.settings)
    return paradigm.design(settings, catalogue_of(db, stored), study.seed)


def is_frozen(db: Session, study_id: int) -> bool:
    """Whether a real session has had trials, or may yet send some, under the present design."""
    real = sa.select(StudySession.id).filter_by(study_id=study_id, kind=Kind.REAL)
    real = real.where((StudySession.status != SessionStatus.WITHDRAWN) | StudySession.trials_erased)
    return db.scalar(real.limit(1)) is not None
