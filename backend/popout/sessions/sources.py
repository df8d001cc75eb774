"""Telling one visitor's many empty sessions from everybody else's, without keeping an address.

A source is one of 4,096 groups of addresses. Each holds a million IPv4 addresses, and the groups
differ from study to study.
"""

from contextlib import suppress
from datetime import timedelta
from ipaddress import IPv6Address

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.accounts.credentials import digest
from popout.sessions.queries import TRIAL_COUNT, of_kind
from popout.storage.base import now
from popout.storage.tables.sessions import Kind, StudySession
from popout.storage.tables.studies import Study

SOURCES = 4096
MAX_EMPTY_SESSIONS = 1000  # from one source in a day; a whole lecture hall may share an address


def source_of(study: Study, address: str) -> int:
    with suppress(ValueError):
        parsed = IPv6Address(address)
        # One household has a whole /64.
        address = str(parsed.ipv4_mapped or int(parsed) >> 64)
    return int(digest(f"{study.code} {address}"), 16) % SOURCES


def recent_empty(study_id: int) -> sa.ColumnElement[bool]:
    """The last day's sessions that hold no trial, whether they sent none or withdrew."""
    recent = StudySession.started_at > now() - timedelta(days=1)
    return of_kind(study_id, Kind.REAL) & recent & (TRIAL_COUNT == 0)


def is_flooding(db: Session, study: Study, source: int) -> bool:
    own = sa.select(sa.func.count()).where(StudySession.source == source, recent_empty(study.id))
    return db.scalars(own).one() >= MAX_EMPTY_SESSIONS
