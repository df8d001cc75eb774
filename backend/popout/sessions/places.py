"""A study's places. Only a session that holds one can finish, so the cap bounds the codes given.

A session takes a place as it starts, and keeps it for good by finishing a visit. One that falls
silent before that loses its place to the next person who needs one, and must get another before it
goes on. Whoever takes a place holds the study's lock.
"""

from collections import Counter
from datetime import datetime, timedelta

import sqlalchemy as sa
from sqlalchemy.orm import Session

from popout.sessions.queries import TRIAL_COUNT, of_kind
from popout.sessions.sources import recent_empty
from popout.storage.base import now
from popout.storage.tables.sessions import Kind, SessionStatus, StudySession
from popout.storage.tables.studies import Study
from popout.studies.invitation import recruiting_of

FIRST_TRIAL_WITHIN = timedelta(minutes=10)
# Prolific sends a replacement as soon as someone returns their submission, and tells us nothing.
# The replacement works for this long without a place, by when silence has shown who left.
REPLACEMENT_WAIT = timedelta(minutes=5)

_ACTIVE = StudySession.status == SessionStatus.ACTIVE
_UNPROVEN = _ACTIVE & (StudySession.visits_done == 0)  # its place is not yet its own for good
_COUNTED = StudySession.excluded_reason.is_(None)
NEEDS_PLACE = _ACTIVE & ~StudySession.has_place & _COUNTED


def has_room(db: Session, study: Study, source: int | None) -> bool:
    """Whether a newcomer from this source may start."""
    recruiting = recruiting_of(study)
    if (cap := recruiting.max_participants) is None:
        return True
    if recruiting.entry == "prolific":
        return _count(db, _holding(study) & ~_UNPROVEN) < cap
    held = _count(db, _holding(study) & ~_lapsed(study))
    return held < cap or (held == cap and _hoarded(db, study, source) is not None)


def secure_place(
    db: Session, study: Study, session: StudySession, *, finishing: bool = False
) -> bool:
    """Whether an active session may go on. An excluded one may, and is outside the cap."""
    if session.has_place or session.excluded_reason is not None:
        return True
    recruiting = recruiting_of(study)
    _release(db, _holding(study) & _lapsed(study))
    cap = recruiting.max_participants if session.kind == Kind.REAL else None
    if cap is not None and (held := _count(db, _holding(study))) >= cap:
        other = None if session.source is None else _hoarded(db, study, session.source)
        if other is None and recruiting.entry == "prolific":
            if not finishing and session.started_at > now() - REPLACEMENT_WAIT:
                return has_room(db, study, session.source)
            other = _longest_silent(db, study, max(session.started_at, now() - REPLACEMENT_WAIT))
        if other is None or held > cap or not _release(db, StudySession.id == other):
            return False
    session.has_place = True
    return True


def emptiest_share(db: Session, study: Study, kind: Kind, shares: int) -> int:
    """The share that fewest have finished or are at work on."""
    finished = StudySession.has_place & ~_UNPROVEN
    query = sa.select(StudySession.share).where(
        of_kind(study.id, kind), finished | (_ACTIVE & _COUNTED & ~_lapsed(study))
    )
    if kind == Kind.REAL and (cap := recruiting_of(study).max_participants):
        # In a full study the newcomer replaces someone, most likely the one silent for longest.
        query = query.order_by(finished.desc(), StudySession.last_seen_at.desc()).limit(cap - 1)
    taken = Counter(db.scalars(query))
    return min(range(shares), key=taken.__getitem__)


def _holding(study: Study) -> sa.ColumnElement[bool]:
    return of_kind(study.id, Kind.REAL) & StudySession.has_place


def _lapsed(study: Study) -> sa.ColumnElement[bool]:
    silence = timedelta(minutes=recruiting_of(study).abandon_after_min)
    never_began = (TRIAL_COUNT == 0) & (StudySession.started_at <= now() - FIRST_TRIAL_WITHIN)
    return _UNPROVEN & ((StudySession.last_seen_at <= now() - silence) | never_began)


def _hoarded(db: Session, study: Study, source: int | None) -> int | None:
    """A session with no trial, from another source that has started several such."""
    empty = recent_empty(study.id) & StudySession.source.is_distinct_from(source)
    sizes = sa.select(StudySession.source, sa.func.count().label("size")).where(empty)
    crowds = sizes.group_by(StudySession.source).having(sa.func.count() > 1).subquery()
    query = sa.select(StudySession.id).join(crowds, crowds.c.source == StudySession.source)
    query = query.where(empty, _holding(study), _ACTIVE)
    return db.scalar(query.order_by(crowds.c.size.desc(), StudySession.id.desc()).limit(1))


def _longest_silent(db: Session, study: Study, since: datetime) -> int | None:
    silent = _holding(study) & _UNPROVEN & (StudySession.last_seen_at <= since)
    query = sa.select(StudySession.id).where(silent).order_by(StudySession.last_seen_at)
    return db.scalar(query.limit(1))


def _count(db: Session, which: sa.ColumnElement[bool]) -> int:
    return db.scalars(sa.select(sa.func.count(StudySession.id)).where(which)).one()


def _release(db: Session, which: sa.ColumnElement[bool]) -> bool:
    """A locked session is saving a trial, so it is not silent, and waiting could deadlock."""
    unlocked = sa.select(StudySession.id).where(which)
    found = db.scalars(unlocked.with_for_update(key_share=True, skip_locked=True)).all()
    if found:
        db.execute(
            sa.update(StudySession).where(StudySession.id.in_(found)).values(has_place=False)
        )
    return bool(found)
