"""Telling one visitor's many empty sessions from everybody else's, without keeping an address.

A source is one of 4,096 groups of addresses. Each holds a million IPv4 addresses, and the groups
differ from study to study. A session loses its source with its first trial, or after a day.
"""

import asyncio
import logging
from contextlib import suppress
from datetime import timedelta
from ipaddress import IPv6Address

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts.credentials import digest
from popout.sessions.queries import TRIAL_COUNT, of_kind
from popout.storage.base import now
from popout.storage.database import Storage
from popout.storage.tables.sessions import Kind, StudySession
from popout.storage.tables.studies import Study

SOURCES = 4096
KEPT_FOR = timedelta(days=1)
FORGET_EVERY_S = 600
MAX_EMPTY_SESSIONS = 1000  # from one source in a day; a whole lecture hall may share an address


def source_of(study: Study, address: str) -> int:
    with suppress(ValueError):
        parsed = IPv6Address(address)
        # One household has a whole /64.
        address = str(parsed.ipv4_mapped or int(parsed) >> 64)
    return int(digest(f"{study.code} {address}"), 16) % SOURCES


def recent_empty(study_id: int) -> sa.ColumnElement[bool]:
    """The last day's sessions that hold no trial, whether they sent none or withdrew."""
    recent = StudySession.started_at > now() - KEPT_FOR
    return of_kind(study_id, Kind.REAL) & recent & (TRIAL_COUNT == 0)


def is_flooding(db: Session, study: Study, source: int) -> bool:
    own = sa.select(sa.func.count()).where(StudySession.source == source, recent_empty(study.id))
    return db.scalars(own).one() >= MAX_EMPTY_SESSIONS


def forget_old(storage: Storage) -> None:
    """A session that is locked is left for the next time, as waiting could deadlock."""
    old = sa.select(StudySession.id).where(
        StudySession.source.is_not(None), StudySession.started_at <= now() - KEPT_FOR
    )
    unlocked = StudySession.id.in_(old.with_for_update(key_share=True, skip_locked=True))
    with storage.transaction() as db:
        if db.scalar(old.limit(1)):
            db.execute(sa.update(StudySession).where(unlocked).values(source=None))


async def keep_forgetting(storage: Storage) -> None:
    while True:
        await asyncio.sleep(FORGET_EVERY_S)
        try:
            await asyncio.to_thread(forget_old, storage)
        except sa.exc.DBAPIError:
            logging.getLogger(__name__).exception("Could not clear the sources of old sessions")
